"""The one rule by which values become categories, and the one by which they become group ids."""

import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from unleak.errors import InputError
from unleak.reading.names import plain

# With three zeros, as in 1.000, the mark may part thousands.
WHOLE = re.compile(r"(-?(?:0|[1-9]\d*))(?:[.,](?:0{1,2}|0{4,}))?")
_NUMBER = re.compile(r"[-+]?(?:0|[1-9]\d*)(?:[.,]\d+)?(?:e[-+]?\d+)?")
GAP = re.compile(r"|nan|NaN|<NA>|NaT|#(?:DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!)")
"""What NumPy, pandas and spreadsheets write for want of a value."""


def as_categories(values: Any, missing: Collection[object] = ()) -> "pd.Series[str]":
    """Each of a series, a flat array or a list as text, in its commonest spelling.

    `F` and `f ` are one value, and so are `1` and `1.0`. `NA`, `null` and `007` stay as they are.
    A value is NA if it is empty, a gap such as `nan`, or in `missing`. A series keeps its index.
    """
    texts = _texts(values)
    counts = texts.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    absent = missing_keys(texts.name, missing)
    spellings: dict[str, str] = {}
    commonest = {
        text: spellings.setdefault(plain(text), text)
        for text in counts.index
        if not absent or _missing_key(text) not in absent
    }
    return texts.map(commonest).astype("str")


def as_groups(values: Any) -> tuple["pd.Series[str]", tuple[str, ...]]:
    """Ids as text, NA where there is none, and notes for the user. `aB` and `Ab` are two ids."""
    ids = _texts(values)
    distinct = ids.dropna().drop_duplicates()
    folded = distinct.str.casefold()
    alike = folded[folded.duplicated(keep=False)]
    if alike.empty:
        return ids, ()
    # A note may reach a report, so it names rows and no id.
    first, second = alike.index[alike == alike.iloc[0]][:2]
    return ids, (
        f"{len(alike):,} group ids differ from another in letter case alone, as in rows {first} "
        f"and {second}. They count as different groups. If they are the same, spell them alike.",
    )


def plain_columns(cells: pd.DataFrame) -> dict[str, "pd.Series[str]"]:
    """Give as exact texts the columns that could hold ids, which have no lists and no fractions."""
    columns = {}
    for name, column in cells.items():
        first = column.dropna().head(20)
        if (
            first.map(_text).astype(str).str.fullmatch(r"-?\d+[.,]\d*[1-9]\d*(e.\d+)?|\[.*").mean()
            < 0.5
        ):
            with suppress(InputError):
                columns[str(name)] = _texts(column)
    return columns


def intersection(each: pd.DataFrame) -> "pd.Series[str]":
    """Give each row's combination of several columns of categories.

    It is "" where one of them is.
    """
    joined = each.iloc[:, 0].str.cat(each.iloc[:, 1:], sep=" × ")
    return joined.where((each != "").all(axis=1), "")


def value_key(value: object) -> str:
    """The same for all spellings of one category."""
    return plain(_text(value))


def missing_keys(column: object, missing: Collection[object]) -> set[str | float]:
    """The words and numbers that mean an empty cell there. `age=-1` does so in `age` alone."""
    scoped = (str(value).partition("=") for value in missing)
    own = [value for name, sign, value in scoped if sign and plain(name) == plain(str(column))]
    return set(map(_missing_key, (*missing, *own)))


def is_filled(column: pd.Series) -> bool:
    return not all(GAP.fullmatch(str(cell).strip()) for cell in column.dropna())


def require_filled(column: pd.Series) -> None:
    if not is_filled(column):
        raise InputError(
            f'the column "{column.name}" is empty in every row, down to row {column.index[-1]}. '
            "Fill it in. If it has formulas, open the workbook and save it, to store their values."
        )


def _missing_key(value: object) -> str | float:
    key = value_key(value)
    return float(key.replace(",", ".")) if _NUMBER.fullmatch(key) else key


def _texts(values: Any) -> "pd.Series[str]":
    if not isinstance(values, pd.Series):
        # As objects, or one None would round all the long integers of a list.
        is_typed = hasattr(values, "dtype") and values.dtype.kind not in "SUT"
        values = pd.Series(values if is_typed else list(values), dtype=None if is_typed else object)
    try:
        codes, distinct = values.array.factorize()
    except (TypeError, NotImplementedError):
        name = "A column of categories" if values.name is None else f'"{values.name}"'
        raise InputError(f"{name} should have one plain value in each row.") from None
    texts = pd.array([None if GAP.fullmatch(t) else t for t in map(_text, distinct)], "str")
    return pd.Series(texts.take(codes, allow_fill=True), values.index, name=values.name)


def _text(value: object) -> str:
    if isinstance(value, float | np.floating) and value.is_integer():
        return str(int(value))
    encoded = value if isinstance(value, bytes) else str(value).encode(errors="replace")
    text = unicodedata.normalize("NFC", encoded.decode(errors="backslashreplace"))
    text = text.strip().removesuffix(" 00:00:00")
    return whole[1] if (whole := WHOLE.fullmatch(text)) else text
