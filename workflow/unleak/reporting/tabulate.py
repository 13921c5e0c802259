"""The `tabulate` job: a study's tidy tables, from the records of its models."""

import shutil
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import pandas as pd

from unleak.reporting.best_weight import choose_weights, printable_weights
from unleak.reporting.formats import write_printed, write_tidy
from unleak.storage.audit_records import PAPER_PROBE, ProbeRecord, ProbeScore
from unleak.storage.model_records import SELECTED, ModelRecord, Snapshot
from unleak.storage.study_records import Method, StudyRecord
from unleak.study.grid import Grid, GridEntry
from unleak.study.jobs import TablesOrder
from unleak.study.paths import CORRELATED, RECORD, SPEC, StudyPaths

MODEL_KEY = ["task", "encoder", "regularizer", "weight", "seed"]
LEAKAGE_COLUMNS = ["leakage_paper", "leakage_whitened", "leakage", "validation_leakage"]


@dataclass(frozen=True)
class Result:
    entry: GridEntry
    model: ModelRecord
    scores: dict[str, tuple[ProbeScore, ...]]
    """By snapshot."""

    @classmethod
    def read(cls, entry: GridEntry, results: Path) -> Self:
        model = ModelRecord.read(results / entry.probe.model.folder / RECORD)
        probes = ProbeRecord.read(results / entry.probe.folder / RECORD)
        return cls(entry, model, {probed.snapshot: probed.scores for probed in probes.snapshots})

    @property
    def key(self) -> dict[str, Any]:
        entry, spec = self.entry, self.entry.probe.model
        values = (entry.task, entry.encoder, entry.regularizer, spec.weight, spec.seed)
        return dict(zip(MODEL_KEY, values, strict=True))

    def snapshot_key(self, snapshot: Snapshot) -> dict[str, Any]:
        return self.key | {"snapshot": snapshot.name, "step": snapshot.step}


def tabulate(marker: Path) -> None:
    order = TablesOrder.read(marker.with_name(SPEC))
    study = StudyPaths.of_marker(marker)
    results = [Result.read(entry, study.folder.parent) for entry in order.grid.entries]
    if order.replaces_results:
        _remove_older_results(study, marker.parent)
    description = _describe(order.grid, results)
    models = models_table(results)
    best = choose_weights(models, description)
    write_tidy(study, "models", models)
    write_tidy(study, "snapshots", snapshots_table(results))
    write_tidy(study, "leakage", leakage_table(results))
    write_printed(study, "best_weight", best, printable_weights(best))
    description.write(study.description)
    marker.touch()


def leakage_figures(scores: tuple[ProbeScore, ...]) -> dict[str, Any]:
    """Test scores of the probes that are strongest on validation rows."""

    def on_validation(score: ProbeScore) -> float:
        return score.validation_balanced_accuracy

    strongest = max(scores, key=on_validation)
    whitened = max((s for s in scores if s.probe != PAPER_PROBE), key=on_validation)
    return {
        "leakage_paper": next(s.accuracy for s in scores if s.probe == PAPER_PROBE),
        "leakage_whitened": whitened.balanced_accuracy,
        "leakage": strongest.balanced_accuracy,
        "validation_leakage": strongest.validation_balanced_accuracy,
    }


def models_table(results: list[Result]) -> pd.DataFrame:
    table = pd.DataFrame(map(_model_row, results))
    return table.astype(dict.fromkeys(["accuracy", "validation_accuracy", *LEAKAGE_COLUMNS], float))


def _model_row(result: Result) -> dict[str, Any]:
    model, outcome = result.model, result.model.outcome
    selected = result.scores.get(SELECTED)
    return {
        **result.key,
        "status": outcome.status,
        "step": outcome.step,
        "accuracy": outcome.accuracy,
        **(leakage_figures(selected) if selected else dict.fromkeys(LEAKAGE_COLUMNS)),
        "validation_accuracy": outcome.validation_accuracy,
        "chance": 1 / len(model.tokens.data.attribute_values),
        "skipped_penalties": model.skipped_penalties,
        "partial_penalties": model.partial_penalties,
        "inner_split": model.inner_split,
        "truncated_rows": model.tokens.truncated_rows,
        "parameters": model.parameters,
        "step_seconds": model.step_seconds,
        "device": model.device,
        "model_dir": result.entry.probe.model.folder.as_posix(),
    }


def snapshots_table(results: list[Result]) -> pd.DataFrame:
    rows = [
        result.snapshot_key(snapshot)
        | {"regularizer_value": snapshot.regularizer_value}
        | leakage_figures(result.scores[snapshot.name])
        for result in results
        for snapshot in result.model.outcome.snapshots
    ]
    values = ["regularizer_value", *LEAKAGE_COLUMNS]
    table = pd.DataFrame(rows, columns=[*MODEL_KEY, "snapshot", "step", *values])
    return table.astype(dict.fromkeys(values, float))


def leakage_table(results: list[Result]) -> pd.DataFrame:
    rows = [
        result.snapshot_key(snapshot) | score.model_dump()
        for result in results
        for snapshot in result.model.outcome.snapshots
        for score in result.scores[snapshot.name]
    ]
    return pd.DataFrame(rows, columns=[*MODEL_KEY, "snapshot", "step", *ProbeScore.model_fields])


def _describe(grid: Grid, results: list[Result]) -> StudyRecord:
    kinds = {entry.regularizer: entry.probe.model.regularizer.kind for entry in grid.entries}
    versions = defaultdict(set)
    for result in results:
        for package, version in result.model.versions.items():
            versions[package].add(version)
    return StudyRecord(
        name=grid.study,
        fingerprint=grid.fingerprint,
        max_accuracy_loss=grid.max_accuracy_loss,
        methods=tuple(Method(name=name, kind=kind) for name, kind in kinds.items()),
        data={result.entry.task: result.model.tokens.data for result in results},
        versions={package: tuple(sorted(found)) for package, found in versions.items()},
    )


def _remove_older_results(study: StudyPaths, state: Path) -> None:
    """If the run stops here, a missing figure is better than one that shows other models."""
    for other in study.states.iterdir():
        if other != state:
            shutil.rmtree(other)
    for path in (state / CORRELATED, *study.correlated, *study.drawn):
        path.unlink(missing_ok=True)
