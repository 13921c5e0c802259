"""Which columns of a table are the embedding."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from unleak.errors import InputError
from unleak.reading.names import find_column, plain, require_column
from unleak.reading.vectors import Numbers, as_numbers, from_columns, from_lists, printed_items

VECTOR_NAMES = ("embedding", "embeddings")
ASK = "Name the embedding with --embedding."

_NO_DIMENSION = re.compile(r"|row|index|unnamed: \d+|__index_level_\d+__|(.*[_ ])?id")
_NUMBERED = re.compile(r"(.*?)(\d+)\]?")
_BEFORE_NUMBER = "_.[ -"
_ITEM = re.compile(r"[-+]?(\d*\.?\d*(e[-+]?\d+)?|nan|inf)|\.\.\.|…", re.IGNORECASE)


def find_embedding(
    cells: pd.DataFrame, named: str | None, ask: str = ASK
) -> tuple[list[str], bool]:
    """The embedding's columns, and whether they are merely all that hold numbers.

    That is the last resort, where there is no column of lists and there are no numbered ones.
    """
    columns = [column for column in cells.columns if not _NO_DIMENSION.fullmatch(plain(column))]
    if len(set(columns)) < len(columns):
        find_column(columns, max(columns, key=columns.count))
    families = defaultdict(list)
    for column in columns:
        if numbered := _NUMBERED.fullmatch(plain(column)):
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
    return chosen, not candidates


def embedding_in(cells: pd.DataFrame, columns: list[str]) -> Numbers:
    if len(columns) == 1 and not _holds_numbers(cells[columns[0]]):
        return from_lists(cells[columns[0]])
    return from_columns(cells[columns])


def dimension_names(vectors: pd.DataFrame) -> tuple[str, ...]:
    """None, if the columns are merely counted."""
    is_counted = vectors.columns.equals(pd.RangeIndex(vectors.shape[1]))
    return () if is_counted else tuple(map(str, vectors.columns))


def in_order(vectors: pd.DataFrame, trained: Sequence[str]) -> pd.DataFrame:
    """With its columns in the order of the `trained` ones: by name, or else by their numbers."""
    names, known = [plain(str(name)) for name in vectors.columns], list(map(plain, trained))
    if sorted(names) == sorted(known):
        places = {name: place for place, name in enumerate(names)}
        return vectors.iloc[:, [places[name] for name in known]]
    order, own = _by_number(names), _by_number(known)
    if order is None or own is None:
        if known and dimension_names(vectors):
            for name in trained:
                require_column(map(str, vectors.columns), name)
        return vectors
    return vectors.iloc[:, order[own.argsort()] if len(own) == len(order) else order]


def _by_number(names: list[str]) -> np.ndarray | None:
    found = [numbered for name in names if (numbered := _NUMBERED.fullmatch(name))]
    if len(found) < len(names) or len({numbered[1] for numbered in found}) > 1:
        return None
    return np.argsort([int(numbered[2]) for numbered in found])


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
