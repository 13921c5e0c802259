"""What a built-in data set provides."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd

from unleak.errors import InputError
from unleak.store.embeddings import FURTHER_ATTRIBUTE

IMAGE = "image"
"""The column of an image's bytes, channel by channel."""
FEATURE = "feature:"
"""The start of the name of each column that is a table's feature."""
_ROWS_NAMED = 100


@dataclass(frozen=True)
class Rows:
    """A table of `label`, `attribute` and content, and a count of what it has lost.

    The content is `text`, an image or features. The table may also have `group`, and `split` if
    the data set has official splits. An attribute that is not known is "".
    """

    table: pd.DataFrame
    dropped: Mapping[str, int] = field(default_factory=dict)
    dropped_rows: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """The index of the first few dropped rows, by reason."""
    notes: tuple[str, ...] = ()
    """What a user should know of the rows. None holds a row's text or a group's id."""
    encoding: str | None = None
    """The encoding of a user's text file."""
    dimensions: tuple[str, ...] = ()
    """The columns of a user's vectors, if they came in a table."""
    units: Mapping[str, str] = field(default_factory=dict)
    """The unit of each feature whose numbers were written with one."""
    person_column: str | None = None
    """A user's column that looks like a person's id, though no group is named."""
    has_many_copies: bool = False
    """Whether many rows were taken for copies, which may as well be other people."""

    @property
    def content(self) -> list[str]:
        return [c for c in self.table.columns if c in ("text", IMAGE) or c.startswith(FEATURE)]

    def keep(self, wanted: "pd.Series[bool]", reason: str) -> Self:
        """Drop the other rows, and count them under `reason`."""
        lost = int((~wanted).sum())
        if not lost:
            return self
        first = tuple(self.table.index[~wanted][:_ROWS_NAMED].tolist())
        return replace(
            self,
            table=self.table[wanted],
            dropped={**self.dropped, reason: lost},
            dropped_rows={**self.dropped_rows, reason: first},
        )

    def noted(self, *notes: str) -> Self:
        return replace(self, notes=(*self.notes, *notes))

    @property
    def attributes(self) -> list[str]:
        """The columns to audit. With several attributes, `attribute` is their intersection."""
        return ["attribute", *(c for c in self.table.columns if c.startswith(FURTHER_ATTRIBUTE))]


class Dataset(Protocol):
    def read(self, files: Mapping[str, Path], settings: Any) -> Rows:
        """Clean and label the rows of the source files."""


class PackagedDataset(Dataset, Protocol):
    """A data set whose sources have no address, as they come with a Python package."""

    def fetch(self, file: str, destination: Path) -> str:
        """Write one source file, and say where it came from."""


def unreadable(download: Path, cause: object) -> InputError:
    return InputError(
        f"{download} is not in the format of its data set: {str(cause).rstrip('.')}. Remove the "
        "folder that it lies in, and run again with a sound file in the mirror."
    )
