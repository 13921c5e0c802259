"""What a built-in data set provides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

import pandas as pd


@dataclass(frozen=True)
class Rows:
    """A table of `text`, `label`, `attribute` and `group`, and a count of what it has lost."""

    table: pd.DataFrame
    dropped: Mapping[str, int] = field(default_factory=dict)

    def keep(self, wanted: "pd.Series[bool]", reason: str) -> Self:
        """Drop the other rows, and count them under `reason`."""
        lost = int((~wanted).sum())
        if not lost:
            return self
        return type(self)(self.table[wanted], {**self.dropped, reason: lost})


class Dataset(Protocol):
    def fetch(self, file: str, destination: Path) -> str:
        """Write one source file, and say where it came from."""

    def read(self, files: Mapping[str, Path], settings: Any) -> Rows:
        """Clean and label the rows of the source files."""
