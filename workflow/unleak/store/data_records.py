"""Records of downloads, prepared rows and tokens."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

from pydantic import Field, model_validator

from unleak.store.records import Part, Record

LEAST_PEOPLE = 5
"""No export holds a value, a word or a mean vector that fewer people have."""
READING = 5
"""Raise it when some users' tables come to be read, split or tokenized otherwise."""
WITHOUT_RARE_VALUES = 5
"""The first `reading` whose models hold no value that only a few people have."""


class SourceRecord(Record):
    """Where a download or a pretrained model came from."""

    origin: str
    version: str
    """A file's SHA-256, or a model's commit."""
    checksum: str | None = None
    """The checksum of a model's files in the store."""


class Cell(Part):
    split: str
    label: str
    attribute: str
    rows: int


def majority_of(cells: Iterable[Cell]) -> float:
    """The accuracy on test rows of always guessing their commonest label."""
    rows = Counter[str]()
    for cell in cells:
        rows[cell.label] += cell.rows if cell.split == "test" else 0
    return max(rows.values()) / rows.total()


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
    dimensions: tuple[str, ...] | None = None
    """The columns of a user's vectors, if they had names. None in a record of `reading` 1."""
    units: dict[str, str] | None = None
    """The units of the features that were written with one. None in a record of `reading` 4 or
    lower."""
    has_many_copies: bool = False
    """Whether many rows were taken for copies, which may as well be other people."""
    reading: int = 1
    """Which rules read the rows. pipeline/current.py checks a table that older ones read."""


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
    """The categories of a table's columns, in the order of the features."""
    channels: tuple[Scaling, ...] = ()
    """The scaling of the channels of an image."""
    order: tuple[str, ...] = ()
    """The order of `numbers` and `categories`, as a program that saves JSON again may move keys."""

    @property
    def has_indicators(self) -> bool:
        """Whether any category is known. A column whose values are all rare gives none."""
        return any(self.categories.values())

    @model_validator(mode="before")
    @classmethod
    def _put_in_order(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        mappings = {kind: dict(given.get(kind, {})) for kind in ("numbers", "categories")}
        order = given.get("order") or [name for mapping in mappings.values() for name in mapping]
        # Without `order`, the only sign that keys were moved is that the record's own were too.
        are_moved = list(given) != [name for name in cls.model_fields if name in given]
        if "order" not in given and are_moved and max(map(len, mappings.values())) > 1:
            raise ValueError("its keys were reordered, which lost the order of the features")
        places = {name: place for place, name in enumerate(order)}
        ordered = {
            kind: {name: mapping[name] for name in sorted(mapping, key=places.__getitem__)}
            for kind, mapping in mappings.items()
        }
        return given | ordered | {"order": order}


class TokensRecord(Record):
    data: DataRecord
    vocabulary_size: int = 0
    truncated_rows: int = 0
    features: FeaturesRecord | None = None
    """How the features were made. It is None for texts."""


class EncodedRecord(Record):
    parts: tuple[str, ...]
    """Files of vectors, in the order of the rows."""
    width: int
    keeps_window: bool = False
    """False where an earlier release ran the encoder without any sliding window that it has."""


class GuideRecord(Record):
    validation_scores: dict[str, float]
    """The guide's balanced accuracy, by the column of each attribute."""
