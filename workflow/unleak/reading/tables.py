"""A table in any of the formats that people save, told apart by content."""

import codecs
import gzip
import io
import json
import re
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any, BinaryIO, TextIO, cast

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from unleak.errors import NO_SPACE, InputError, unknown
from unleak.reading import containers, limits
from unleak.reading.categories import is_filled, require_filled
from unleak.reading.delimited import has_column, read_delimited, under_header
from unleak.reading.encoded import is_spark_vector
from unleak.reading.names import plain, require_column

_WORKBOOKS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DAMAGE = OSError, EOFError, zlib.error, zipfile.BadZipFile, pa.ArrowException, CalamineError


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """The cells by row number, as an editor or a spreadsheet would show it."""
    typed: bool
    """Whether the format tells a number from a text."""
    encoding: str | None = None
    """The one that a text file was read in."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in whatever goes wrong."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.") from None
    except _DAMAGE as error:
        if getattr(error, "errno", None) in NO_SPACE:
            raise
        raise InputError(f"{path} cannot be read, or is damaged: {error}") from None


def read_user_table(
    path: Path, expected: str, sheet: str | None = None, encoding: str | None = None
) -> Table:
    """Read a user's table.

    `expected` is a column that the table should have, by which its header is found.
    """
    with reading(path):
        chunks, rows = [], 0
        for chunk in _chunks(path, expected, sheet, encoding):
            limits.require_shape(rows := rows + len(chunk.cells), chunk.cells.shape[1])
            chunks.append(chunk)
    return replace(chunks[0], cells=pd.concat([chunk.cells for chunk in chunks]))


def read_chunks(
    path: Path,
    expected: str,
    needed: Sequence[str] = (),
    sheet: str | None = None,
    encoding: str | None = None,
) -> Iterator[Table]:
    """The rows of `read_user_table`, a few MB at a time. A workbook or a JSON array is held whole.

    A `needed` column that is empty in all of several rows is refused, in place of the last chunk.
    """
    with reading(path):
        empty, rows = list(needed), 0
        for chunk, following in pairwise(chain(_chunks(path, expected, sheet, encoding), [None])):
            assert chunk is not None
            columns = {n: chunk.cells[require_column(chunk.cells.columns, n)] for n in empty}
            empty = [name for name in empty if not is_filled(columns[name])]
            rows += len(chunk.cells)
            if empty and following is None and rows > 1:
                require_filled(columns[empty[0]])
            yield chunk


def _chunks(path: Path, expected: str, sheet: str | None, encoding: str | None) -> Iterator[Table]:
    if path.is_dir():
        yield from _filled(containers.read_folder(path), typed=True)
        return
    with _unpacked(path) as file, _decoded(file, encoding) as text:
        if text:
            yield from _filled(*_read_text(text, expected, encoding), encoding or "UTF-8")
        elif _start(file) in containers.STARTS:
            yield from _filled(containers.read_file(file, path), typed=True)
        else:
            yield from _filled(_read_workbook(file.read(), expected, sheet), typed=False)


def _filled(
    frames: Iterator[pd.DataFrame], typed: bool, encoding: str | None = None
) -> Iterator[Table]:
    is_empty = True
    for cells in (cells for cells in frames if not cells.empty):
        if typed:
            limits.require_short_fields(cells)
        is_empty = False
        yield Table(cells, typed, encoding)
    if is_empty:
        raise InputError("it has no rows.")


@contextmanager
def opened_text(path: Path, encoding: str | None) -> Iterator[TextIO | None]:
    """Open a table as text. That gives None for Parquet, Arrow or a workbook."""
    with _unpacked(path) as file, _decoded(file, encoding) as text:
        yield text


def _start(file: BinaryIO) -> bytes:
    start = file.read(4)
    file.seek(0)
    return start


@contextmanager
def _unpacked(path: Path) -> Iterator[BinaryIO]:
    limits.require_size(path.stat().st_size)
    with path.open("rb") as file:
        if not file.peek(2).startswith(b"\x1f\x8b"):
            yield file
            return
        with gzip.open(file) as unpacked:
            deque(limits.chunks(unpacked), maxlen=0)
            unpacked.seek(0)
            yield cast(BinaryIO, unpacked)


def _read_workbook(content: bytes, expected: str, chosen: str | None) -> Iterator[pd.DataFrame]:
    if content.startswith(b"PK"):
        limits.check_workbook(io.BytesIO(content))
    book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    names = [name for name in book.sheet_names if chosen is None or plain(name) == plain(chosen)]
    if chosen and not names:
        raise InputError(unknown("sheet", chosen, book.sheet_names))
    sheets = {
        name: [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        for name in names
        if (sheet := book.get_sheet_by_name(name)).height
    }
    fitting = [name for name in sheets if any(has_column(row, expected) for row in sheets[name])]
    if len(fitting) > 1:
        raise InputError(
            f'the sheets {", ".join(fitting)} all have "{expected}". Name one with --sheet.'
        )
    rows = sheets[fitting[0]] if fitting else max(sheets.values(), key=len, default=[])
    return under_header(enumerate(rows, 1), expected)


def _cell_text(cell: object) -> str:
    """A workbook stores 7 as 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


@contextmanager
def _decoded(file: BinaryIO, encoding: str | None) -> Iterator[TextIO | None]:
    if _start(file) in (*containers.STARTS, *_WORKBOOKS):
        yield None
        return
    try:
        codec = codecs.lookup(encoding or "utf-8").name
        text = io.TextIOWrapper(file, "utf-8-sig" if codec == "utf-8" else codec, newline="")
    except LookupError:
        raise InputError(f'--encoding "{encoding}" is no encoding, such as cp1252.') from None
    try:
        yield text
    except UnicodeError as error:
        raise _other_encoding(encoding, f" ({error})") from None


def _other_encoding(encoding: str | None, cause: str = "") -> InputError:
    return InputError(
        f"it is not a table in {encoding or 'UTF-8'}{cause}. If it is text, save it as UTF-8, or "
        "name its encoding, as in --encoding cp1252 or --encoding utf-16."
    )


def _read_text(
    text: TextIO, expected: str, encoding: str | None
) -> tuple[Iterator[pd.DataFrame], bool]:
    if "\0" in (start := text.read(100)):
        raise _other_encoding(encoding)
    opening = re.match(r"\s*(\[\s*)?{", start)
    if opening is None:
        return read_delimited(text, expected), False
    return _read_json(text, is_array=bool(opening[1])), True


def _read_json(text: TextIO, is_array: bool) -> Iterator[pd.DataFrame]:
    # A key may be absent from all rows of one chunk, so a first pass finds the columns.
    columns = list({key: None for _, record in _records(text, is_array) for key in record})
    limits.require_shape(1, len(columns))
    rows = (
        # As text, a list takes a fraction of the memory.
        (number, [json.dumps(v) if isinstance(v, list) else v for v in map(record.get, columns)])
        for number, record in _records(text, is_array)
    )
    for chunk in limits.batches(
        rows, lambda row: sum(len(str(cell)) + limits.CELL_BYTES for cell in row[1])
    ):
        numbers, cells = zip(*chunk, strict=True)
        yield pd.DataFrame(list(cells), list(numbers), columns, dtype=object)


def _records(text: TextIO, is_array: bool) -> Iterator[tuple[int, dict[str, Any]]]:
    text.seek(0)
    for line, content in enumerate([text.read()] if is_array else text, 1):
        try:
            parsed = json.loads(content) if content.strip() else None
        except (ValueError, RecursionError) as error:
            raise _no_object(f"line {getattr(error, 'lineno', 1) if is_array else line}") from None
        for number, record in enumerate(parsed or (), 1) if is_array else [(line, parsed)]:
            if isinstance(record, dict):
                yield number, dict(_fields(record))
            elif content.strip():
                raise _no_object(f"row {number}")


def without_nesting(cells: pd.DataFrame) -> pd.DataFrame:
    """Give each field of a column of dictionaries a column of its own, as a file's get."""
    parts = []
    for name, column in cells.items():
        if column.dtype == object and any(isinstance(cell, dict) for cell in column):
            parts.append(pd.DataFrame([dict(_fields({str(name): x})) for x in column], cells.index))
        else:
            parts.append(column.to_frame())
    return pd.concat(parts, axis=1)


def _fields(record: dict[str, Any], above: str = "") -> Iterator[tuple[str, Any]]:
    """A nested object's fields are columns of their own, as those of a struct are."""
    for key, value in record.items():
        if isinstance(value, dict) and not is_spark_vector(value):
            yield from _fields(value, f"{above}{key}.")
        else:
            yield above + key, value


def _no_object(place: str) -> InputError:
    return InputError(
        f"{place} is not a JSON object. Give an array of objects, or one whole object to a line."
    )
