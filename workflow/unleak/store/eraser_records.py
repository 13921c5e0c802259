"""What fitting an eraser found: leakage against the neighbours kept, and the point it chose."""

from pydantic import Field

from unleak.store.audit_records import LabelScore
from unleak.store.check_records import Reading, Verdict
from unleak.store.records import Part, Record
from unleak.store.study_records import Origin


class Standing(Part):
    """What one eraser keeps and leaks on one split."""

    neighbours: float
    rebuilt: float | None = None
    leakage: dict[str, Reading]
    """The leakage by attribute, from the curve's few probes."""
    pooled: dict[str, tuple[Reading, ...]] = Field(default_factory=dict)
    """The same from all rows of a group together, where that counts."""

    @property
    def readings(self) -> list[Reading]:
        """All that must be within the budget."""
        return [*self.leakage.values(), *(each for own in self.pooled.values() for each in own)]

    def keeps_more_than(self, other: "Standing") -> bool:
        """Whether it keeps more of both neighbours and variance."""
        return self.neighbours > other.neighbours and (self.rebuilt or 0) >= (other.rebuilt or 0)

    @property
    def worst(self) -> Reading:
        return max(self.leakage.values(), key=lambda reading: reading.excess)


class Point(Part):
    method: str
    rank: int
    """The number of directions that it keeps, or of its codes."""
    weight: float | None = None
    validation: Standing
    test: Standing
    verdict: Verdict | None = None
    """The verdict of the full audit, if it had one."""


class Curve(Record):
    remedy = "Fit the eraser again."

    points: tuple[Point, ...]
    """The vectors as they were, and then each method from its richest eraser to its poorest."""
    chosen: int
    min_neighbours: float | None
    max_leakage: float | None
    tolerance: float
    pool: int
    """The number of rows among which the neighbours were looked for."""
    other_labels: dict[str, LabelScore] = Field(default_factory=dict)
    """The scores for further labels, before the vectors were erased."""
    reidentified: float | None = None
    """The share of people who could be picked out before the vectors were erased."""
    origin: Origin = Origin()
    is_sample: bool = False
    """Whether there were more rows than an eraser takes."""

    @property
    def point(self) -> Point:
        return self.points[self.chosen]
