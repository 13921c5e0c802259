"""Which columns of a table are the embedding."""

import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from unleak.errors import InputError
from unleak.reading.categories import GAP
from unleak.reading.encoded import float32_rows, is_spark_vector
from unleak.reading.names import find_column, is_id_name, is_index_name, plain, require_column
from unleak.reading.vectors import (
    BIT_STRING,
    Numbers,
    as_numbers,
    from_columns,
    from_lists,
    printed_items,
    without_text_as_bytes,
)

VECTOR_NAMES = ("embedding", "embeddings")
ALL_NUMBERS = "*"
ASK = f"Name the embedding with --embedding, or take all numbers with --embedding '{ALL_NUMBERS}'."

_TELLING_NAME = re.compile(r"(.*[_. ])?(emb|embed|embeddings?|dim|dimension|vec|vectors?|features)")
_NUMBERED = re.compile(r"(.*?)(\d+)\]?")
_BEFORE_NUMBER = "_.[ -"
_ITEM = re.compile(r"[-+]?(\d*\.?\d*(e[-+]?\d+)?|nan|inf)|\.\.\.|…", re.IGNORECASE)
_LOOKED_AT, _LONGEST_WORD, _LONG_VECTOR = 20, 40, 32


def find_embedding(
    cells: pd.DataFrame, named: str | None, ask: str = ASK, ids: Collection[str] = ()
) -> tuple[list[str], tuple[str, ...]]:
    """The embedding's columns, and a note if they are merely all that hold numbers.

    A column that is named in `ids` is no dimension if it has a whole number of its own in each row.
    """
    columns = [c for c in cells.columns if not (is_id_name(c) or is_index_name(c))]
    if len(set(columns)) < len(columns):
        find_column(columns, max(columns, key=columns.count))
    families = defaultdict(list)
    for column in columns:
        if numbered := _NUMBERED.fullmatch(plain(column)):
            families[numbered[1].rstrip(_BEFORE_NUMBER)].append(column)
    if named not in (None, ALL_NUMBERS):
        family = families.get(plain(named).rstrip(_BEFORE_NUMBER))
        return family or [require_column(cells.columns, named)], ()
    if named is None and (called := [c for c in columns if plain(c) in VECTOR_NAMES]):
        _require_one([[column] for column in called], ask)
        return called, ()

    first = {column: _first_cells(cells[column]) for column in columns}
    lists = [column for column in columns if _holds_vectors(first[column])]
    numbers = [c for c in columns if c not in lists and _holds_numbers(first[c])]
    numbers = [c for c in numbers if not (find_column(ids, c) and _holds_ids(cells[c]))]
    taken = {*lists, *numbers}
    rest = {c: first[c] for c in columns if c not in taken}
    candidates = [[column] for column in lists] + [
        family
        for start, family in families.items()
        if len(family) > 1 and set(family) & set(numbers) and _is_one_vector(start, family)
    ]
    if named is None and candidates:
        _require_one(candidates, ask)
        _require_no_rival(candidates[0], first, numbers, rest, ask)
        return candidates[0], ()
    if not numbers:
        raise InputError(f"it has no column of lists, and no columns of numbers. {ask}")
    if named is None:
        _require_no_other_reading({column: first[column] for column in numbers}, rest, ask)
    listed = ", ".join(f'"{column}"' for column in numbers)
    return numbers, (f"Every other column of numbers was audited as the embedding: {listed}.",)


def _require_one(candidates: list[list[str]], ask: str) -> None:
    if len(candidates) > 1:
        raise InputError(f"the embedding could be {' or '.join(map(_shown, candidates))}. {ask}")


def _shown(columns: list[str]) -> str:
    return f'"{columns[0]}" and so on' if len(columns) > 1 else f'"{columns[0]}"'


def _is_one_vector(start: str, family: list[str]) -> bool:
    """`Q25` and `Q75` are two measurements. Dimensions are counted, or are called dimensions."""
    places = sorted(int(_NUMBERED.findall(plain(column))[0][1]) for column in family)
    is_counted = places[0] <= 1 and places == list(range(places[0], places[0] + len(places)))
    return is_counted or bool(_TELLING_NAME.fullmatch(start))


def _require_no_rival(
    chosen: list[str],
    first: dict[str, pd.Series],
    numbers: list[str],
    rest: dict[str, pd.Series],
    ask: str,
) -> None:
    """Unless its name tells, a few numbered columns or a short list push out no other numbers."""
    if _TELLING_NAME.fullmatch(plain(chosen[0]).rstrip("0123456789]").rstrip(_BEFORE_NUMBER)):
        return
    others = [column for column in numbers if column not in set(chosen)]
    alike = [c for c in others if _are_whole(first[chosen[0]]) or not _are_whole(first[c])]
    if len(chosen) > 1:
        is_long = len(chosen) >= max(_LONG_VECTOR, 4 * len(others))
        is_rivalled = not is_long and (bool(alike) or len(chosen) <= len(others))
    else:
        is_rivalled = len(others) > 1 and from_lists(first[chosen[0]]).shape[1] <= len(others)
    if is_rivalled:
        raise InputError(
            f"the embedding could be {_shown(chosen)}, or could take in other numbers, such as "
            f'"{(alike or others)[0]}". {ask}'
        )
    if len(chosen) > 1:
        _require_readable(rest, ask)


def _require_no_other_reading(
    numbers: dict[str, pd.Series], rest: dict[str, pd.Series], ask: str
) -> None:
    """An age or a count of tokens leaks nothing, and must not pass in the embedding's place."""
    _require_readable(rest, ask)
    is_alone, are_whole = len(numbers) == 1, all(map(_are_whole, numbers.values()))
    if (is_alone and are_whole) or (rest and (is_alone or are_whole)):
        unread = f', and "{next(iter(rest))}" cannot be read as vectors' if rest else ""
        raise InputError(
            f"its only numbers are in {_shown(list(numbers))}, which may be no embedding{unread}. "
            f"{ask}"
        )


def _require_readable(rest: dict[str, pd.Series], ask: str) -> None:
    for column, cells in rest.items():
        if _TELLING_NAME.fullmatch(plain(column)) or any(map(_is_opaque, cells)):
            raise InputError(
                f'"{column}" may be the embedding, in a form that cannot be read. If it is, save '
                f"it as lists of numbers or as .npy. If not, leave it out with --ignore. {ask}"
            )


def _is_opaque(cell: object) -> bool:
    """Whether it is nested, binary, or a text of many numbers or of one endless word."""
    if not isinstance(cell, str):
        return isinstance(cell, bytes | dict | list | np.ndarray)
    is_endless = len(cell) > _LONGEST_WORD and cell.isascii() and not re.search(r"\s|://", cell)
    fractions = re.findall(r"\d\.\d+", cell)
    return is_endless or (len(fractions) > 2 and len("".join(fractions)) > len(cell) / 4)


def embedding_in(cells: pd.DataFrame, columns: list[str]) -> Numbers:
    if len(columns) == 1:
        first = _first_cells(cells[columns[0]])
        if _holds_vectors(first) or not _holds_numbers(first):
            return from_lists(cells[columns[0]])
    return from_columns(cells[columns])


def dimension_names(vectors: pd.DataFrame) -> tuple[str, ...]:
    """The columns' names. There are none if the columns are merely counted."""
    is_counted = vectors.columns.equals(pd.RangeIndex(vectors.shape[1]))
    return () if is_counted else tuple(map(str, vectors.columns))


def in_order(vectors: pd.DataFrame, trained: Sequence[str]) -> pd.DataFrame:
    """Put the columns in the order of the `trained` ones: by name, or else by their numbers.

    Columns without names, such as those of an array, are in that order already.
    """
    if not dimension_names(vectors):
        return vectors
    names, known = [plain(str(name)) for name in vectors.columns], list(map(plain, trained))
    if sorted(names) == sorted(known):
        places = {name: place for place, name in enumerate(names)}
        return vectors.iloc[:, [places[name] for name in known]]
    order, own = _by_number(names), _by_number(known)
    if order is None or own is None:
        for name in trained:
            require_column(map(str, vectors.columns), name)
        return vectors
    if names[0].isdigit() and (np.diff(own) < 0).any():
        raise InputError(
            f"The columns are merely counted, and those of training were {', '.join(trained[:4])} "
            "and so on, which is not the order of their numbers. Give them those names."
        )
    return vectors.iloc[:, order[own.argsort()] if len(own) == len(order) else order]


def _by_number(names: list[str]) -> np.ndarray | None:
    found = [numbered for name in names if (numbered := _NUMBERED.fullmatch(name))]
    if len(found) < len(names) or len({numbered[1] for numbered in found}) > 1:
        return None
    return np.argsort([int(numbered[2]) for numbered in found])


def is_vector(text: str) -> bool:
    """Whether a cell is a vector.

    Without brackets it takes three fractions, unlike a phone number.
    """
    items = printed_items(text)
    is_bracketed = "[" in text or (len(items) > 1 and text.rstrip().endswith((")", "}")))
    is_long = sum("." in item for item in items) >= 3
    return bool(items) and (is_bracketed or is_long) and all(map(_ITEM.fullmatch, items))


def _first_cells(cells: pd.Series) -> pd.Series:
    """They decide a column's kind, so that a stray word further down is an error and no loss."""
    filled = (
        place
        for place, (cell, is_null) in enumerate(zip(cells, cells.isna(), strict=True))
        if not (is_null or (isinstance(cell, str) and GAP.fullmatch(cell.strip())))
    )
    return without_text_as_bytes(cells.iloc[list(islice(filled, _LOOKED_AT))])


def _holds_vectors(first: pd.Series) -> bool:
    def is_one(cell: object) -> bool:
        if isinstance(cell, str) and (is_vector(cell) or BIT_STRING.fullmatch(cell)):
            return True
        return isinstance(cell, list | np.ndarray) or is_spark_vector(cell)

    if pd.api.types.is_numeric_dtype(first) or first.empty:
        return False
    return any(map(is_one, first[:5])) or (not _holds_numbers(first) and bool(float32_rows(first)))


def _holds_numbers(first: pd.Series) -> bool:
    parsed = (as_numbers(first.iloc[[place]]) for place in range(min(5, len(first))))
    return any(numbers is not None and np.isfinite(numbers).all() for numbers in parsed)


def _are_whole(cells: pd.Series) -> bool:
    numbers = as_numbers(cells)
    return numbers is not None and bool((numbers == numbers.round()).all())


def _holds_ids(cells: pd.Series) -> bool:
    return cells.is_unique and _are_whole(cells)
