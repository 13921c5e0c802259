"""The `correlate` job: does a regulariser's value predict leakage? (Colombo et al., section 6.2)"""

import math
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from unleak.reporting.tables.formats import interval, score, write_table
from unleak.selection.columns import METHOD, SCORES
from unleak.store.model_records import SELECTED
from unleak.store.parquet import study_table
from unleak.store.paths import StudyPaths

CORRELATIONS = {"pearson_paper": "leakage_paper", "pearson": "leakage"}
_PARTS = ("{}", "abs_{}", "abs_{}_low", "abs_{}_high")


def correlate(marker: Path) -> None:
    study = StudyPaths.of_marker(marker)
    table = correlation_table(study_table(study, "snapshots"))
    write_table(study, "correlation", table)
    marker.touch()


def correlation_table(snapshots: pd.DataFrame) -> pd.DataFrame:
    """Pearson's r for each method, over the evenly spaced snapshots of all its λ and seeds.

    The selected snapshot would repeat a step with more rows and a stronger panel of probes.
    """
    measured = snapshots[
        snapshots["regularizer_value"].notna() & snapshots["snapshot"].ne(SELECTED)
    ]
    rows = []
    for method, part in measured.groupby(METHOD, sort=False):
        model = part.groupby(["weight", "seed"]).ngroup().to_numpy()
        pairs = (part[["regularizer_value", name]].to_numpy() for name in CORRELATIONS.values())
        figures = [figure for points in pairs for figure in _figures(points, model)]
        rows.append((*method, len(part), model.max() + 1, *figures))
    numbers = [part.format(name) for name in CORRELATIONS for part in _PARTS]
    table = pd.DataFrame(rows, columns=[*METHOD, "n", "models", *numbers])
    return table.astype(dict.fromkeys(numbers, float))


def _figures(points: np.ndarray, model: np.ndarray) -> tuple[float, float, float, float]:
    """r, |r|, and the 95% interval of |r| on Fisher's scale.

    A model's snapshots are not independent, so the interval comes from leaving out one model at a
    time. It is never narrower than it would be for independent snapshots.
    """
    r, models = _pearson(points), model.max() + 1
    without = np.array([_fisher(_pearson(points[model != left])) for left in range(models)])
    if math.isnan(r) or np.isnan(without).any():
        return r, abs(r), math.nan, math.nan
    jackknife = stdtrit(models - 1, 0.975) * np.sqrt((models - 1) * without.var())
    margin = max(jackknife, 1.96 / math.sqrt(len(points) - 3))
    size = _fisher(abs(r))
    return r, abs(r), max(0, math.tanh(size - margin)), math.tanh(size + margin)


def _pearson(points: np.ndarray) -> float:
    if len(points) < 3 or not np.ptp(points, axis=0).all():
        return math.nan
    return float(np.corrcoef(points.T)[0, 1])


def _fisher(r: float) -> float:
    return float(np.arctanh(np.clip(r, -1 + 1e-12, 1 - 1e-12)))


def printable_correlations(table: pd.DataFrame) -> pd.DataFrame:
    texts = table[METHOD].assign(snapshots=table["n"].astype(str))
    for name, leakage in CORRELATIONS.items():
        texts[f"r, {SCORES[leakage]}"] = table[name].map(score)
        bounds = map(interval, table[f"abs_{name}_low"], table[f"abs_{name}_high"])
        texts[f"size of r, {SCORES[leakage]}"] = list(bounds)
    return texts
