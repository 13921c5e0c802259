"""How each test group moves a model's score, to compare two models on the same rows."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unleak.store.parquet import read_frame, write_frame

REFITS = 4
"""The refits, and so the degrees of freedom, behind the variance that a probe adds."""


@dataclass(frozen=True)
class Influence:
    shifts: NDArray[np.float64]
    """How far the score falls without each group, or without each row where rows are independent.

    A score is linear in its rows' hits, so the shifts of a difference are the differences of these.
    """
    freedom: int
    """The degrees of freedom of its error."""
    of_probe: float = 0
    """The variance that fitting and choosing its probe add, where that was measured."""

    @property
    def variance(self) -> float:
        """The variance of the score, by the jackknife."""
        return float((len(self.shifts) - 1) * self.shifts.var())

    def write(self, path: Path) -> None:
        table = pd.DataFrame({"shift": self.shifts, "freedom": self.freedom})
        write_frame(path, table.assign(of_probe=self.of_probe) if self.of_probe else table)

    @classmethod
    def read(cls, path: Path) -> Self:
        table = read_frame(path)
        first = table.iloc[0]
        return cls(table["shift"].to_numpy(), int(first["freedom"]), first.get("of_probe", 0))


def influence_file(probes: Path, attribute: int | None) -> Path:
    """The file of influences on the leakage of a task's attribute at that place, or else on
    accuracy."""
    name = "accuracy" if attribute is None else f"leakage-{attribute}"
    return probes / f"influence-{name}.parquet"


def label_influence_file(of_leakage: Path, place: int) -> Path:
    """The file of influences on the score of an audit's further label at that place."""
    return of_leakage.with_stem(f"{of_leakage.stem}-label-{place}")
