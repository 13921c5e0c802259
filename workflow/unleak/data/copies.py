"""Whether rows that are alike are one row given again, or different people."""

from dataclasses import replace

import numpy as np
import pandas as pd

from unleak.data.dataset import Rows
from unleak.data.near_copies import Neighbourhood
from unleak.errors import InputError

_MANY_REPEATS, _FEW_ROWS = 0.1, 0.01
"""Both are shares of the rows."""
_MOST_COPIES = 10
"""More rows than this with one vector are taken for people who share a code."""
_MOST_DISPUTED = 0.1
"""The share of the repeated vectors whose rows may differ in their attribute by mistake."""
_MANY_CROWDS = 10
"""With fewer for some attribute value, sets of like rows are codes or topics, and no people."""


def equal_rows(content: pd.DataFrame) -> "pd.Series[int]":
    """Give one number to all rows of the same content. A text's case and spacing do not count."""
    if "text" in content:
        content = content.map(plain_text)
    elif content.shape[1] > 1:
        content = pd.util.hash_pandas_object(content, index=False).to_frame()
    return pd.Series(content.iloc[:, 0].factorize(use_na_sentinel=False)[0], content.index)


def plain_text(text: str) -> str:
    return " ".join(text.casefold().split())


def find_copies(
    rows: Rows, content: pd.DataFrame, kind: str, no_group: bool = False
) -> tuple[Rows, "pd.Series[int]"]:
    """Which rows are one "text" or "embedding" given again. Equal "features" never are.

    A group, or `no_group`, says who is who. What many people share must then cross splits, or a
    leak in it would go unseen.
    """
    equal, table = equal_rows(content), rows.table
    if kind == "features":
        return _as_people(rows, equal, kind, _repeats(table, equal) > _MANY_REPEATS)
    if no_group or "group" in table:
        if kind == "embedding":
            is_shared = _repeats(table, equal) > _FEW_ROWS
            return _as_people(rows, equal, kind, True) if is_shared else (rows, equal)
        noted, copies = _with_near_copies(rows, equal, content, may_refuse=False)
        is_shared = _repeats(table, copies) > _MANY_REPEATS
        return _as_people(rows, copies, kind, True) if is_shared else (noted, copies)

    may_refuse = "split" not in table
    if kind == "embedding" and (apart := _share_a_code(table, equal)).any():
        if may_refuse:
            _require_no_crowds(equal, table["attribute"])
        rows, alone = _as_people(rows, equal[apart], kind, True)
        equal = equal.mask(apart, alone)
    rows, copies = _with_near_copies(rows, equal, content, may_refuse)
    if (share := _repeats(table, copies)) > _MANY_REPEATS:
        note = f"{share:.0%} of the rows repeat the {kind} of another, and count as its copies."
        rows = replace(rows, has_many_copies=True).noted(note)
    return rows, copies


def _repeats(table: pd.DataFrame, equal: "pd.Series[int]") -> float:
    return float(_once_a_group(table, equal).duplicated().mean())


def _once_a_group(table: pd.DataFrame, equal: "pd.Series[int]") -> "pd.Series[int]":
    """Within a group, repeats do no harm."""
    pairs = pd.DataFrame({"equal": equal, "group": table.get("group", table.index)})
    return equal[~pairs.duplicated()]


def _as_people(
    rows: Rows, equal: "pd.Series[int]", kind: str, is_noted: bool
) -> tuple[Rows, "pd.Series[int]"]:
    """Each row gets a negative number of its own."""
    note = (
        f"{equal.duplicated().sum():,} rows have the same {kind} as an earlier row, and count as "
        "other people. If they are copies, a probe can know them again: remove them, or name each "
        "row's person as its group."
    )
    return rows.noted(note) if is_noted else rows, pd.Series(
        -1 - np.arange(len(equal)), equal.index
    )


def _with_near_copies(
    rows: Rows, copies: "pd.Series[int]", content: pd.DataFrame, may_refuse: bool
) -> tuple[Rows, "pd.Series[int]"]:
    """Across splits, a near-copy lets a probe know a row again, or misleads it about the row."""
    first = ~copies.duplicated() & (copies >= 0)
    near = Neighbourhood(content if first.all() else content[first], _MOST_COPIES)
    for crowds in near.crowds() if may_refuse else ():
        _require_no_crowds(crowds, rows.table["attribute"])
    own = pd.Series(near.copies(), copies.index[first])
    # Those of one group stay together as it is.
    count = _once_a_group(rows.table[first], own).duplicated().sum()
    if count <= _FEW_ROWS * len(copies):
        return rows, copies
    joined = copies.map(own.set_axis(pd.Index(copies[first]))).fillna(copies).astype(int)
    note = f"{count:,} rows are near-copies of another, and count as its copies."
    return rows.noted(note), joined


def _share_a_code(table: pd.DataFrame, equal: "pd.Series[int]") -> "pd.Series[bool]":
    """Kept in one split, a quantised code would be new to every probe, and its leak unseen.

    Codes show by their many rows, or by attributes that differ, as those of copies do not.
    """
    attributes = table["attribute"].replace("", None).groupby(equal)
    sizes = attributes.size()
    are_disputed = (attributes.nunique()[sizes > 1] > 1).mean() > _MOST_DISPUTED
    repeat_often = _repeats(table, equal) > _MANY_REPEATS
    shared = equal.map(sizes) > (1 if are_disputed and repeat_often else _MOST_COPIES)
    return shared & (shared.mean() > _FEW_ROWS)


def _require_no_crowds(alike: "pd.Series[int]", attribute: pd.Series) -> None:
    """Many large sets of like rows, each of one value, are people or a leak. We cannot tell."""
    sets = attribute[alike.index].replace("", None).groupby(alike)
    sizes, values = sets.size(), sets.nunique()
    is_crowd = sizes > _MOST_COPIES
    of_value = sets.first()[is_crowd & (values == 1)].value_counts()
    if (
        sizes[is_crowd].sum() > 2 * _FEW_ROWS * len(alike)
        and (values[is_crowd] > 1).mean() <= _MOST_DISPUTED
        and (of_value >= _MANY_CROWDS).sum() >= 2
    ):
        raise InputError(
            f"Many rows come in sets of about {sizes[is_crowd].median():.0f} that are the same or "
            "nearly so, each with one attribute value. If a set is one person's, name the person's "
            "column with --group, or keep one row of each. If they are different people, add "
            "--no-group."
        )
