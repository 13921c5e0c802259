"""The largest table that is read. Packed files are measured before they are unpacked in memory."""

import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from io import BufferedIOBase
from typing import IO, TypeVar

import pandas as pd

from unleak.errors import InputError

MOST_BYTES = 2 * 10**9
MOST_COLUMNS = 20_000
MOST_CELLS = 300_000_000
LONGEST_FIELD = 1_000_000
MOST_CATEGORIES = 1000

T = TypeVar("T")

CHUNK_BYTES = 2**22
CELL_BYTES = 24
"""What a cell is taken to cost in a chunk, beside its text."""
_CELL = re.compile(rb"""\br=["']([A-Z]{1,3})(\d{1,9})["']""")


def require_size(size: int) -> None:
    if size > MOST_BYTES:
        raise InputError(
            f"it holds over {MOST_BYTES / 1e9:g} GB, unpacked, which is the limit. Take a sample "
            "of its rows, or leave out the columns that you do not need."
        )


def require_shape(rows: int, columns: int) -> None:
    if columns > MOST_COLUMNS:
        raise InputError(f"it has {columns:,} columns, and the limit is {MOST_COLUMNS:,}.")
    if rows * columns > MOST_CELLS:
        raise InputError(
            f"it spans {rows:,} rows and {columns:,} columns, and the limit is "
            f"{MOST_CELLS:,} cells."
        )


def too_long(row: object) -> InputError:
    return InputError(
        f"row {row} has a field of over {LONGEST_FIELD:,} characters, which is the limit. Shorten "
        "it, or look for a quotation mark that is never closed."
    )


def require_short_fields(cells: pd.DataFrame) -> None:
    for _, column in cells.select_dtypes(["object", "str"]).items():
        for row, cell in zip(column.index, column.tolist(), strict=True):
            if isinstance(cell, str) and len(cell) > LONGEST_FIELD:
                raise too_long(row)


def batches(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    batch, size = [], 0
    for item in items:
        batch.append(item)
        if (size := size + size_of(item)) >= CHUNK_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def chunks(file: IO[bytes] | BufferedIOBase) -> Iterator[bytes]:
    size = 0
    while chunk := file.read(CHUNK_BYTES):
        require_size(size := size + len(chunk))
        yield chunk


def check_workbook(file: IO[bytes]) -> None:
    """Refuse a workbook that is too large.

    A sheet is read as one rectangle, so a single far cell would take all memory.
    """
    with zipfile.ZipFile(file) as book:
        require_size(sum(member.file_size for member in book.infolist()))
        for member in book.infolist():
            rows = columns = 0
            with book.open(member) as content:
                for chunk in chunks(content):
                    if "worksheets/" in member.filename and (cells := _CELL.findall(chunk)):
                        rows = max(rows, *(int(row) for _, row in cells))
                        columns = max(columns, *map(_column_number, {name for name, _ in cells}))
                        require_shape(rows, columns)


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(letters[::-1]))
