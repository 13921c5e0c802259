"""JSON records. A job writes its record last, so a folder that has one is complete."""

import json
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict

from unleak.storage.files import FORMAT_VERSION, require_known_format, require_stored, write_text

Status = Literal["ok", "collapsed", "diverged"]

SELECTED = "selected"
PAPER_PROBE = "paper"
WHITENED_PROBE = "whitened_mlp"


class Part(BaseModel):
    model_config = ConfigDict(frozen=True)


class Record(Part):
    format: int = FORMAT_VERSION

    def write(self, path: Path) -> None:
        write_text(path, self.model_dump_json(indent=2) + "\n")

    @classmethod
    def read(cls, path: Path) -> Self:
        require_stored(path)
        content = json.loads(path.read_text(encoding="utf-8"))
        require_known_format(path, content["format"])
        return cls.model_validate(content)


class SourceRecord(Record):
    """Where a download or a pretrained model came from."""

    origin: str
    version: str
    """A file's SHA-256, or a model's commit."""


class Cell(Part):
    split: str
    label: str
    attribute: str
    rows: int


class DataRecord(Record):
    fingerprint: str
    labels: tuple[str, ...]
    attribute_values: tuple[str, ...]
    cells: tuple[Cell, ...]
    groups: dict[str, int]
    """Number of groups in each split."""
    dropped: dict[str, int]
    """Number of rows left out, by reason."""


class TokensRecord(Record):
    data: DataRecord
    vocabulary_size: int
    truncated_rows: int


class Snapshot(Part):
    name: str
    """`selected`, or `step-<step>` for an evenly spaced one."""
    step: int
    file: str
    """Its embeddings, relative to the model's folder."""
    regularizer_value: float | None
    """Mean over validation batches of the training size."""


class Outcome(Part):
    status: Status
    step: int
    """The selected step, or the one at which training diverged."""
    accuracy: float | None = None
    validation_accuracy: float | None = None
    snapshots: tuple[Snapshot, ...] = ()


class ModelRecord(Record):
    outcome: Outcome
    skipped_penalties: int
    partial_penalties: int
    inner_split: str | None
    """The split on which a learned regulariser trained."""
    parameters: int
    step_seconds: float
    device: str
    versions: dict[str, str]
    tokens: TokensRecord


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


class Method(Part):
    name: str
    kind: str


class StudyRecord(Record):
    """What figures and the report need beside the tables."""

    name: str
    fingerprint: str
    max_accuracy_loss: float
    methods: tuple[Method, ...]
    data: dict[str, DataRecord]
    """By task."""
    versions: dict[str, tuple[str, ...]]
    """Of each package, all that the study's models were trained with."""

    @property
    def baselines(self) -> list[str]:
        """What the study calls cross-entropy alone."""
        return [method.name for method in self.methods if method.kind == "none"]
