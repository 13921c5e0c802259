"""Settings of the training loop."""

from typing import Annotated, Literal

from pydantic import Field, field_validator

from unleak.errors import InputError
from unleak.settings.base import (
    AddedLater,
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

Selection = Literal["validation", "latest", "last"]


class TrainingSettings(Settings):
    """The defaults are the paper's for its BiGRU (appendix D.1), where it gives any."""

    steps: Integer = Field(default=30_000, ge=EVEN_SNAPSHOTS)
    """Updates of the encoder. 10,000 for a `transformer`, `mlp` and `resnet`."""
    batch_size: Count = 64
    """Each measure's sampling bias depends on it, and so does the meaning of λ."""
    min_rows_per_value: Integer = Field(default=8, ge=2)
    """The fewest rows of an attribute value in a batch."""
    learning_rate: Positive = 1e-4
    """1e-5 for a `transformer`; 1e-3 for a frozen one, `mlp` and `resnet`."""
    warmup_steps: Whole = 1000
    """Over which the learning rate rises from 0. None for `mlp` and `resnet`."""
    cooldown: Annotated[Fraction, AddedLater(old=0.0)] = 0
    """The last share of the steps, over which the learning rate falls to 0. 0.5 for `wmmd`."""
    optimizer: Annotated[Literal["adamw", "adam"], AddedLater(old="adamw")] = "adamw"
    """`adam` adds the weight decay to the gradient, as an L2 penalty."""
    weight_decay: NonNegative = 0.01
    """Of the optimiser."""
    max_gradient_norm: Positive | None = 1.0
    """`null` turns clipping off."""
    evaluations: Count = 10
    """Evenly spaced candidates for selection. The snapshots are candidates too."""
    accuracy_margin: Fraction = 0.02
    """How much validation accuracy a less leaky step may cost."""
    selection: Annotated[Selection, AddedLater(old="validation")] = "validation"
    """The least leaky step in that margin, the `latest` in it (for `wmmd`), or the `last`."""
    patience: Annotated[Count | None, AddedLater(old=None)] = None
    """Stop this many evaluations after both the selected step and the most accurate one."""
    snapshots: Annotated[Whole, AddedLater(old=EVEN_SNAPSHOTS)] = EVEN_SNAPSHOTS
    """Evenly spaced ones, which are probed beside the selected one for the correlation."""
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
        if self.patience and self.selection == "last":
            raise InputError(
                "training.patience stops by validation rows, and selection: last ignores them. "
                "Remove one of the two."
            )
        if self.batch_size < 2 * self.min_rows_per_value:
            raise InputError(
                f"training.batch_size is {self.batch_size}, but two attribute values need "
                f"{2 * self.min_rows_per_value} rows. Raise it, or lower "
                "training.min_rows_per_value."
            )
