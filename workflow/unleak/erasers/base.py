"""What every eraser is, and what it is fitted from."""

from bisect import bisect_left
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from unleak.erasers.guide import FittingRows, GuidedRows
from unleak.store.embeddings import Matrix


class FittedEraser(Protocol):
    """A dataclass of tensors, which are stored under their names."""

    def erase(self, vectors: NDArray[np.floating]) -> Matrix:
        """Give float32 vectors of the same width, without being told their attribute."""

    @classmethod
    def candidates(cls, material: "Material") -> Iterator["Candidate"]:
        """Name the erasers of this kind that are worth measuring, the richest first."""


@dataclass(frozen=True)
class Candidate:
    """An eraser that is worth measuring."""

    rank: int
    """The number of directions or of codes that it keeps at most."""
    fit: Callable[[], FittedEraser]
    """The function that fits it. A dozen wide matrices would take gigabytes, so none is kept."""
    weight: float | None = None


@dataclass(frozen=True, eq=False)
class Material:
    """The training rows of an eraser, and what is asked of it."""

    rows: FittingRows
    unit_length: bool
    other_rows: int
    """The number of rows with an attribute that are left for the audit."""
    seed: int
    keeps_enough: Callable[[FittedEraser], bool] | None
    """The test of an eraser's neighbours, if the user has asked for some."""

    @cached_property
    def guided(self) -> GuidedRows:
        return GuidedRows.of(self.rows, self.seed)


def lowest(ranks: range, is_enough: Callable[[int], bool]) -> range:
    """The first rank that is enough, or none."""
    return ranks[bisect_left(ranks, True, key=is_enough) :][:1]
