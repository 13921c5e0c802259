"""The `correlate` job: does a regulariser's value predict leakage? (Colombo et al., section 6.2)"""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.reporting.columns import METHOD, SCORES
from unleak.reporting.formats import score, write_printed
from unleak.storage.model_records import SELECTED
from unleak.storage.parquet import read_frame
from unleak.study.paths import StudyPaths

CORRELATIONS = {"pearson_paper": "leakage_paper", "pearson": "leakage"}


def correlate(marker: Path) -> None:
    study = StudyPaths.of_marker(marker)
    table = correlation_table(read_frame(study.table("snapshots")))
    write_printed(study, "correlation", table, printable_correlations(table))
    marker.touch()


def correlation_table(snapshots: pd.DataFrame) -> pd.DataFrame:
    """Pearson's r for each method, over the evenly spaced snapshots of all its λ and seeds.

    The selected snapshot stays out: it was chosen for its low leakage, may repeat one of the
    others, and is probed on more rows than they are.
    """
    measured = snapshots[
        (snapshots["snapshot"] != SELECTED) & snapshots["regularizer_value"].notna()
    ]
    rows = [
        (*method, len(part), *(_pearson(part, column) for column in CORRELATIONS.values()))
        for method, part in measured.groupby(METHOD, sort=False)
    ]
    return pd.DataFrame(rows, columns=[*METHOD, "n", *CORRELATIONS])


def _pearson(snapshots: pd.DataFrame, leakage: str) -> float:
    pairs = snapshots[["regularizer_value", leakage]]
    if len(pairs) < 3 or (pairs.nunique() < 2).any():
        return math.nan
    return float(np.corrcoef(pairs.to_numpy().T)[0, 1])


def printable_correlations(table: pd.DataFrame) -> pd.DataFrame:
    texts = table[METHOD].assign(snapshots=table["n"].astype(str))
    for column, leakage in CORRELATIONS.items():
        texts[f"r, {SCORES[leakage]}"] = table[column].map(score)
    return texts
