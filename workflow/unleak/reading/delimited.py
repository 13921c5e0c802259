"""Rows of text, as a CSV file or a sheet holds them, and the header among them."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain, islice
from typing import TextIO

import pandas as pd
import pyarrow as pa

from unleak.errors import InputError
from unleak.reading import limits
from unleak.reading.names import plain

Row = tuple[int, Sequence[str]]
"""A row's number, and its cells."""

_DELIMITERS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 30


def read_delimited(text: TextIO, expected: str) -> Iterator[pd.DataFrame]:
    def fit(delimiter: str) -> tuple[int, int]:
        """The width of a header that has the expected column, and how many rows have one width."""
        text.seek(0)
        top: list[list[str]] = []
        # Under a wrong delimiter, a quotation may seem to have no end.
        with suppress(csv.Error):
            reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
            top.extend(islice(reader, _MOST_ROWS_ABOVE_HEADER))
        named = max((_width(row) for row in top if has_column(row, expected)), default=0)
        alike = Counter(len(row) for row in top if len(row) > 1)
        return named, 0 if named else max(alike.values(), default=0)

    with _long_fields():
        chunks = under_header(_rows(text, max(_DELIMITERS, key=fit)), expected)
    while True:
        with _long_fields():
            chunk = next(chunks, None)
        if chunk is None:
            return
        yield chunk


def has_column(row: Sequence[str], name: str) -> bool:
    return plain(name) in map(plain, row)


def under_header(rows: Iterable[Row], expected: str) -> Iterator[pd.DataFrame]:
    """Chunks of text cells, by row number. Empty rows are left out."""
    filled = (row for row in rows if any(map(str.strip, row[1])))
    top = list(islice(filled, _MOST_ROWS_ABOVE_HEADER))
    if not top:
        raise InputError("it is empty.")
    # A header names the expected column, and is wider than a title above it.
    fits = [(has_column(cells, expected), _width(cells)) for _, cells in top]
    (_, header), *below = top[fits.index(max(fits)) :]
    limits.require_shape(1, len(header))
    # Files that were joined end to end repeat their header.
    body = (row for row in chain(below, filled) if len(header) < 2 or row[1] != header)
    for chunk in limits.batches(
        body, lambda row: len("".join(row[1])) + limits.CELL_BYTES * len(header)
    ):
        columns = zip(*(_fitted(*row, header) for row in chunk), strict=True)
        arrays = {str(place): pa.array(c, pa.large_string()) for place, c in enumerate(columns)}
        frame = pa.table(arrays).to_pandas().set_axis(list(header), axis=1)
        yield frame.set_axis([number for number, _ in chunk])


def _width(row: Sequence[str]) -> int:
    """Up to its last filled cell, so that the unnamed column of a pandas index counts."""
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _rows(text: TextIO, delimiter: str) -> Iterator[Row]:
    text.seek(0)
    reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=True)
    number = line = 0
    try:
        for number, row in enumerate(reader, 1):
            if reader.line_num > line + 1 and _swallows_rows(row, delimiter):
                raise _wrongly_quoted(number, f"it takes in the lines up to {reader.line_num}")
            line = reader.line_num
            yield number, row
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.too_long(number + 1) from None
        raise _wrongly_quoted(number + 1, error) from None


@contextmanager
def _long_fields() -> Iterator[None]:
    """The limit is the whole process's, so the caller gets its own back."""
    before = csv.field_size_limit(limits.LONGEST_FIELD)
    try:
        yield
    finally:
        csv.field_size_limit(before)


def _swallows_rows(row: list[str], delimiter: str) -> bool:
    """Whether all lines of its quotation are whole rows, as they are between two stray marks."""
    lines = list(filter(None, delimiter.join(row).splitlines()))
    # Prose has commas too, so it takes more lines to be sure of those.
    return len(lines) > (1 if delimiter == "\t" else 3) and all(
        line.count(delimiter) == len(row) - 1 and re.search(rf"[{delimiter}][^ ]", line)
        for line in lines
    )


def _wrongly_quoted(number: int, cause: object) -> InputError:
    return InputError(
        f"row {number} is cut off or wrongly quoted ({cause}). A cell that has a quotation mark "
        'must be quoted, with that mark doubled, as in "12"" long". Or save the table as Parquet.'
    )


def _fitted(number: int, row: Sequence[str], header: Sequence[str]) -> Sequence[str]:
    """Only empty cells under no name may be missing or extra: any others would have shifted."""
    if len(row) == len(header):
        return row
    if any(map(str.strip, [*row[len(header) :], *header[len(row) :]])):
        raise InputError(
            f"its rows are ragged: row {number} has {len(row)} cells, and the header {len(header)}."
        )
    return [*row, *[""] * len(header)][: len(header)]
