"""The choice among measured erasers. It rests on validation rows alone."""

from unleak.selection.budget import budget_of
from unleak.settings.erasers import BALANCED
from unleak.store.check_records import Reading
from unleak.store.eraser_records import Curve, Point

NEIGHBOURS_MARGIN = 0.01
"""About how far the share of neighbours differs between validation and test rows."""
_POORER = 0.8
"""A projection is a rung if it keeps at most this share of the next richer one's neighbours."""


def limit_of(curve: Curve, reading: Reading) -> float:
    return budget_of(curve.max_leakage, reading.base, curve.tolerance)


def is_within_budget(curve: Curve, point: Point) -> bool:
    return all(each.score <= limit_of(curve, each) for each in point.validation.readings)


def ladder(curve: Curve) -> list[int]:
    """The places of the erasers to audit in turn, the poorest first.

    They are the balanced codes, and above those any projections that seem within the budget.
    """
    points = curve.points
    codes = [place for place, point in enumerate(points) if point.method == BALANCED]
    richest = points[codes[0]].validation
    above, most = [], 1.0
    for place in _richest_first(curve):
        own = points[place].validation
        is_above = place not in codes and own.keeps_more_than(richest)
        if is_above and own.neighbours <= most and is_within_budget(curve, points[place]):
            above.append(place)
            most = _POORER * own.neighbours
    # Codes that seem over the budget would only bar the way to a projection.
    richer = [p for p in codes[:-1] if not above or is_within_budget(curve, points[p])]
    return [*above, *richer, codes[-1]][::-1]


def best_eraser(curve: Curve, min_neighbours: float | None) -> int:
    """The place of the richest eraser that keeps enough neighbours and is within the budget.

    Failing that, it is the least leaky one that keeps them. Probes find less in a wide embedding
    than it holds, so a tie goes to the narrower.
    """
    standings = {place: curve.points[place].validation for place in _richest_first(curve)}
    least = min_neighbours + NEIGHBOURS_MARGIN if min_neighbours else 0
    if not (allowed := [p for p in standings if standings[p].neighbours >= least]):
        return next(iter(standings))
    within = [
        p for p in allowed if all(r.high <= limit_of(curve, r) for r in standings[p].readings)
    ]
    if min_neighbours:
        # The user has put neighbours first, so an eraser need not stand a chance of clearing.
        within += [place for place in allowed if is_within_budget(curve, curve.points[place])]
    if within:
        return within[0]
    best = min((standings[place].worst for place in allowed), key=lambda r: r.excess)
    return max(p for p in allowed if standings[p].worst.excess <= best.excess_high)


def _richest_first(curve: Curve) -> list[int]:
    places = range(1, len(curve.points))
    return sorted(places, key=lambda place: -curve.points[place].validation.neighbours)
