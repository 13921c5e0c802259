"""Settings of the training loop."""

from typing import Annotated

from pydantic import Field, field_validator

from unleak.errors import InputError
from unleak.study.fingerprint import AddedLater
from unleak.study.settings.base import (
    Count,
    Fraction,
    Integer,
    NonNegative,
    Positive,
    Settings,
    Whole,
)

EVEN_SNAPSHOTS = 5
EARLY_STEPS = (0, 10, 1000)
EARLY_ROWS = 1000


class TrainingSettings(Settings):
    """The defaults are the paper's for its BiGRU (appendix D.1), where it gives any."""

    steps: Integer = Field(default=30_000, ge=EVEN_SNAPSHOTS)
    batch_size: Count = 64
    min_rows_per_value: Integer = Field(default=8, ge=2)
    """The fewest rows of an attribute value in a batch."""
    learning_rate: Positive = 1e-4
    warmup_steps: Whole = 1000
    weight_decay: NonNegative = 0.01
    max_gradient_norm: Positive | None = 1.0
    evaluations: Count = 10
    """Evenly spaced candidates for selection. The five snapshots are candidates too."""
    accuracy_margin: Fraction = 0.02
    """How much validation accuracy a less leaky step may cost."""
    snapshot_rows: Integer = Field(default=20_000, ge=100)
    """The most rows of each split in an evenly spaced snapshot, and in an evaluation."""
    selected_rows: Integer = Field(default=200_000, ge=100)
    """The same for the selected snapshot, which keeps all test rows whatever this says."""
    early_steps: Annotated[tuple[Whole, ...], AddedLater(old=EARLY_STEPS)] = EARLY_STEPS
    """Steps whose embeddings are kept for drawing. 0 is before any update."""

    @field_validator("early_steps")
    @classmethod
    def _sort_steps(cls, steps: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(sorted(set(steps)))

    def check(self) -> None:
        """Refuse values that contradict each other, once all overrides have been applied."""
        if self.warmup_steps >= self.steps:
            raise InputError(
                f"training.warmup_steps is {self.warmup_steps}, so training would end before the "
                f"warm-up does. Keep it under training.steps ({self.steps})."
            )
        if self.batch_size < 2 * self.min_rows_per_value:
            raise InputError(
                f"training.batch_size is {self.batch_size}, but two attribute values need "
                f"{2 * self.min_rows_per_value} rows. Raise it, or lower "
                "training.min_rows_per_value."
            )
