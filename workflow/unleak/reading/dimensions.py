"""Which columns of a table are the embedding."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from unleak.errors import InputError
from unleak.reading.names import find_column, plain, require_column
from unleak.reading.vectors import Numbers, as_numbers, from_columns, from_lists, printed_items

VECTOR_NAMES = ("embedding", "embeddings")
ASK = "Name the embedding with --embedding."

_NO_DIMENSION = re.compile(r"|row|index|unnamed: \d+|__index_level_\d+__|(.*[_ ])?id")
_BEFORE_NUMBER = "_.[ -"
_ITEM = re.compile(r"[-+]?(\d*\.?\d*(e[-+]?\d+)?|nan|inf)|\.\.\.|…", re.IGNORECASE)


def find_embedding(
    cells: pd.DataFrame, named: str | None, ask: str = ASK
) -> tuple[Numbers, list[str], bool]:
    """The embedding; its columns; and whether they are merely all that hold numbers.

    That is the last resort, where there is no column of lists and there are no numbered ones.
    """
    columns = [column for column in cells.columns if not _NO_DIMENSION.fullmatch(plain(column))]
    if len(set(columns)) < len(columns):
        find_column(columns, max(columns, key=columns.count))
    families = defaultdict(list)
    for column in columns:
        if numbered := re.fullmatch(r"(.*?)\d+\]?", plain(column)):
            families[numbered[1].rstrip(_BEFORE_NUMBER)].append(column)
    if named is not None:
        family = families.get(plain(named).rstrip(_BEFORE_NUMBER))
        candidates = [family or [require_column(cells.columns, named)]]
    else:
        candidates = [[column] for column in columns if plain(column) in VECTOR_NAMES] or [
            *([column] for column in columns if _holds_lists(cells[column])),
            *(family for family in families.values() if len(family) > 1),
        ]
    if len(candidates) > 1:
        shown = " or ".join(f'"{c[0]}"' + " and so on" * (len(c) > 1) for c in candidates)
        raise InputError(f"the embedding could be {shown}. {ask}")
    chosen = candidates[0] if candidates else [c for c in columns if _holds_numbers(cells[c])]
    if not chosen:
        raise InputError(f"it has no column of lists, and no columns of numbers. {ask}")
    if len(chosen) == 1 and not _holds_numbers(cells[chosen[0]]):
        return from_lists(cells[chosen[0]]), chosen, False
    return from_columns(cells[chosen]), chosen, not candidates


def is_vector(text: str) -> bool:
    """Without brackets it takes three fractions, or a phone number or a place would be one."""
    items = printed_items(text)
    is_bracketed = "[" in text or (len(items) > 1 and text.rstrip().endswith((")", "}")))
    is_long = sum("." in item for item in items) >= 3
    return bool(items) and (is_bracketed or is_long) and all(map(_ITEM.fullmatch, items))


def _holds_lists(cells: pd.Series) -> bool:
    return any(isinstance(c, list | np.ndarray) or is_vector(str(c)) for c in cells.iloc[:5])


def _holds_numbers(cells: pd.Series) -> bool:
    """By its first cells, so that a stray word further down is an error and no lost dimension."""
    parsed = (as_numbers(cells.iloc[[place]]) for place in range(min(5, len(cells))))
    return any(numbers is not None and np.isfinite(numbers).all() for numbers in parsed)
