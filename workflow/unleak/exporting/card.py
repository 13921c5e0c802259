"""The model card: what one trained model is, and what its audit found. It holds no row."""

from collections.abc import Mapping, Sequence
from typing import Any

from huggingface_hub import ModelCardData

from unleak.reporting.pages.audit_tables import AuditTables, printable_cells
from unleak.reporting.pages.rendering import render_markdown
from unleak.reporting.pages.statement import Statement
from unleak.selection.results import Result
from unleak.serving.manifest import Manifest
from unleak.store.audit_records import Audit
from unleak.store.data_records import LEAST_PEOPLE, WITHOUT_RARE_VALUES
from unleak.store.paths import format_weight


def metadata(**fields: Any) -> str:
    """The head of a card, as Hugging Face's hub reads it."""
    return f"---\n{ModelCardData(**fields).to_yaml()}\n---\n\n"


def describe(result: Result) -> str:
    spec = result.entry.probe.model
    weight = (
        f" at λ = {format_weight(spec.weight)}" if spec.regularizer.fixed_weight is None else ""
    )
    return f"{result.entry.regularizer}{weight} on {result.entry.encoder}, seed {spec.seed}"


def model_card(
    result: Result,
    before: Mapping[str, Audit],
    manifest: Manifest,
    max_leakage: float | None,
    differences: Mapping[str, float],
    served: Mapping[str, str],
    objections: Sequence[str],
) -> str:
    """Write a model's card.

    `differences` from the audited values are by runtime, and `served` has those runtimes' files.
    """
    spec, data = result.entry.probe.model, result.model.tokens.data
    features = manifest.features
    pretrained = spec.pretrained and spec.pretrained.repository
    is_private = spec.tokens.data.task.is_users_own and data.reading >= WITHOUT_RARE_VALUES
    is_sentence_model = "sentence-transformers" in differences
    tasks = {"text": "text-classification", "images": "image-classification"}
    header = metadata(
        library_name="sentence-transformers" if is_sentence_model else "unleak",
        pipeline_tag="feature-extraction"
        if is_sentence_model
        else tasks.get(manifest.reads, "tabular-classification"),
        base_model=pretrained.model if pretrained and not pretrained.folder else None,
        tags=list(differences),
    )
    return header + render_markdown(
        "card",
        task=result.entry.task,
        said=Statement(
            result.audits,
            result.origin,
            describe(result),
            before,
            way_out="The report of its study shows whether another model leaks less.",
            kept=result.model,
        ),
        manifest=manifest,
        codes_read_input=manifest.has_guide
        and spec.embeds_its_input
        and manifest.reads != "images",
        scales=manifest.reads == "features" or manifest.encoder.get("standardize"),
        columns=[*features.numbers, *features.categories] if features else manifest.text,
        reads_categories=bool(features and features.has_indicators),
        is_built_in=spec.tokens.data.task.kind != "table",
        learned_vocabulary=manifest.reads == "text" and spec.tokens.pretrained is None,
        pretrained=pretrained and pretrained.model,
        objections=objections,
        max_leakage=max_leakage,
        audits={name: AuditTables.of(audit) for name, audit in result.audits.items()},
        cells=printable_cells(data.cells),
        dropped=data.dropped,
        without_attribute=sum(cell.rows for cell in data.cells if not cell.attribute),
        least_people=LEAST_PEOPLE if is_private else None,
        differences=differences,
        served=served,
        # A local model is listed by its path.
        versions={
            "pretrained model" if "/" in name else name: version
            for name, version in result.model.versions.items()
        },
    )
