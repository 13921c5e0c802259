"""Records of downloads, prepared rows and tokens."""

from pydantic import Field

from unleak.storage.records import Part, Record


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
    """Number of groups in each split. Empty if the data names none."""
    dropped: dict[str, int]
    """Number of rows left out, by reason."""
    notes: tuple[str, ...] = ()


class Scaling(Part):
    mean: float
    std: float


class FeaturesRecord(Part):
    """How a row becomes an encoder's input."""

    shape: tuple[int, ...]
    numbers: dict[str, Scaling] = Field(default_factory=dict)
    gaps: tuple[str, ...] = ()
    """The numbers that some training rows lack."""
    categories: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    """Of a table's columns, in the order of the features."""
    channels: tuple[Scaling, ...] = ()
    """Of an image."""


class TokensRecord(Record):
    data: DataRecord
    vocabulary_size: int = 0
    truncated_rows: int = 0
    features: FeaturesRecord | None = None
    """None for texts."""


class EncodedRecord(Record):
    parts: tuple[str, ...]
    """Files of vectors, in the order of the rows."""
    width: int
