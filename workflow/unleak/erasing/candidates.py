"""The erasers that are tried on some vectors. Each is fitted on training rows alone."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial

import numpy as np
import pandas as pd

from unleak.auditing.submission import Submission
from unleak.data.enough import codes_to_try
from unleak.data.rare import people_of
from unleak.erasers.balanced import BalancedCodes
from unleak.erasers.guide import FittingRows, GuidedRows
from unleak.erasers.projection import Projection
from unleak.erasers.subspace import Moments, TooNarrowError
from unleak.erasers.tilted import TiltedMoments
from unleak.store.eraser_records import BALANCED, LEACE, MATCHED, TILTED

Fitted = Projection | BalancedCodes | TiltedMoments

_UNIT = 0.02
"""How far from 1 the length of a unit vector may be, after rounding to a few digits."""
_GENTLE, _FIRM = (60, 400), 2000
_RANKS = (1 / 2, 1 / 3, 1 / 4, 1 / 6, 1 / 9, 1 / 16, 1 / 32, 1 / 96)
"""As shares of the directions. Two covariances can be made to agree in half of them at most."""
_MOST_TILTED = 512


@dataclass(frozen=True)
class Candidate:
    method: str
    rank: int
    """Of balanced codes, the most codes."""
    fit: Callable[[], Fitted]
    """It is quick and repeatable, and a dozen wide matrices would take gigabytes."""
    weight: float | None = None


def candidates(
    given: Submission, seed: int, keeps_enough: Callable[[Fitted], bool] | None
) -> list[Candidate]:
    """Each method from its richest to its poorest.

    With `keeps_enough`, each method that keeps neighbours has the lowest rank that satisfies it.
    """
    rows, unit_length = fitting_rows(given), has_unit_length(given)
    try:
        known = rows.values >= 0
        moments = Moments(rows.vectors[known], rows.values[known], unit_length)
        found = list(_projections(moments, keeps_enough))
    except TooNarrowError:
        if keeps_enough:
            raise
        found = []
    guided = GuidedRows.of(rows, seed)
    if keeps_enough:
        tilted = partial(TiltedMoments.fit, guided, unit_length=unit_length)
        ranks = range(1, min(rows.vectors.shape[1], _MOST_TILTED) + 1)
        lowest = _lowest(ranks, lambda rank: keeps_enough(tilted(rank)))
        found += [Candidate(TILTED, rank, partial(tilted, rank)) for rank in lowest]

    def balanced(count: int) -> BalancedCodes:
        codes = BalancedCodes.fit(guided, count, seed)
        return codes.at_unit_length() if unit_length else codes

    others = int(((given.table["split"] != "train") & given.has_attribute).sum())
    counts = codes_to_try(1, rows.shape[1], len(rows.values), others)
    return found + [Candidate(BALANCED, count, cache(partial(balanced, count))) for count in counts]


def fitting_rows(given: Submission) -> FittingRows:
    own = given.among((given.table["split"] == "train").to_numpy())
    return FittingRows.of(own.vectors, pd.DataFrame(own.attributes), people_of(own.table))


def has_unit_length(given: Submission) -> bool:
    lengths = np.linalg.norm(given.vectors, axis=1)
    # A vendor gives zeros for an empty text.
    return bool(lengths.any() and (np.abs(lengths[lengths > 0] - 1) < _UNIT).all())


def _projections(
    moments: Moments, keeps_enough: Callable[[Fitted], bool] | None
) -> Iterator[Candidate]:
    yield Candidate(LEACE, len(moments.mean) - len(moments.values.unique()) + 1, moments.leace)
    ranks = {max(1, round(share * moments.directions)) for share in _RANKS}
    half = max(ranks)
    rich = max(1, 3 * moments.directions // 4)

    def weight(rank: int) -> float:
        return _FIRM if rank <= half else _GENTLE[rank < rich]

    if keeps_enough:

        def is_enough(rank: int) -> bool:
            return keeps_enough(moments.matched(rank, weight(rank)))

        low, high = (1, half) if is_enough(half) else (half + 1, moments.directions - 1)
        ranks |= set(_lowest(range(low, high + 1, max(1, half // 64)), is_enough))
    plan = {(rich, _GENTLE[0]), (half, _GENTLE[1]), *((rank, weight(rank)) for rank in ranks)}
    for rank, strength in sorted(plan, key=lambda eraser: (-eraser[0], eraser[1])):
        yield Candidate(MATCHED, rank, partial(moments.matched, rank, strength), strength)


def _lowest(ranks: range, is_enough: Callable[[int], bool]) -> range:
    """The first rank that is enough, or none."""
    return ranks[bisect_left(ranks, True, key=is_enough) :][:1]
