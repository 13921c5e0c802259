"""Settings of the task that a user's own table makes."""

from collections.abc import Collection
from itertools import pairwise
from typing import Annotated, Self

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, model_validator

from unleak.errors import InputError, unknown
from unleak.settings.base import AddedLater, Count, Fraction, LocalPath, Number
from unleak.settings.tasks import Content, Source, SplitSettings, TaskSettings, supplied

TABLE_FILE, VECTORS_FILE = "table", "embeddings"
LEAST_VALUE_ROWS = 20

Names = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]),
]
Edges = dict[str, tuple[Number, ...]]
_EDGES = TypeAdapter(Edges)


def _one_or_several(given: object) -> object:
    """A list of one is that name, so that both spellings find the same stored models."""
    if not isinstance(given, list | tuple):
        return given
    names = list(dict.fromkeys(map(str, given)))
    return names if len(names) > 1 else next(iter(names), None)


class TableSplitSettings(SplitSettings):
    aux: Fraction = 0.1


class TableSettings(TaskSettings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    path: LocalPath | None = Field(default=None, exclude=True)
    """Path of the table. Results follow its content, so moving it trains nothing again."""
    sheet: str | None = None
    """Name of a workbook's sheet. By default it is the one that has the label's column."""
    encoding: Annotated[str | None, AddedLater(old=None)] = None
    """The encoding of the table and of its vectors, where they are text. By default it is UTF-8."""
    text: Names = ()
    """Columns that the model reads as text. Several are joined, one to a line."""
    features: Names = ()
    """Columns that the model reads as numbers and categories, in place of `text`."""
    embeddings: LocalPath | None = Field(default=None, exclude=True)
    """File with a vector for each row of the table, read in place of `text`."""
    embedding: Annotated[str | None, AddedLater(old=None)] = None
    """The column of `embeddings` that has the vectors, if that file is a table."""
    id: Annotated[str | None, AddedLater(old=None)] = None
    """The column that pairs `embeddings` with the table's rows, or `VECTORS_COL=TABLE_COL`."""
    label: str
    """The column to predict."""
    attributes: Names = Field(min_length=1)
    """The columns to hide."""
    group: str | None = None
    """The column whose rows must stay in one split, such as a user's."""
    no_group: Annotated[bool, AddedLater(old=False)] = False
    """Your statement that each row is another person's, whatever its columns or its copies say."""
    split: str | None = None
    """A column that says train, validation or test, and may say aux."""
    other_label: Annotated[str | tuple[str, ...] | None, BeforeValidator(_one_or_several)] = None
    """Columns of harmless further labels, to see what else the embedding keeps."""
    missing: Names = ()
    """Values that mean an empty attribute, feature or label. `age=-1` applies to one column."""
    edges: Edges = Field(default={})
    """Where to cut a numeric attribute, if only those ranges matter. An edge belongs to the range
    above it. By default the ranges are its quarters, and the audit also looks inside them."""
    categorical: Names = ()
    """Features or attributes whose numbers are codes, and so are read as categories."""
    min_value_rows: Count = LEAST_VALUE_ROWS
    """An attribute value with fewer rows is neither hidden nor audited."""
    splits: TableSplitSettings = TableSplitSettings()
    balance: bool = False

    @property
    def content(self) -> Content:  # type: ignore[override]
        return "text" if self.text else "table"

    @property
    def attribute_names(self) -> tuple[str, ...]:
        return self.attributes

    @property
    def sources(self) -> tuple[Source, ...]:
        if self.path is None:
            raise InputError(f'The task "{self.name}" needs the path of its table.')
        files = {TABLE_FILE: self.path, VECTORS_FILE: self.embeddings}
        return tuple(supplied(self.kind, name, path) for name, path in files.items() if path)

    @model_validator(mode="after")
    def _check(self) -> Self:
        # A job's spec has no paths.
        if self.path and sum(map(bool, (self.text, self.features, self.embeddings))) != 1:
            raise ValueError("give exactly one of text, features and embeddings.")
        if self.path and self.id is not None and not self.embeddings:
            raise ValueError("id pairs a file of embeddings with the table, and there is none.")
        if self.path and self.embedding is not None and not self.embeddings:
            raise ValueError("embedding names a column in a file of embeddings, and there is none.")
        if self.group and self.no_group:
            raise ValueError("group and no_group contradict each other. Give one.")
        checked_edges(self.edges, self.attributes)
        return self


def checked_edges(given: object, attributes: Collection[str]) -> Edges:
    found = _EDGES.validate_python(given)
    for name, edges in found.items():
        if name not in attributes:
            raise InputError(f"edges: {unknown('attribute', name, attributes)}")
        if not edges or any(low >= high for low, high in pairwise(edges)):
            raise InputError(f'the edges of "{name}" should rise, as in 30, 50.')
    return found
