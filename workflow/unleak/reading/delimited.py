"""Rows of text, as a CSV file or a sheet holds them, and the header among them."""

import csv
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice

import pandas as pd
import pyarrow as pa

from unleak.errors import InputError
from unleak.reading import limits
from unleak.reading.names import plain

_DELIMITERS = ",;\t|"
_MOST_ROWS_ABOVE_HEADER = 30
_CELLS_AT_ONCE = 200_000


def read_delimited(text: io.TextIOWrapper, expected: str) -> pd.DataFrame:
    csv.field_size_limit(limits.LONGEST_FIELD)

    def records(delimiter: str, strict: bool) -> Iterator[list[str]]:
        text.seek(0)
        return csv.reader(text, delimiter=delimiter, skipinitialspace=True, strict=strict)

    def fit(delimiter: str) -> tuple[bool, int]:
        best = False, 0
        # Under a wrong delimiter, a quotation may seem to have no end.
        with suppress(csv.Error):
            for row in islice(records(delimiter, strict=False), _MOST_ROWS_ABOVE_HEADER):
                best = max(best, header_fit(row, expected))
        return best

    return from_records(_numbered(records(max(_DELIMITERS, key=fit), strict=True)), expected)


def header_fit(row: Sequence[str], expected: str) -> tuple[bool, int]:
    """A header names the expected column, and has more cells than a title above it."""
    return plain(expected) in map(plain, row), sum(bool(cell.strip()) for cell in row)


def from_records(records: Iterable[tuple[int, Sequence[str]]], expected: str) -> pd.DataFrame:
    """Text cells under their header, by row number. Empty rows are left out."""
    filled = ((number, row) for number, row in records if any(map(str.strip, row)))
    top = list(islice(filled, _MOST_ROWS_ABOVE_HEADER))
    if not top:
        raise InputError("it is empty.")
    start = max(range(len(top)), key=lambda i: header_fit(top[i][1], expected))
    header = top[start][1]
    # Files that were joined end to end repeat their header.
    body = (row for row in chain(top[start + 1 :], filled) if len(header) < 2 or row[1] != header)
    limits.require_shape(1, len(header))
    numbers: list[int] = []
    columns: list[list[pa.Array]] = [[] for _ in header]
    while chunk := list(islice(body, 1 + _CELLS_AT_ONCE // len(header))):
        numbers += [number for number, _ in chunk]
        limits.require_shape(len(numbers), len(header))
        rows = [_fitted(number, row, header) for number, row in chunk]
        for column, cells in zip(columns, zip(*rows, strict=True), strict=True):
            column.append(pa.array(cells, pa.large_string()))
    arrays = [pa.chunked_array(column, pa.large_string()) for column in columns]
    frame: pd.DataFrame = pa.table(arrays, names=list(map(str, range(len(header))))).to_pandas()
    return frame.set_axis(list(header), axis=1).set_axis(numbers)


def _numbered(reader: Iterator[list[str]]) -> Iterator[tuple[int, list[str]]]:
    number = 0
    try:
        for number, row in enumerate(reader, 1):
            yield number, row
    except csv.Error as error:
        if "field limit" in str(error):
            raise limits.too_long(number + 1) from None
        raise InputError(f"row {number + 1} is cut off or wrongly quoted ({error}).") from None


def _fitted(number: int, row: Sequence[str], header: Sequence[str]) -> Sequence[str]:
    """Only empty cells under no name may be missing or extra: any others would have shifted."""
    if len(row) == len(header):
        return row
    if any(map(str.strip, [*row[len(header) :], *header[len(row) :]])):
        raise InputError(
            f"its rows are ragged: row {number} has {len(row)} cells, and the header {len(header)}."
        )
    return [*row, *[""] * len(header)][: len(header)]
