"""Which columns of a table are the embedding."""

import re
from collections import defaultdict

import numpy as np
import pandas as pd

from unleak.errors import InputError
from unleak.reading.names import find_column, plain, require_column
from unleak.reading.vectors import Numbers, as_numbers, from_columns, from_lists

VECTOR_NAMES = ("embedding", "embeddings")
ASK = "Name the embedding with --embedding."

_NO_DIMENSION = re.compile(r"|row|index|unnamed: \d+|__index_level_\d+__|(.*[_ ])?id")
_BEFORE_NUMBER = "_.[ -"


def find_embedding(
    cells: pd.DataFrame, named: str | None, ask: str = ASK
) -> tuple[Numbers, list[str]]:
    """The embedding, and its columns: one of lists, numbered ones, or else all of numbers."""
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
        return from_lists(cells[chosen[0]]), chosen
    return from_columns(cells[chosen]), chosen


def _holds_lists(cells: pd.Series) -> bool:
    return any(
        isinstance(cell, list | np.ndarray) or re.fullmatch(r"\s*\[[-+.,\deE\s]+\]\s*", str(cell))
        for cell in cells.iloc[:5]
    )


def _holds_numbers(cells: pd.Series) -> bool:
    """By its first cells, so that a stray word further down is an error and no lost dimension."""
    parsed = (as_numbers(cells.iloc[[place]]) for place in range(min(5, len(cells))))
    return any(numbers is not None and np.isfinite(numbers).all() for numbers in parsed)
