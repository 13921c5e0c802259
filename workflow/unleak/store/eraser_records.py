"""What fitting an eraser found: leakage against the neighbours kept, and the point it chose."""

from collections.abc import Iterable

from pydantic import Field

from unleak.store.audit_records import Reading
from unleak.store.records import Part, Record
from unleak.store.study_records import Origin

UNTOUCHED, LEACE, MATCHED = "none", "leace", "matched"
NEIGHBOURS_MARGIN = 0.01
"""About how far the share of neighbours differs between validation and test rows."""


class Standing(Part):
    """Of one eraser on one split."""

    neighbours: float
    leakage: dict[str, Reading]
    """By attribute, from the curve's few probes."""
    pooled: dict[str, tuple[Reading, ...]] = Field(default_factory=dict)
    """The same from all rows of a group together, where that counts."""

    @property
    def readings(self) -> list[Reading]:
        """All that must be within the budget."""
        return [*self.leakage.values(), *(each for own in self.pooled.values() for each in own)]

    @property
    def worst(self) -> Reading:
        return max(self.leakage.values(), key=lambda reading: reading.excess)


class Point(Part):
    method: str
    rank: int
    weight: float | None = None
    validation: Standing
    test: Standing


class Curve(Record):
    remedy = "Fit the eraser again."

    points: tuple[Point, ...]
    """The vectors as they were, LEACE, and then ours from the richest to the poorest."""
    chosen: int
    min_neighbours: float | None
    max_leakage: float | None
    tolerance: float
    pool: int
    """Among how many rows the neighbours were looked for."""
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

    def best(self, min_neighbours: float | None) -> int:
        """Of the erasers that keep enough neighbours, the richest within budget, or the poorest.

        Probes find less in a wide embedding than it holds, so a tie goes to the narrower.
        """
        standings = {place: point.validation for place, point in enumerate(self.points) if place}

        def richest(places: Iterable[int]) -> int:
            return max(places, key=lambda place: standings[place].neighbours)

        least = min_neighbours + NEIGHBOURS_MARGIN if min_neighbours else 0
        if not (allowed := [p for p in standings if standings[p].neighbours >= least]):
            return richest(standings)
        clear = [p for p in allowed if all(r.high <= self.budget(r) for r in standings[p].readings)]
        if within := clear or [p for p in allowed if self.is_within_budget(self.points[p])]:
            return richest(within)
        best = min((standings[place].worst for place in allowed), key=lambda r: r.excess)
        return max(p for p in allowed if standings[p].worst.excess <= best.excess_high)
