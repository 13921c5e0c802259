"""Records of downloads, prepared rows and tokens."""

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


class TokensRecord(Record):
    data: DataRecord
    vocabulary_size: int
    truncated_rows: int
