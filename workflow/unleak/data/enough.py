"""Whether the rows are enough to audit. Every command asks here, so all say the same."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from unleak.errors import InputError
from unleak.reading.people import agreement
from unleak.settings.regularizers import MOST_CODES
from unleak.store.audit_records import LEAST_TEST_GROUPS

NEEDED_SPLITS = ("train", "validation", "test")
LEAST_ROWS, LEAST_IN_A_SPLIT = 100, 2
LEAST_IN_A_CELL = 10
"""The fewest fitting, validation and test rows that an attribute value needs in a label."""
FOLLOWS_GROUP = 0.1
"""From this `group_agreement`, a group's rows are one piece of evidence on its attribute."""
POWER_MARGIN = 2.8 / 1.96
"""A clean embedding is cleared four times in five if the tolerance is so many times the margin."""
_RUNGS, _STEP, _FEWEST_WITHOUT_LABEL = 3, 4, 16
_ROWS_IN_A_CODE = 30
"""For each attribute value, on average."""
_LISTED = 10


def by_split(
    table: pd.DataFrame, column: str, splits: Sequence[str] = NEEDED_SPLITS
) -> pd.DataFrame:
    """Count the rows, as (values, splits). A categorical column keeps values that no row has."""
    counts = table.groupby([column, "split"], observed=False).size().unstack(fill_value=0)
    return counts.reindex(columns=list(splits), fill_value=0)


def require_rows(table: pd.DataFrame) -> None:
    if len(table) < LEAST_ROWS:
        raise InputError(
            f"Too few rows to split and audit: {len(table)} can be used, and it takes at least "
            f"{LEAST_ROWS}. A verdict usually takes thousands."
        )


def require_enough(
    table: pd.DataFrame,
    column: str = "attribute",
    splits: Sequence[str] = NEEDED_SPLITS,
    way_out: str = "Add rows, or merge that value with another.",
) -> None:
    """Refuse a table unless each split has each of two or more values. It may have `group`."""
    counts, role = by_split(table, column, splits), column.partition(".")[0]
    if len(counts) == 1:
        raise InputError(f'The {role} has a single value, "{counts.index[0]}", and needs two.')
    for split in splits:
        if (fewest := counts[split].min()) < LEAST_IN_A_SPLIT:
            value = counts[split].idxmin()
            own = table[table[column] == value]
            groups = own["group"].nunique() if "group" in own else 0
            raise InputError(
                f"Too few {'groups or rows' if groups else 'rows'} to split: the {split} split has "
                f'{fewest} of the {len(own):,} rows with the {role} "{value}", and needs '
                f"{LEAST_IN_A_SPLIT}. "
                + (f"They lie in {groups:,} groups, and a group stays whole. " if groups else "")
                + way_out
            )


def small_cells(table: pd.DataFrame, column: str = "attribute") -> Iterator[str]:
    """A note that names the label × attribute cells in which no leak can be looked for."""
    parts = table["split"].replace("aux", "train")
    counts = pd.crosstab([table["label"], table[column]], parts, dropna=False)
    is_small = counts.reindex(columns=NEEDED_SPLITS, fill_value=0).min(axis=1) < LEAST_IN_A_CELL
    small = counts.sum(axis=1)[is_small].sort_values(ascending=False, kind="stable")
    if len(small):
        small.index = pd.Index([f'{label}" × "{value}' for label, value in small.index])
        yield (
            "These label × attribute cells have too few rows to test for a leak within the label: "
            f"{listed(small)}. A cell needs {LEAST_IN_A_CELL} training, validation and test rows "
            "each. Add rows, or merge labels or attribute values."
        )


def margin_at_chance(rows: ArrayLike) -> float:
    """Half the 95% interval of a random guess's balanced accuracy, on so many rows a value."""
    chance = 1 / np.size(rows)
    return float(1.96 * chance * np.sqrt(chance * (1 - chance) * np.sum(np.divide(1, rows))))


def group_agreement(group: pd.Series, attribute: pd.Series) -> float:
    """A number from 0, if a row's group says nothing of its attribute, to 1, if it settles it."""
    each = agreement(group, attribute)
    return float(np.average(each["beyond_chance"], weights=each["rows"])) if len(each) else 0


def shortfall(table: pd.DataFrame, column: str, tolerance: float, linked: bool = False) -> float:
    """How many times its rows a table needs, for an embedding with no leak to be cleared.

    Unless they are `linked`, a group's rows are taken to be independent, so it may need more.
    """
    test = table[table["split"] == "test"]
    cells = pd.crosstab(test["label"], test[column])
    if cells.shape[1] < 2:
        return np.inf
    tested = [row[row >= LEAST_IN_A_CELL] for row in cells.to_numpy()]
    compared = [cells.sum().to_numpy(), *(row for row in tested if len(row) > 1)]
    if cells.shape[1] > 2:
        compared += [np.array([rows, len(test) - rows]) for rows in cells.sum()]
    if linked and group_agreement(table["group"], table[column]) > FOLLOWS_GROUP:
        sizes = test.groupby([column, "group"]).size()
        compared.append(
            (sizes.groupby(column).sum() ** 2 / (sizes**2).groupby(column).sum()).to_numpy()
        )
    growth = (POWER_MARGIN * max(map(margin_at_chance, compared)) / max(tolerance, 1e-3)) ** 2
    groups = test.groupby(column)["group"].nunique().min() if "group" in test else np.inf
    return float(max(growth, LEAST_TEST_GROUPS / groups))


def codes_to_try(labels: int, values: int, training_rows: int, other_rows: int) -> list[int]:
    """The numbers of balanced codes on a ladder, from the richest rung to the poorest.

    Too few training rows cannot balance a code, and too few others cannot show its leak. Each
    rung must be cleared on the way up, so there are few: the poorest, and the richest that fit.
    """
    most = min(MOST_CODES, min(training_rows, other_rows) // (_ROWS_IN_A_CODE * values))
    poorest = labels if labels > 1 else min(max(2, most), _FEWEST_WITHOUT_LABEL)
    richer = (poorest * _STEP**power for power in range(5, 0, -1))
    return [*[count for count in richer if count <= most][: _RUNGS - 1], poorest]


def roughly(count: float) -> int:
    """Round a count up to two digits."""
    step = 10 ** max(0, len(str(int(count))) - 2)
    return int(np.ceil(count / step) * step)


def listed(rows: "pd.Series[int]") -> str:
    """The first few names, each with its number of rows."""
    first = ", ".join(
        f'"{name}" ({count:,} row{"s" if count != 1 else ""})'
        for name, count in rows.head(_LISTED).items()
    )
    return first + (f" and {len(rows) - _LISTED:,} more" if len(rows) > _LISTED else "")
