"""The difference between two methods' scores, with an error that covers test rows and seeds."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from unleak.store.influence import REFITS, Influence


@dataclass(frozen=True)
class Scored:
    """One seed of one method."""

    score: float
    influence: Influence
    split: str = ""
    """Seeds that share it share their test rows."""


@dataclass(frozen=True)
class Difference:
    value: float
    low: float
    high: float
    """The ends of its 95% interval."""
    p: float


def difference(first: Sequence[Scored], second: Sequence[Scored]) -> Difference:
    """The difference between the two candidates' means.

    For a method of one seed, any measured variance of its probe stands in for that of seeds.

    The seeds count as unpaired, which doubles their degrees of freedom. Each seed's score holds
    some of the rows' noise too, so the error is a little too large.
    """
    scores = [np.array([seed.score for seed in method]) for method in (first, second)]
    value = float(scores[0].mean() - scores[1].mean())
    of_seeds = [(own.var(ddof=1) / len(own), len(own) - 1) for own in scores if len(own) > 1]
    of_probes = [(own[0].influence.of_probe, REFITS) for own in (first, second) if len(own) == 1]
    variances, freedoms = np.array([_of_rows(first, second), *of_seeds, *of_probes]).T
    if not freedoms.all():
        return Difference(value, math.nan, math.nan, math.nan)
    if not (error := math.sqrt(variances.sum())):
        return Difference(value, value, value, float(not value))
    freedom = error**4 / (variances**2 / freedoms).sum()  # Satterthwaite's.
    if of_seeds:
        # A few seeds often agree by luck, and the rows would then lend them their own certainty.
        freedom = min(freedom, sum(count for _, count in of_seeds))
    margin = float(stdtrit(freedom, 0.975)) * error
    p = 2 * float(stdtr(freedom, -abs(value) / error))
    return Difference(value, value - margin, value + margin, p)


def _of_rows(first: Sequence[Scored], second: Sequence[Scored]) -> tuple[float, int]:
    """Variance and degrees of freedom. Other splits hold the same rows, so they lower neither."""

    def shifts(method: Sequence[Scored], split: str) -> Any:
        return np.mean([seed.influence.shifts for seed in method if seed.split == split], axis=0)

    freedom, names = min(seed.influence.freedom for seed in first), {seed.split for seed in first}
    splits = (Influence(shifts(first, n) - shifts(second, n), freedom) for n in sorted(names))
    return fmean(split.variance for split in splits), freedom


def holm(p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Corrected, so that any false alarm among them all is as rare as one alone. NaN stays."""
    order = p.argsort()
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return np.asarray(corrected[order.argsort()])
