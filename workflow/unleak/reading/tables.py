"""A table in any of the formats that people save, told apart by content."""

import gzip
import io
import json
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import charset_normalizer
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from python_calamine import CalamineError, CalamineWorkbook

from unleak.errors import InputError, unknown
from unleak.reading import limits
from unleak.reading.delimited import from_records, header_fit, read_delimited
from unleak.reading.names import plain
from unleak.store.files import FORMAT_KEY, require_known_format

_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "cp1252"]
_NO_TABLE = "it is not a table: CSV, TSV, JSON Lines, Parquet and xlsx can be read."


@dataclass(frozen=True)
class Table:
    cells: pd.DataFrame
    """By row number, as an editor or a spreadsheet would show it."""
    typed: bool
    """Whether the format tells a number from a text."""


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Name `path` in whatever goes wrong."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"There is no file {path}.") from None
    except (
        OSError,
        EOFError,
        zlib.error,
        zipfile.BadZipFile,
        pa.ArrowException,
        CalamineError,
    ) as error:
        raise InputError(f"{path} cannot be read, or is damaged: {error}") from None


def read_user_table(path: Path, expected: str, sheet: str | None = None) -> Table:
    """`expected` is a column that the table should have, by which its header is found."""
    with reading(path):
        content = _unpacked(path)
        if content.startswith(b"PAR1"):
            table = Table(_read_parquet(content, path), typed=True)
        elif content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
            table = Table(_read_workbook(content, expected, sheet), typed=False)
        else:
            table = _read_text(content, expected)
        if table.cells.empty:
            raise InputError("it has no rows.")
        if table.typed:
            _require_short_fields(table.cells)
        return table


def _unpacked(path: Path) -> bytes:
    limits.require_size(path.stat().st_size)
    content = path.read_bytes()
    if not content.startswith(b"\x1f\x8b"):
        return content
    with gzip.open(io.BytesIO(content)) as file:
        deque(limits.chunks(file), maxlen=0)
    return gzip.decompress(content)


def _require_short_fields(cells: pd.DataFrame) -> None:
    for _, column in cells.select_dtypes(["object", "str"]).items():
        for row, cell in zip(column.index, column.tolist(), strict=True):
            if isinstance(cell, str) and len(cell) > limits.LONGEST_FIELD:
                raise limits.too_long(row)


def _read_parquet(content: bytes, path: Path) -> pd.DataFrame:
    file = pq.ParquetFile(pa.BufferReader(content))
    schema, groups = file.schema_arrow, map(file.metadata.row_group, range(file.num_row_groups))
    require_known_format(path, int((schema.metadata or {}).get(FORMAT_KEY.encode(), 0)))
    limits.require_shape(file.metadata.num_rows, len(schema))
    limits.require_size(sum(group.total_byte_size for group in groups))
    # A value that is stored once can be repeated in every row, so the size shows only in reading.
    batches, size = [], 0
    for batch in file.iter_batches(1024):
        limits.require_size(size := size + batch.nbytes)
        batches.append(batch)
    table = pa.Table.from_batches(batches, schema)
    # As objects, or one missing value would round all long ids of its column.
    frame: pd.DataFrame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return frame.set_axis(range(1, len(frame) + 1))


def _read_workbook(content: bytes, expected: str, chosen: str | None) -> pd.DataFrame:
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
    fitting = [
        name for name, rows in sheets.items() if any(header_fit(row, expected)[0] for row in rows)
    ]
    if len(fitting) > 1:
        raise InputError(
            f'the sheets {", ".join(fitting)} all have "{expected}". Name one with --sheet.'
        )
    rows = sheets[fitting[0]] if fitting else max(sheets.values(), key=len, default=[])
    return from_records(enumerate(rows, 1), expected)


def _cell_text(cell: object) -> str:
    """A workbook stores 7 as 7.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)


def _read_text(content: bytes, expected: str) -> Table:
    match = charset_normalizer.from_bytes(content, cp_isolation=_ENCODINGS, threshold=1).best()
    if match is None or "\0" in str(match):
        raise InputError(_NO_TABLE)
    is_json = str(match)[:100].lstrip().startswith("{")
    encoding = "utf-8-sig" if match.encoding == "utf_8" else match.encoding
    del match  # It holds a decoded copy.
    text = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
    if is_json:
        return Table(_read_json_lines(text), typed=True)
    return Table(read_delimited(text, expected), typed=False)


def _read_json_lines(text: io.TextIOWrapper) -> pd.DataFrame:
    records = {}
    for number, line in enumerate(text, 1):
        if line.strip():
            try:
                record = json.loads(line).items()
            except (ValueError, AttributeError, RecursionError):
                raise InputError(f"line {number} is not a JSON object.") from None
            # As text, a list takes a fraction of the memory.
            records[number] = {k: json.dumps(v) if isinstance(v, list) else v for k, v in record}
    limits.require_shape(len(records), len(set().union(*records.values())))
    return pd.DataFrame(records.values(), index=list(records), dtype=object)
