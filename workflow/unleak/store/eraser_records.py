"""What fitting an eraser found: leakage against the neighbours kept, and the point it chose."""

from pydantic import Field

from unleak.store.audit_records import LabelScore, Reading, Verdict
from unleak.store.records import Part, Record
from unleak.store.study_records import Origin

UNTOUCHED, LEACE, MATCHED = "none", "leace", "matched"
BALANCED, TILTED = "balanced", "tilted"
WITH_GUIDE = (BALANCED, TILTED)
_POORER = 0.8
"""A projection is a rung if it keeps at most this share of the next richer one's neighbours."""
NEIGHBOURS_MARGIN = 0.01
"""About how far the share of neighbours differs between validation and test rows."""


class Standing(Part):
    """Of one eraser on one split."""

    neighbours: float
    rebuilt: float | None = None
    leakage: dict[str, Reading]
    """By attribute, from the curve's few probes."""
    pooled: dict[str, tuple[Reading, ...]] = Field(default_factory=dict)
    """The same from all rows of a group together, where that counts."""

    @property
    def readings(self) -> list[Reading]:
        """All that must be within the budget."""
        return [*self.leakage.values(), *(each for own in self.pooled.values() for each in own)]

    def keeps_more_than(self, other: "Standing") -> bool:
        """Of both neighbours and variance."""
        return self.neighbours > other.neighbours and (self.rebuilt or 0) >= (other.rebuilt or 0)

    @property
    def worst(self) -> Reading:
        return max(self.leakage.values(), key=lambda reading: reading.excess)


class Point(Part):
    method: str
    rank: int
    """Of balanced codes, their number."""
    weight: float | None = None
    validation: Standing
    test: Standing
    verdict: Verdict | None = None
    """Of the full audit, if it had one."""


class Curve(Record):
    remedy = "Fit the eraser again."

    points: tuple[Point, ...]
    """The vectors as they were, and then each method from its richest eraser to its poorest."""
    chosen: int
    min_neighbours: float | None
    max_leakage: float | None
    tolerance: float
    pool: int
    """Among how many rows the neighbours were looked for."""
    other_labels: dict[str, LabelScore] = Field(default_factory=dict)
    """As the vectors gave them before they were erased."""
    origin: Origin = Origin()
    is_sample: bool = False
    """Whether there were more rows than an eraser takes."""

    @property
    def point(self) -> Point:
        return self.points[self.chosen]

    def budget(self, reading: Reading) -> float:
        return self.max_leakage or reading.base + self.tolerance

    def is_within_budget(self, point: Point) -> bool:
        return all(r.score <= self.budget(r) for r in point.validation.readings)

    def cleared(self) -> list[int]:
        """The erasers that are surely within the budget on validation rows, the richest first."""
        return [
            place
            for place in self._richest_first()
            if all(r.high <= self.budget(r) for r in self.points[place].validation.readings)
        ]

    def ladder(self) -> list[int]:
        """The erasers to audit in turn, the poorest first. Validation rows alone decide them.

        They are the balanced codes, and above those any projections that seem within the budget.
        """
        codes = [place for place, point in enumerate(self.points) if point.method == BALANCED]
        richest = self.points[codes[0]].validation
        above, most = [], 1.0
        for place in self._richest_first():
            point = self.points[place]
            own = point.validation
            is_above = place not in codes and own.keeps_more_than(richest)
            if is_above and own.neighbours <= most and self.is_within_budget(point):
                above.append(place)
                most = _POORER * own.neighbours
        # Codes that seem over the budget would only bar the way to a projection.
        richer = [p for p in codes[:-1] if not above or self.is_within_budget(self.points[p])]
        return [*above, *richer, codes[-1]][::-1]

    def best(self, min_neighbours: float | None) -> int:
        """Of the erasers that keep enough neighbours, the richest within budget, or the poorest.

        Probes find less in a wide embedding than it holds, so a tie goes to the narrower.
        """
        standings = {place: self.points[place].validation for place in self._richest_first()}
        least = min_neighbours + NEIGHBOURS_MARGIN if min_neighbours else 0
        if not (allowed := [p for p in standings if standings[p].neighbours >= least]):
            return next(iter(standings))
        within = [place for place in self.cleared() if place in allowed]
        if min_neighbours:
            # The user has put neighbours first, so an eraser need not stand a chance of clearing.
            within += [place for place in allowed if self.is_within_budget(self.points[place])]
        if within:
            return within[0]
        best = min((standings[place].worst for place in allowed), key=lambda r: r.excess)
        return max(p for p in allowed if standings[p].worst.excess <= best.excess_high)

    def _richest_first(self) -> list[int]:
        places = range(1, len(self.points))
        return sorted(places, key=lambda place: -self.points[place].validation.neighbours)
