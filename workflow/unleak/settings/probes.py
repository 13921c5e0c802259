"""Settings of the audit."""

from typing import Annotated, Literal

from unleak.errors import InputError
from unleak.settings.base import AddedLater, Count, Fraction, Positive, Seed, Settings


class ReplicationSettings(Settings):
    """Settings of the evaluation of Sarhan et al. (2020)."""

    predictor_layers: tuple[Count, ...] = ()
    """Hidden widths of the new predictor of the label. With none, it is a logistic regression."""
    scored_on: Literal["test", "held-out"] = "test"
    """The rows that are scored. `held-out` means all rows but `train`."""


class DiagnosisSettings(Settings):
    """Settings of the brief probe, which is that of Colombo et al. on a short budget.

    The defaults are those of later code by that paper's first author.
    """

    epochs: Count = 3
    """Passes of the brief probe over the training rows."""
    epsilon: Positive = 1e-3
    """Adam's ε in the brief probe. Gradients that are far smaller hardly move it."""


class ProbeSettings(Settings):
    """Settings of the audit. The first five shape the paper's probe alone."""

    width: Count | tuple[Count, ...] | None = None
    """Width of the hidden layers of the probe of Colombo et al., or a list of widths. By default it
    is 128, or the embedding's width up to 768 if that and its number of values are over 256."""
    layers: Count = 3
    """Number of hidden layers of the probe of Colombo et al."""
    dropout: Fraction = 0.1
    """Dropout rate of the probe of Colombo et al. The tasks of Sarhan et al. have none."""
    learning_rate: Positive = 1e-3
    """Learning rate of the probe of Colombo et al."""
    batch_size: Count = 128
    """Rows in a batch of the probe of Colombo et al."""
    max_steps: Count = 20_000
    """The most training steps that any one probe may take."""
    patience: Count = 10
    """A probe stops after this many checks, three to an epoch, with no better validation loss or
    score."""
    seed: Seed = 0
    """Seed of every probe's first weights and batches."""
    tolerance: Fraction = 0.05
    """How far over the floor, or over chance within a label, leakage must be to count as a leak."""
    linked: Annotated[bool, AddedLater(old=False)] = True
    """Whether the verdict and the budget cover a group's rows together. `false` is your statement
    that nobody who holds the embeddings can tell which rows share a group."""
    replication: Annotated[ReplicationSettings | None, AddedLater(old=None)] = None
    """Settings of [the evaluation of Sarhan et al.](#probesreplication), which their tasks set."""
    diagnosis: Annotated[DiagnosisSettings | None, AddedLater(old=None)] = None
    """[Settings](#probesdiagnosis) of further probes that say why a model seems to hide the
    attribute. `{}` takes their defaults. They bear on no verdict."""


def are_linked(linked: bool | None, unlinked: bool) -> bool | None:
    """What a program's two keywords say. None leaves it to the default."""
    if linked and unlinked:
        raise InputError("linked and unlinked contradict each other. Give one.")
    return False if unlinked else linked
