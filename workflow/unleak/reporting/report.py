"""The `report` job: one HTML page that needs no other file, and a summary for the terminal."""

from base64 import b64encode
from pathlib import Path

import pandas as pd
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from unleak.reporting.best_weight import SCORES, SETTING, printable_weights
from unleak.reporting.correlate import printable_correlations
from unleak.reporting.findings import cautions, findings
from unleak.reporting.formats import plain_text, score
from unleak.storage.data_records import DataRecord
from unleak.storage.files import write_text
from unleak.storage.parquet import read_frame
from unleak.storage.study_records import StudyRecord
from unleak.study.outputs import FIGURES
from unleak.study.paths import StudyPaths, format_weight
from unleak.study.settings.tasks import SPLITS

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).parent),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_CAUTIONS_IN_SUMMARY = 5


def write_report(output: Path) -> None:
    paths = StudyPaths(output.parent)
    study = StudyRecord.read(paths.description)
    models = read_frame(paths.table("models"))
    best = read_frame(paths.table("best_weight"))
    warnings = list(cautions(models))
    page = _TEMPLATES.get_template("report.html.jinja").render(
        study=study,
        findings=list(findings(models, best, study)),
        cautions=warnings,
        best=printable_weights(best),
        correlation=printable_correlations(read_frame(paths.table("correlation"))),
        models=_printable_models(models),
        cells={task: _printable_cells(data) for task, data in study.data.items()},
        figures={
            name: b64encode(paths.figure(name, "png").read_bytes()).decode() for name in FIGURES
        },
    )
    write_text(paths.report, page)
    write_text(paths.summary, _summary(study, best, warnings))


def _summary(study: StudyRecord, best: pd.DataFrame, warnings: list[str]) -> str:
    lines = [
        f'Study "{study.name}": test scores at the best λ of each method.',
        "The probes read the attribute from the embeddings: lower is better.",
        "",
        plain_text(printable_weights(best)),
    ]
    if warnings:
        lines += ["", *warnings[:_CAUTIONS_IN_SUMMARY]]
    if len(warnings) > _CAUTIONS_IN_SUMMARY:
        lines.append(f"The report lists {len(warnings) - _CAUTIONS_IN_SUMMARY} more.")
    return "\n".join(lines) + "\n"


def _printable_models(models: pd.DataFrame) -> pd.DataFrame:
    texts = models[[*SETTING, "regularizer"]].copy()
    texts["λ"] = models["weight"].map(format_weight)
    texts[["seed", "status", "step"]] = models[["seed", "status", "step"]]
    for column, title in SCORES.items():
        texts[title] = models[column].map(score)
    return texts


def _printable_cells(data: DataRecord) -> pd.DataFrame:
    cells = pd.DataFrame(cell.model_dump() for cell in data.cells)
    counts = cells.set_index(["label", "attribute", "split"])["rows"].unstack(fill_value=0)
    return counts[[split for split in SPLITS if split in counts]].reset_index()
