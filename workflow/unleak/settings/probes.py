"""Settings of the audit."""

from typing import Annotated, Literal

from unleak.settings.base import AddedLater, Count, Fraction, Positive, Seed, Settings


class ReplicationSettings(Settings):
    """Of the evaluation of Sarhan et al. (2020)."""

    predictor_layers: tuple[Count, ...] = ()
    """Of the new predictor of the label. With none it is a logistic regression."""
    scored_on: Literal["test", "held-out"] = "test"
    """`held-out` is all rows but `train`."""


class ProbeSettings(Settings):
    """The first five shape the paper's probe alone."""

    width: Count | tuple[Count, ...] | None = None
    """Of the paper's probe's layers, or of each. By default 128, or the embedding's over 256."""
    layers: Count = 3
    """Of the paper's probe."""
    dropout: Fraction = 0.1
    """Of the paper's probe. Tables and images of the second paper have none."""
    learning_rate: Positive = 1e-3
    """Of the paper's probe."""
    batch_size: Count = 128
    """Of the paper's probe."""
    max_steps: Count = 20_000
    """Of any one probe."""
    patience: Count = 10
    """Stop after this many checks, three to an epoch, with no better validation loss or score."""
    seed: Seed = 0
    """Of every probe."""
    tolerance: Fraction = 0.05
    """How far over the floor, or over chance within a label, leakage counts as a leak."""
    replication: Annotated[ReplicationSettings | None, AddedLater(old=None)] = None
    """The second paper's evaluation. Its tasks set it."""
