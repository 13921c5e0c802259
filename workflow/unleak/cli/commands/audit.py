"""`unleak audit`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

import unleak
from unleak.cli.gate import FAILED_VERDICT, FailOnOption
from unleak.cli.table_options import (
    AuditSeedOption,
    CategoricalOption,
    EdgesOption,
    EmbeddingOption,
    EncodingOption,
    IdOption,
    IgnoreOption,
    LinkedOption,
    MissingOption,
    NoGroupOption,
    Repeated,
    ToleranceOption,
    column,
    keywords,
)
from unleak.selection.gate import fails


def audit(
    context: Context,
    embeddings: Annotated[Path, Argument(help="A table, a file of vectors, or an exported model.")],
    table: Annotated[
        Path | None,
        Option(
            help="The vectors' rows, by default the table of their name. Or a model's new rows."
        ),
    ] = None,
    attribute: Annotated[Repeated, column("What should be hidden. Can be repeated.")] = None,
    label: Annotated[str | None, column("What the embedding is meant to predict.")] = None,
    group: Annotated[str | None, column("Rows that belong together, such as an author's.")] = None,
    no_group: NoGroupOption = False,
    id: IdOption = None,
    split: Annotated[str | None, column("train, aux, validation or test.")] = None,
    scores: Annotated[
        str | None, column("The classifier's outputs: lists, or a start of names.")
    ] = None,
    embedding: EmbeddingOption = None,
    ignore: IgnoreOption = None,
    vectors: Annotated[
        Path | None, Option(metavar="FILE", help="The new rows' vectors, if the model reads those.")
    ] = None,
    missing: MissingOption = None,
    edges: EdgesOption = None,
    categorical: CategoricalOption = None,
    linked: LinkedOption = None,
    fail_on: FailOnOption = None,
    sheet: Annotated[str | None, Option(help="The sheet of a workbook.")] = None,
    encoding: EncodingOption = None,
    tolerance: ToleranceOption = None,
    seed: AuditSeedOption = 0,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write report.html and audit.json here.")
    ] = None,
) -> None:
    """Measure how much of an attribute leaks from embeddings made anywhere.

    A column that is called attribute, label, group, split, scores or embedding needs no flag.
    Without --fail-on, the exit status is 0 whatever the verdict.
    """
    result = unleak.audit(**keywords(context, "fail_on", "as_json"), n_jobs=-1, verbose=not as_json)
    if as_json:
        from unleak.serving.manifest import is_exported, shipped_audits

        fields = result.model_dump()
        if is_exported(embeddings):
            fields["shipped"] = {
                n: each.model_dump() for n, each in shipped_audits(embeddings).items()
            }
        print(json.dumps(fields, indent=2))
    if fails(result.verdict, fail_on):
        raise Exit(FAILED_VERDICT)
