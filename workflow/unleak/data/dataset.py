"""What a built-in data set provides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd

from unleak.errors import InputError

IMAGE = "image"
"""The column of an image's bytes, channel by channel."""
FEATURE = "feature:"
"""Starts the name of each column that is a table's feature."""


@dataclass(frozen=True)
class Rows:
    """A table of `label`, `attribute` and content, and a count of what it has lost.

    The content is `text`, an image or features. The table may also have `group`, and `split` if
    the data set has official splits.
    """

    table: pd.DataFrame
    dropped: Mapping[str, int] = field(default_factory=dict)

    @property
    def content(self) -> list[str]:
        return [c for c in self.table.columns if c in ("text", IMAGE) or c.startswith(FEATURE)]

    def keep(self, wanted: "pd.Series[bool]", reason: str) -> Self:
        """Drop the other rows, and count them under `reason`."""
        lost = int((~wanted).sum())
        if not lost:
            return self
        return type(self)(self.table[wanted], {**self.dropped, reason: lost})


class Dataset(Protocol):
    def read(self, files: Mapping[str, Path], settings: Any) -> Rows:
        """Clean and label the rows of the source files."""


class PackagedDataset(Dataset, Protocol):
    """One whose sources have no address, as they come with a Python package."""

    def fetch(self, file: str, destination: Path) -> str:
        """Write one source file, and say where it came from."""


def unreadable(download: Path, cause: object) -> InputError:
    return InputError(
        f"{download} is not in the format of its data set: {str(cause).rstrip('.')}. Remove the "
        "folder that it lies in, and run again with a sound file in the mirror."
    )
