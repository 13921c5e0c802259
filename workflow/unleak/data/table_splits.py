"""Splitting a user's table: copies of a text stay together, and rare values are set aside."""

from dataclasses import replace

import pandas as pd

from unleak.data.dataset import Rows
from unleak.data.splits import assign_splits
from unleak.data.table import attribute_columns
from unleak.errors import InputError
from unleak.settings.table_task import TableSettings
from unleak.settings.tasks import SPLITS, TaskSettings

_NEEDED = ["train", "validation", "test"]
_LEAST_ROWS, _LEAST_IN_A_SPLIT = 100, 2
_VALUES_NAMED = 10
_MANY_COPIES = 0.1


def split_table(rows: Rows, task: TableSettings) -> Rows:
    _require_rows(rows.table)
    copies = rows.copies()
    described = rows.table.drop(columns=rows.content)
    if task.split and not {"train", "test"} <= set(described["split"].unique()):
        raise InputError(f'The split column "{task.split}" needs both train and test rows.')
    if task.group or task.split:
        rows = replace(rows, table=rows.table.assign(split=assign_splits(described, task.splits)))
        # Joining all groups that share a "Thanks!" would leave one group. The held-out copies stay.
        rank = rows.table["split"].map({split: place for place, split in enumerate(SPLITS)})
        rows = rows.keep(
            rank == rank.groupby(copies).transform("max"), "a copy is in another split"
        )
    else:
        first = ~copies.duplicated()
        splits = assign_splits(described[first], task.splits).set_axis(pd.Index(copies[first]))
        rows = replace(rows, table=rows.table.assign(split=copies.map(splits)))
    if (repeated := copies[rows.table.index].duplicated().mean()) > _MANY_COPIES:
        rows = rows.noted(
            f"{repeated:.0%} of the rows repeat another. Copies stay in one split, but the "
            "intervals count each of them, and may be too narrow."
        )
    names = {column: name for name, column in attribute_columns(task).items()}
    for column in rows.attributes[::-1]:
        rows = _without_rare_values(
            rows, column, names.get(column, " × ".join(names.values())), task
        )
    return rows


def _without_rare_values(rows: Rows, column: str, name: str, task: TableSettings) -> Rows:
    table = rows.table
    counts = _by_split(table[table[column] != ""], column)
    totals = table[column].value_counts()[counts.index]
    is_rare = (counts.min(axis=1) < _LEAST_IN_A_SPLIT) | (totals < task.min_value_rows)
    rare = totals[is_rare].sort_values(ascending=False)
    listed = ", ".join(f'"{v}" ({count:,} rows)' for v, count in rare.head(_VALUES_NAMED).items())
    listed += f" and {len(rare) - _VALUES_NAMED:,} more" * (len(rare) > _VALUES_NAMED)
    if (~is_rare).sum() < 2:
        raise InputError(
            f"Too few {'groups or rows' if task.group else 'rows'} to split: two values of "
            f'"{name}" must each have {task.min_value_rows} rows, with some in every split'
            + (", which takes 4 groups or more." if task.group else ".")
            + f" These do not: {listed}." * bool(listed)
        )
    if rare.empty:
        return rows
    table = table.assign(**{column: table[column].mask(table[column].isin(rare.index), "")})
    return replace(rows, table=table).noted(
        f'These values of "{name}" have too few rows or groups, and are neither hidden nor '
        f"audited: {listed}. Their rows still train the classifier."
    )


def require_auditable(table: pd.DataFrame, whole: pd.DataFrame, task: TaskSettings) -> None:
    """Refuse now what the audit would refuse after training. A label may be rare."""
    for column in Rows(table).attributes:
        known = table[table[column] != ""]
        _require_rows(known)
        counts = _by_split(known, column)
        if len(counts) < 2 or counts.to_numpy().min() < _LEAST_IN_A_SPLIT:
            raise InputError("Too few rows of some attribute value are left. Raise max_rows.")
    if (labels := (_by_split(table, "label") > 0).sum()).min() < 2:
        raise InputError(
            f"Too few rows or groups to split: the {labels.idxmin()} rows would have under two "
            "classes of the label. Add rows of the rarer classes."
        )


def _require_rows(table: pd.DataFrame) -> None:
    if len(table) < _LEAST_ROWS:
        raise InputError(
            f"Too few rows to split and audit: {len(table)} can be used, and it takes at least "
            f"{_LEAST_ROWS}. A verdict usually takes thousands."
        )


def _by_split(table: pd.DataFrame, column: str) -> pd.DataFrame:
    counts = table.groupby([column, "split"]).size().unstack(fill_value=0)
    return counts.reindex(columns=_NEEDED, fill_value=0)
