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
    """Number of updates of the encoder. The default is 10,000 for `transformer`, `mlp` and
    `resnet`."""
    batch_size: Count = 64
    """Rows in a batch. A measure's sampling bias depends on it, and so does the meaning of λ."""
    min_rows_per_value: Integer = Field(default=8, ge=2)
    """The fewest rows that a batch holds of each attribute value in it."""
    learning_rate: Positive = 1e-4
    """The peak rate. The default is 1e-5 for a fine-tuned `transformer`, and 1e-3 for a frozen one,
    `mlp` and `resnet`."""
    warmup_steps: Whole = 1000
    """Steps over which the learning rate rises from 0. The default is 0 for `mlp` and `resnet`."""
    cooldown: Annotated[Fraction, AddedLater(old=0.0)] = 0
    """The last share of the steps, over which the learning rate falls to 0. The default is 0.5 for
    `wmmd` and `guided`."""
    optimizer: Annotated[Literal["adamw", "adam"], AddedLater(old="adamw")] = "adamw"
    """`adamw` decays the weights directly, and `adam` adds the decay to the gradient."""
    weight_decay: NonNegative = 0.01
    """Strength of the optimiser's weight decay."""
    max_gradient_norm: Positive | None = 1.0
    """A longer gradient is scaled down to this norm. `null` turns that off."""
    evaluations: Count = 10
    """Number of evenly spaced steps that may be selected as the model. The snapshots may be too."""
    accuracy_margin: Fraction = 0.02
    """How much validation accuracy the selected step may lack, against the run's best step."""
    selection: Annotated[Selection, AddedLater(old="validation")] = "validation"
    """Which step is kept: the least leaky within `accuracy_margin` (`validation`), the `latest`
    within it (the default for `wmmd`), or the `last` of all (that for `guided`)."""
    favour_rare_labels: Annotated[bool, AddedLater(old=False)] = False
    """[Raise the scores of rare labels](../concepts/regularizers.md#a-lopsided-label) if they would
    seldom be
    predicted, and select by balanced accuracy. `unleak run` sets it for a lopsided label."""
    patience: Annotated[Count | None, AddedLater(old=None)] = None
    """Training stops this many evaluations after both the selected and the most accurate step."""
    snapshots: Annotated[Whole, AddedLater(old=EVEN_SNAPSHOTS)] = EVEN_SNAPSHOTS
    """Number of evenly spaced steps whose embeddings are stored and probed for the correlation."""
    snapshot_rows: Integer = Field(default=20_000, ge=100)
    """The most rows of each split in an evenly spaced snapshot, and in an evaluation."""
    selected_rows: Integer = Field(default=200_000, ge=100)
    """The most rows of each split in the selected snapshot. It always keeps all test rows, and
    all validation rows if they are in groups."""
    early_steps: Annotated[tuple[Whole, ...], AddedLater(old=EARLY_STEPS)] = EARLY_STEPS
    """Steps whose embeddings are kept for the projection figure. Step 0 is before any update."""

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
