"""The models of sweeps, which would crowd a study's other tables and figures."""

from typing import Any

import pandas as pd

from unleak.reporting.results import Result
from unleak.reporting.tables.columns import MODEL

POINT = ["row_setting", "row_value", "column_setting", "column_value"]
_SCORES = ["accuracy", "target_accuracy", "leakage_paper", "leakage", "validation_leakage"]
_COLUMNS = [*MODEL, "sweep", *POINT, "status", *_SCORES, "validation_accuracy", "model_dir"]


def sensitivity_table(results: list[Result]) -> pd.DataFrame:
    rows = [_row(result) for result in results if result.entry.sweep]
    return pd.DataFrame(rows, columns=_COLUMNS).astype(dict.fromkeys(_SCORES, float))


def _row(result: Result) -> dict[str, Any]:
    entry = result.entry
    row, column = entry.sweep.items()
    return {
        **dict(result.audit or {}),
        **dict(result.probed.replication or {}),
        **dict(result.model.outcome),
        **result.key,
        **dict(zip(POINT, (*row, *column), strict=True)),
        "sweep": entry.regularizer.rpartition(" (")[0],
        "model_dir": entry.probe.model.folder.as_posix(),
    }
