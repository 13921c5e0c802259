"""The difference between two methods' scores, with an error that covers test rows and seeds."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr, stdtrit

from unleak.store.influence import Influence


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

    Both have the same seeds, and with one the error is that of the rows alone.

    The seeds count as unpaired, which doubles their degrees of freedom. Each seed's score holds
    some of the rows' noise too, so the error is a little too large.
    """
    scores = np.array([[seed.score for seed in method] for method in (first, second)])
    value, seeds = float(np.subtract(*scores.mean(axis=1))), len(first)
    parts = [_of_rows(first, second)]
    if seeds > 1:
        parts += [(own.var(ddof=1) / seeds, seeds - 1) for own in scores]
    variances, freedoms = np.array(parts).T
    if not freedoms.all():
        return Difference(value, math.nan, math.nan, math.nan)
    if not (error := math.sqrt(variances.sum())):
        return Difference(value, value, value, float(not value))
    freedom = error**4 / (variances**2 / freedoms).sum()  # Satterthwaite's.
    if seeds > 1:
        # A few seeds often agree by luck, and the rows would then lend them their own certainty.
        freedom = min(freedom, freedoms[1:].sum())
    margin = float(stdtrit(freedom, 0.975)) * error
    p = 2 * float(stdtr(freedom, -abs(value) / error))
    return Difference(value, value - margin, value + margin, p)


def _of_rows(first: Sequence[Scored], second: Sequence[Scored]) -> tuple[float, int]:
    """Variance and degrees of freedom. Other splits hold the same rows, so they lower neither."""
    by_split = defaultdict(list)
    for one, other in zip(first, second, strict=True):
        by_split[one.split].append(one.influence.shifts - other.influence.shifts)
    freedom = min(seed.influence.freedom for seed in first)
    splits = (Influence(np.mean(shifts, axis=0), freedom) for shifts in by_split.values())
    return fmean(split.variance for split in splits), freedom


def holm(p: NDArray[np.float64]) -> NDArray[np.float64]:
    """Corrected, so that any false alarm among them all is as rare as one alone. NaN stays."""
    order = p.argsort()
    corrected = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return np.asarray(corrected[order.argsort()])
