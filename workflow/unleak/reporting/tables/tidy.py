"""The tables that have one row for each model, snapshot, probe or label."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import pandas as pd

from unleak.selection.columns import AUDIT_FIGURES, KEPT, MODEL, PANEL_FIGURES, STANDING
from unleak.selection.results import Result
from unleak.store.audit_records import LabelLeakage, ProbeScore
from unleak.store.data_records import majority_of
from unleak.store.parquet import read_frame
from unleak.store.paths import EVALUATIONS, HISTORY

_SNAPSHOT = [*MODEL, "snapshot", "step", "attribute"]
_POINT = ["row_setting", "row_value", "column_setting", "column_value"]
_CURVE_POINTS = 100
_FIRST_COLUMNS = [
    *MODEL,
    "status",
    "step",
    "accuracy",
    "leakage_paper",
    "leakage",
    "leakage_low",
    "leakage_high",
    "leakage_within",
    "chance",
    "floor",
    "verdict",
    "tpr_gap",
]


def models_table(results: list[Result]) -> pd.DataFrame:
    table = pd.DataFrame(map(_model_row, results))
    numbers = ["accuracy", "validation_accuracy", "width", *KEPT, *AUDIT_FIGURES, *STANDING]
    table = table.astype(dict.fromkeys(numbers, float))
    return table[[*_FIRST_COLUMNS, *table.columns.drop(_FIRST_COLUMNS)]]


def _model_row(result: Result) -> dict[str, Any]:
    model, outcome, audit = result.model, result.model.outcome, result.audit
    training_rows = sum(cell.rows for cell in model.tokens.data.cells if cell.split == "train")
    batch_size = result.entry.probe.model.training.batch_size
    return {
        **result.key,
        "status": outcome.status,
        "step": outcome.step,
        "accuracy": outcome.accuracy,
        "validation_accuracy": outcome.validation_accuracy,
        "majority": majority_of(model.tokens.data.cells),
        "attribute": result.attribute,
        "chance": audit.chance if audit else 1 / len(model.tokens.data.attribute_values),
        "verdict": result.verdict,
        "verdict_pooled": audit and audit.verdict_pooled,
        **dict.fromkeys(STANDING) | dict(result.standing),
        **{name: audit and getattr(audit, name) for name in ("probe", *AUDIT_FIGURES)},
        "undefined": audit and "; ".join(f"{k}: {why}" for k, why in audit.undefined.items()),
        "skipped_penalties": model.skipped_penalties,
        "partial_penalties": model.partial_penalties,
        "inner_split": model.inner_split,
        "truncated_rows": model.tokens.truncated_rows,
        "width": model.width,
        **{name: getattr(model, name) for name in KEPT},
        "parameters": model.parameters,
        "step_seconds": model.step_seconds,
        "epoch_seconds": model.step_seconds * training_rows / batch_size,
        "device": model.device,
        "model_dir": result.entry.probe.model.folder.as_posix(),
    }


def attributes_table(results: list[Result]) -> pd.DataFrame:
    rows = (
        audit.model_dump() | result.key | {"attribute": name}
        for result in results
        for name, audit in result.audits.items()
    )
    return _table(
        rows, [*MODEL, "attribute", "verdict", "verdict_pooled"], ["chance", *AUDIT_FIGURES]
    )


def snapshots_table(results: list[Result]) -> pd.DataFrame:
    rows = (
        key | {"regularizer_value": snapshot.regularizer_value} | dict(leakage)
        for result in results
        for key, snapshot, leakage in result.snapshots()
    )
    return _table(rows, _SNAPSHOT, ["regularizer_value", *PANEL_FIGURES])


def leakage_table(results: list[Result]) -> pd.DataFrame:
    rows = (
        key | dict(score)
        for result in results
        for each in result.each_attribute()
        for key, _, leakage in each.snapshots()
        for score in leakage.probes
    )
    return _table(rows, [*_SNAPSHOT, *ProbeScore.model_fields], [])


def labels_table(results: list[Result]) -> pd.DataFrame:
    rows = []
    for result in results:
        if audit := result.audit:
            within = {found.label: dict(found) for found in audit.within_labels}
            rows += [
                result.key | {"label": label, "recall": recall} | within.get(label, {})
                for label, recall in audit.recall.items()
            ]
    numbers = [name for name in LabelLeakage.model_fields if name not in ("label", "probe")]
    return _table(rows, [*MODEL, "label", "probe"], ["recall", *numbers])


def covariance_table(results: list[Result]) -> pd.DataFrame:
    rows = (
        result.key | {"status": result.model.outcome.status, "attribute": value, "off_diagonal": x}
        for result in results
        if result.audit
        for value, x in result.audit.off_diagonal.items()
    )
    return _table(rows, [*MODEL, "status", "attribute"], ["off_diagonal"])


def curves_table(results: list[Result]) -> pd.DataFrame:
    """Means of the loss terms over stretches of steps, and each evaluation."""
    return pd.concat(map(_curves, results), ignore_index=True)


def _curves(result: Result) -> pd.DataFrame:
    history = read_frame(result.folder / HISTORY)
    stretch = -(-result.entry.probe.model.training.steps // _CURVE_POINTS)
    losses = history.groupby(history.index // stretch).agg(
        {"step": "max", "task_loss": "mean", "penalty": "mean"}
    )
    curves = losses.merge(read_frame(result.folder / EVALUATIONS), how="outer", on="step")
    return pd.DataFrame(result.key, curves.index).join(curves)


def sensitivity_table(swept: list[Result]) -> pd.DataFrame:
    """The models of sweeps, which would crowd a study's other tables and figures."""
    rows = (
        dict(result.audit or {})
        | dict(result.probed.replication or {})
        | dict(result.model.outcome)
        | result.key
        | dict(zip(_POINT, chain(*result.entry.sweep.items()), strict=True))
        | {"sweep": result.entry.regularizer.rpartition(" (")[0]}
        | {"model_dir": result.entry.probe.model.folder.as_posix()}
        for result in swept
    )
    scores = ["accuracy", "target_accuracy", "leakage_paper", "leakage", "validation_leakage"]
    names = [*MODEL, "sweep", *_POINT, "status", *scores, "validation_accuracy", "model_dir"]
    return pd.DataFrame(list(rows), columns=names).astype(dict.fromkeys(scores, float))


def _table(rows: Iterable[dict[str, Any]], names: list[str], numbers: list[str]) -> pd.DataFrame:
    """It has its columns even when every model diverged."""
    return pd.DataFrame(list(rows), columns=[*names, *numbers]).astype(
        dict.fromkeys(numbers, float)
    )
