"""A table's column of numbers, as people write them: with units, and marks between thousands."""

from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import NoReturn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from unleak.errors import InputError
from unleak.reading.categories import GAP, missing_keys
from unleak.reading.vectors import as_numbers

FEW_VALUES = 20
"""Up to so many, values such as `1st` or `007` are categories."""
_FEW_CODES = 10
_MOSTLY = 0.9

_PLAIN = r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:[eE][-+]?\d{1,2})?"
_SPACES = " \u00a0\u202f"
_WRITTEN = (
    rf"^(?P<sign>[-+−]?)(?P<before>[A-Z]{{0,3}}[$£¥₠-₿]|[A-Z]{{3}}[{_SPACES}])?[{_SPACES}]?"
    rf"(?P<digits>-?\d(?:[\d.,'’{_SPACES}]*\d)?)[{_SPACES}]?(?P<after>[^\d.,]{{1,12}}[.23]?)?$"
)
_GROUPED = r"[-+]?[1-9]\d{{0,2}}(?:{}\d{{3}})*"
_WAYS_OUT = "Mend it, or name it with --missing. If the column holds codes, use --categorical."


def holds_numbers(column: pd.Series, missing: Collection[str] = ()) -> bool:
    """Whether a column holds numbers.

    A few stray words do not make it a category, but codes of one length, such as 007, do.
    """
    texts = _filled(column, missing)
    distinct = texts.drop_duplicates()
    has_many = len(distinct) > FEW_VALUES
    if distinct.empty or (_padded(distinct).any() and (not has_many or _are_codes(distinct))):
        return False
    is_number = texts.str.fullmatch(_PLAIN)
    if has_many and not is_number.all():
        is_number |= texts.str.match(_WRITTEN)
    return bool(max(is_number.mean(), is_number[distinct.index].mean()) >= _MOSTLY)


def is_measurement(values: "pd.Series[str]") -> bool:
    """Whether an attribute's categories are numbers, and too many to audit each alone.

    Of an age, each year would be too rare for a leak to show in it. A few codes count from 0 or 1.
    """
    if values.nunique() > FEW_VALUES:
        return holds_numbers(values)
    few = as_numbers(values.dropna()) if values.nunique() > _FEW_CODES else None
    return few is not None and holds_numbers(values) and few.min() not in (0, 1)


def numbers(column: pd.Series, missing: Collection[str] = ()) -> tuple["pd.Series[float]", str]:
    """NaN where a cell is empty or one of `missing`, and the unit of all others. 5% is 0.05."""
    cells = texts = _filled(column.reset_index(drop=True), missing)
    unit = ""

    def refuse(wrong: "pd.Series[bool]", cause: str) -> NoReturn:
        place = int(wrong.index[int(wrong.argmax())])
        raise InputError(
            f'"{column.name}" has "{cells[place]}" in row {column.index[place]}, {cause}'
        )

    if as_numbers(texts) is None:
        parts = texts.str.extract(_WRITTEN)
        units = (parts["before"].fillna("") + parts["after"].fillna("")).str.strip()
        unit = units.mode()[0]
        if (other := (units != unit) & parts["digits"].notna()).any():
            has = f'the unit "{unit}"' if unit else "no unit"
            refuse(other, f"where most rows have {has}. {_WAYS_OUT}")
        texts = _ungrouped((parts["sign"].replace("−", "-") + parts["digits"]).fillna(texts))
    if (doubtful := _may_be_thousands(texts)).any():
        refuse(doubtful, "where the mark could part thousands or decimals. Save it without one.")
    parsed = as_numbers(texts)
    if parsed is None or not np.isfinite(parsed).all():
        odd = ~texts.str.fullmatch(_PLAIN)
        refuse(odd if odd.any() else texts.str.contains(","), f"which is no number. {_WAYS_OUT}")
    found = pd.Series(parsed, texts.index, name=column.name)
    absent = [key for key in missing_keys(column.name, missing) if isinstance(key, float)]
    found = found.mask(found.isin(absent)) / (100 if unit == "%" else 1)
    return found.reindex(range(len(column))).set_axis(column.index), unit


def _filled(column: pd.Series, missing: Collection[str]) -> "pd.Series[str]":
    texts = column.astype(str).dropna().str.strip()
    is_absent = texts.str.fullmatch(GAP.pattern)
    if keys := missing_keys(column.name, missing):
        words = [key if isinstance(key, str) else f"{key:.15g}" for key in keys]
        is_absent |= texts.str.casefold().isin(words)
    return texts[~is_absent]


def _padded(texts: "pd.Series[str]") -> "pd.Series[bool]":
    return texts.str.fullmatch(r"0\d+")


def _are_codes(texts: "pd.Series[str]") -> bool:
    return bool(texts.str.len().value_counts(normalize=True).max() >= _MOSTLY)


def _ungrouped(texts: "pd.Series[str]") -> "pd.Series[str]":
    """Without a mark between thousands, if all cells agree on it and some prove that it is one."""
    # A lone 2.500 would later be read as a fraction, so points need a comma in every cell.
    for mark, end in ((f"['’{_SPACES}]", r"([.,]\d+)?"), (",", r"(\.\d+)?"), (r"\.", r",\d+")):
        fits = texts.str.fullmatch(rf"(?:{_GROUPED.format(mark)}|[-+]?\d+){end}")
        if fits.all() and not texts.str.fullmatch(_PLAIN).all():
            return texts.str.replace(mark, "", regex=True)
    return texts


def _may_be_thousands(texts: "pd.Series[str]") -> "pd.Series[bool]":
    """1,250 always may. Beside 950, so may 2.500: no program prints decimals both ways."""
    commas = texts.str.contains(",")
    if texts[commas].str.fullmatch(_GROUPED.format(",")).all() and commas.any():
        return commas
    points = texts.str.contains(".", regex=False)
    is_mixed = not points.all() and texts.str.fullmatch(_GROUPED.format(r"\.") + "|0").all()
    return points & texts.str.endswith("0") & bool(is_mixed)


def even_edges(measured: ArrayLike, parts: int) -> list[float]:
    """Edges that cut numbers into at most so many ranges of about equal size.

    They are rounded, as an exact income could name its earner.
    """
    ordered = np.sort(np.asarray(measured, float))
    values, below = (each[1:] for each in np.unique(ordered, return_index=True))
    size, edges, last = len(ordered) / parts, [], 0
    for place in sorted({np.abs(below - size * n).argmin() for n in range(1, parts)}):
        rows = min(below[place] - last, len(ordered) - below[place])
        # Between two common values, a few rows would make a range of their own.
        if rows >= size / 10:
            rounded = (float(f"{values[place]:.{digits}g}") for digits in range(1, 18))
            last, slack = below[place], min(rows, size) / 10
            edges.append(next(e for e in rounded if abs(ordered.searchsorted(e) - last) <= slack))
    return edges or [float(values[np.abs(below - len(ordered) / 2).argmin()])]


def ranges(measured: "pd.Series[float]", edges: Sequence[float]) -> "pd.Series[str]":
    """An edge belongs to the range above it. A gap stays one."""
    ends = [np.format_float_positional(edge, trim="-") for edge in edges]
    between = (f"{low} to under {high}" for low, high in pairwise(ends))
    names = np.array([f"under {ends[0]}", *between, f"{ends[-1]} or over"])
    found = pd.Series(names[np.searchsorted(edges, measured, "right")], measured.index, "str")
    return found.where(measured.notna())
