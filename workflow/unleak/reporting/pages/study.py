"""The `report` job: one HTML page that needs no other file, and a summary for the terminal."""

import textwrap
from base64 import b64encode
from io import BytesIO
from pathlib import Path

import pandas as pd

from unleak.reporting.outputs import TABLES, shown_figures, tables_of
from unleak.reporting.pages.audit_tables import AuditTables, printable_cells
from unleak.reporting.pages.findings import (
    Answer,
    answers_in,
    candidate_name,
    cautions,
    data_cautions,
)
from unleak.reporting.pages.rendering import LIMITS, render
from unleak.reporting.tables.comparisons import conclusions
from unleak.reporting.tables.correlate import correlation_table
from unleak.reporting.tables.formats import (
    MISSING,
    UNDEFINED,
    interval,
    marked,
    plain_text,
    printable,
    printable_candidates,
    score,
)
from unleak.selection.columns import CANDIDATE, METHOD, MODEL, SCORES, SETTING
from unleak.settings.figures import FigureSettings
from unleak.store.audit_records import PAPER_PROBE
from unleak.store.files import write_text
from unleak.store.model_records import SELECTED
from unleak.store.parquet import study_table
from unleak.store.paths import StudyPaths, format_weight
from unleak.store.study_records import StudyRecord
from unleak.study.jobs import ordered_settings

_CAUTIONS_IN_SUMMARY = 5
_TWO_PROBES = (
    "The probe of Colombo et al. gives up where the attribute lies in small directions of an "
    "embedding. So a method has hidden something only where the strongest probe falls too."
)


def write_report(output: Path) -> None:
    paths = StudyPaths(output.parent)
    study = StudyRecord.read(paths.description)
    models = study_table(paths, "models")
    found = answers_in(paths)
    of_data, warnings = list(dict.fromkeys(data_cautions(models, study))), list(cautions(models))
    snapshots = study_table(paths, "snapshots")
    printed = [name for name in tables_of("tabulate", study.left_out) if TABLES[name].printable]
    compared = study_table(paths, "comparisons") if "comparisons" in printed else None
    tables = {name: printable(name, study_table(paths, name)) for name in printed} | {
        "probes": _printable_probes(
            study_table(paths, "leakage").merge(models[[*MODEL, "attribute", "status"]])
        ),
        "attributes": _printable_attributes(
            study_table(paths, "attributes").merge(models[[*MODEL, "status"]])
        ),
        "correlation": printable("correlation", correlation_table(snapshots)),
        "models": _printable_models(models),
    }
    page = render(
        "study",
        study=study,
        answers=found,
        cautions=warnings,
        data_cautions=of_data,
        featured={
            f"{m.task}, {m.encoder}: {candidate_name(dict(m), study)}, seed {m.seed}"
            + (f", {m.attribute}" if m.attribute else ""): (AuditTables.of(m.audit))
            for m in study.featured
        },
        tables={name: _without_sole_setting(texts) for name, texts in tables.items()},
        conclusions=[] if compared is None else list(conclusions(compared)),
        swept="sensitivity" not in study.left_out and len(study_table(paths, "sensitivity")),
        undefined=models.groupby("task", sort=False)["undefined"].first().dropna().to_dict(),
        cells={task: printable_cells(data.cells) for task, data in study.data.items()},
        figures={n: b64encode(_image(paths, n)).decode() for n in shown_figures(study.left_out)},
        versions=study.versions,
    )
    write_text(paths.report, page)
    methods = _methods(study_table(paths, "best_weight"), found, study)
    write_text(paths.summary, _summary(study, methods, found, of_data + warnings))


def _image(paths: StudyPaths, name: str) -> bytes:
    """A reviewer sees every model, whatever a paper's figure is set to show."""
    if ordered_settings(paths, name) == FigureSettings():
        return paths.figure(name, "png").read_bytes()
    from unleak.reporting.figures.job import drawn  # Matplotlib takes a second to load.

    with drawn(paths, name, FigureSettings()) as figure:
        figure.savefig(image := BytesIO(), format="png")
    return image.getvalue()


def _methods(best: pd.DataFrame, found: list[Answer], study: StudyRecord) -> list[str]:
    """Every method at its best λ, with both probes. A ladder alone has a table of its own."""
    if all(method.rung or method.name in study.baselines for method in study.methods):
        return []
    texts = printable_candidates(best).drop(columns=["balanced", "majority"])
    table = _without_sole_setting(
        texts.assign(verdict=best["verdict"].astype(object).fillna(MISSING))
    )
    gaps = (f"{each.setting}: {each.comparison}" for each in found if each.comparison)
    return [plain_text(table), *(textwrap.fill(text, 100) for text in (_TWO_PROBES, *gaps))]


def _summary(
    study: StudyRecord, methods: list[str], found: list[Answer], warnings: list[str]
) -> str:
    """After the methods, it speaks of one model for each task and encoder."""
    texts = [f'Study "{study.name}"', *methods, *(answer.as_text() for answer in found)]
    texts += [textwrap.fill(line, 100) for line in (LIMITS, *warnings[:_CAUTIONS_IN_SUMMARY])]
    if len(warnings) > _CAUTIONS_IN_SUMMARY:
        texts.append(f"The report lists {len(warnings) - _CAUTIONS_IN_SUMMARY} more.")
    return "\n\n".join(texts) + "\n"


def _without_sole_setting(texts: pd.DataFrame) -> pd.DataFrame:
    is_sole = set(SETTING) <= set(texts) and len(texts[SETTING].drop_duplicates()) < 2
    return texts.drop(columns=SETTING) if is_sole else texts


def _printable_models(models: pd.DataFrame) -> pd.DataFrame:
    texts = models[METHOD].assign(λ=models["weight"].map(format_weight))
    texts[["seed", "status", "step"]] = models[["seed", "status", "step"]]
    for column, title in SCORES.items():
        texts[title] = models[column].map(score)
        if column == "accuracy":
            texts[["balanced", "majority"]] = models[["balanced_accuracy", "majority"]].map(score)
    texts["95% interval"] = list(map(interval, models["leakage_low"], models["leakage_high"]))
    audited = models["verdict"].notna()
    for column, title in {"leakage_within": "within a label", "tpr_gap": "TPR gap"}.items():
        texts[title] = models[column].map(score).mask(audited & models[column].isna(), UNDEFINED)
    if models["leakage_pooled"].notna().any():
        texts["a group together"] = models["leakage_pooled"].map(score)
    return texts.assign(verdict=models["verdict"].astype(object).fillna(MISSING))


def _printable_attributes(audits: pd.DataFrame) -> pd.DataFrame:
    """The table of each attribute, for the tasks that have several."""
    audits = audits[audits.duplicated(MODEL, keep=False)]
    texts = audits[METHOD].assign(λ=audits["weight"].map(format_weight))
    texts[["seed", "attribute"]] = audits[["seed", "attribute"]]
    texts[["chance", "floor", "leakage"]] = audits[["chance", "floor", "leakage"]].map(score)
    texts["95% interval"] = list(map(interval, audits["leakage_low"], audits["leakage_high"]))
    names = marked(audits["regularizer"], audits["status"] == "ok")
    return texts.assign(regularizer=names, verdict=audits["verdict"])


def _printable_probes(leakage: pd.DataFrame) -> pd.DataFrame:
    """Each probe on the rows that suit it best on validation, as a mean over seeds."""
    selected = leakage[leakage["snapshot"] == SELECTED]
    are_sound = (selected["status"] == "ok").groupby([selected[c] for c in CANDIDATE])
    selected = selected.assign(
        regularizer=marked(selected["regularizer"], are_sound.transform("all"))
    )
    by_accuracy = -selected["validation_balanced_accuracy"]
    selected = selected.assign(rank=selected["validation_loss"].fillna(by_accuracy))
    each = selected.groupby([*CANDIDATE, "seed", "probe"], sort=False)
    kept = selected.loc[each["rank"].idxmin()]
    means = kept.pivot_table("balanced_accuracy", CANDIDATE, "probe", sort=False)
    means = means[sorted(means.columns, key=lambda probe: probe != PAPER_PROBE)]
    texts = means.map(score).reset_index().reindex(columns=[*CANDIDATE, *means.columns])
    return texts.assign(weight=texts["weight"].map(format_weight)).rename(columns={"weight": "λ"})
