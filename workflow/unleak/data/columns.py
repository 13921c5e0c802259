"""How a user's cells become labels, attributes and groups. Every command reads them by these
rules."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from unleak.errors import InputError
from unleak.reading.categories import as_categories, as_groups
from unleak.reading.limits import MOST_CATEGORIES
from unleak.reading.names import plain
from unleak.reading.numbers import even_edges, holds_numbers, is_measurement, numbers, ranges
from unleak.reading.vectors import as_numbers
from unleak.settings.base import explained
from unleak.settings.table_task import checked_edges

_ID_SHARE, _ID_VALUES = 0.5, 20
RANGES = 4
"""The ranges of a numeric attribute. Each must be cleared alone, so more would take more rows."""


@dataclass(frozen=True)
class Described:
    """Some columns as categories, in which a missing value is NA."""

    attributes: dict[str, "pd.Series[str]"]
    """The attributes by their names."""
    roles: dict[str, "pd.Series[str]"]
    """Any of `label`, `group`, `split` and further labels."""
    numbers: dict[str, "pd.Series[float]"]
    """The exact numbers of each attribute that has some, unless the user said how to read it."""
    notes: list[str]


@dataclass(frozen=True)
class Rules:
    """How a user's values become categories, and what the user says of the rows."""

    missing: Collection[object] = ()
    edges: Mapping[str, Iterable[Any]] = field(default_factory=dict)
    categorical: Collection[str] = ()
    """The columns whose numbers are codes."""
    no_group: bool = False

    def describe(
        self, attributes: Mapping[str, pd.Series], roles: Mapping[str, pd.Series]
    ) -> Described:
        """Read the columns of the attributes, and those of the other roles."""
        if self.no_group and "group" in roles:
            raise InputError("--group and --no-group contradict each other. Give one.")
        with explained("edges"):
            edges = checked_edges(dict(self.edges), attributes)
        notes: list[str] = []
        of_roles = {role: self._role(role, cells, notes) for role, cells in roles.items()}
        read = {
            name: self._attribute(attributes[name], edges.get(name), notes) for name in attributes
        }
        named = {name: values for name, (values, _) in read.items()}
        exact = {name: found for name, (_, found) in read.items() if found is not None}
        return Described(named, of_roles, exact, notes)

    def holds_codes(self, cells: pd.Series) -> bool:
        return plain(str(cells.name)) in map(plain, self.categorical)

    def numbers(self, cells: pd.Series, notes: list[str]) -> tuple["pd.Series[float]", str]:
        """Read a column's numbers and their unit. A unit adds to `notes`."""
        values, unit = numbers(cells, list(map(str, self.missing)))
        if unit:
            how = "as fractions, so 5% is 0.05" if unit == "%" else f'without their unit, "{unit}"'
            notes.append(f'The numbers of "{cells.name}" are read {how}.')
        return values, unit

    def _attribute(
        self, cells: pd.Series, edges: Any, notes: list[str]
    ) -> tuple["pd.Series[str]", "pd.Series[float] | None"]:
        """Give its categories, which may be ranges, and any numbers behind them."""
        if edges:
            return ranges(self.numbers(cells, notes)[0], edges), None
        values = as_categories(cells, list(map(str, self.missing)))
        if self.holds_codes(cells) or values.nunique() < 3:
            return values, None
        if not is_measurement(values):
            few = as_numbers(values) if holds_numbers(values) else None
            return values, None if few is None else pd.Series(few, values.index)
        measured = self.numbers(cells, notes)[0]
        edges = even_edges(measured.dropna(), RANGES)
        may_be_codes = (measured.dropna() % 1 == 0).all()
        notes.append(
            f'"{cells.name}" holds numbers, and was cut into {len(edges) + 1} ranges. An audit '
            "also looks for a leak across and inside them."
            + (" If they are codes, add --categorical." if may_be_codes else "")
        )
        return ranges(measured, edges), measured

    def _role(self, role: str, cells: pd.Series, notes: list[str]) -> "pd.Series[str]":
        if role == "group":
            ids, remarks = as_groups(cells)
            notes += remarks
            return ids
        values = as_categories(cells, () if role == "split" else self.missing)
        # Where the labels are 1 and -1, `--missing -1` is meant for another column.
        if (
            role == "label"
            and values.nunique() < 2
            and (whole := as_categories(cells)).count() > values.count()
        ):
            notes.append("--missing does not apply to the label, which would have one class left.")
            return whole
        return values


def require_categories(values: pd.Series, role: str, name: str | None = None) -> None:
    """Refuse a label or an attribute that has too many values to be a category."""
    count, rows = values.nunique(), values.count()
    column = f'the {role} "{name}"' if name else f"the {role}"
    if count > _ID_VALUES and count > _ID_SHARE * rows:
        raise InputError(
            f"{column} has {count:,} different values in {rows:,} rows, like an id or a "
            "measurement. Name a column of classes, or an attribute that holds numbers."
        )
    if count > MOST_CATEGORIES:
        raise InputError(f"{column} has {count:,} classes, and the limit is {MOST_CATEGORIES:,}.")
