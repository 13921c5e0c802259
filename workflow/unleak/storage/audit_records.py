"""What an audit found."""

from unleak.storage.records import Part, Record

PAPER_PROBE = "paper"
WHITENED_PROBE = "whitened_mlp"


class ProbeScore(Part):
    probe: str
    fitted_on: str
    validation_accuracy: float
    validation_balanced_accuracy: float
    accuracy: float
    balanced_accuracy: float
    dropped_directions: int


class SnapshotScores(Record):
    snapshot: str
    scores: tuple[ProbeScore, ...]


class ProbeRecord(Record):
    snapshots: tuple[SnapshotScores, ...]
