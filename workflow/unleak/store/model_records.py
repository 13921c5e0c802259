"""Records of a model: trained, or still in training."""

from typing import Literal

from unleak.store.audit_records import Kept
from unleak.store.data_records import TokensRecord
from unleak.store.records import Part, Record

Status = Literal["ok", "collapsed", "diverged"]

SELECTED = "selected"


class Snapshot(Part):
    name: str
    """`selected`, or `step-<step>` for an evenly spaced or an early one."""
    step: int
    file: str
    """The file of its embeddings, relative to the model's folder."""
    regularizer_value: float | None
    """Mean over validation batches of the training size."""


class Outcome(Part):
    status: Status
    step: int
    """The selected step, or the one at which training diverged."""
    accuracy: float | None = None
    validation_accuracy: float | None = None
    weights_sha256: str | None = None
    """The checksum of the file whose weights made the selected snapshot."""
    snapshots: tuple[Snapshot, ...] = ()
    early: tuple[Snapshot, ...] = ()
    """Validation rows at the first steps. They are drawn, never probed or selected."""


class ModelRecord(Record, Kept):
    outcome: Outcome
    skipped_penalties: int
    partial_penalties: int
    inner_split: str | None
    """The split on which a learned regulariser trained."""
    parameters: int
    width: int | None = None
    """The width of the embedding."""
    keeps_window: bool = False
    """False where an earlier release ran its encoder without any sliding window that it has."""
    step_seconds: float
    device: str
    versions: dict[str, str]
    tokens: TokensRecord


class Progress(Record):
    step: int
    steps: int


class CheckpointRecord(Record):
    step: int
    files: dict[str, str]
    """The SHA-256 of all that resuming relies on, by path from the model's folder."""
