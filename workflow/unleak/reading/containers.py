"""Tables that Arrow reads: Parquet and Arrow files, folders of them, and frames in memory."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from unleak.errors import InputError
from unleak.reading import limits
from unleak.reading.encoded import is_spark_vector
from unleak.store.checksums import files_in
from unleak.store.files import FORMAT_KEY, require_known_format

_PARQUET, _ARROW_FILE, _ARROW_STREAM = STARTS = b"PAR1", b"ARRO", b"\xff\xff\xff\xff"
_BATCH_ROWS = 1024
_DESCRIPTIONS = (".md", ".json", ".txt", ".yaml")
_SAVED_SPLITS, _SAVED_STATE = "dataset_dict.json", "state.json"
_LOGS = ("_delta_log", ".hoodie", "metadata/*.avro")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def read_file(source: BinaryIO, path: Path) -> Iterator[pd.DataFrame]:
    """The rows of a file that starts with one of `STARTS`, a few MB at a time."""
    return _counted(_tables(source, path))


def read_folder(folder: Path) -> Iterator[pd.DataFrame]:
    """The rows of all parts of a folder, which must have the same columns."""

    def tables() -> Iterator[pa.Table]:
        first: list[str] = []
        for part, constants in _parts(folder).items():
            for table in _part_tables(part):
                for name in sorted(constants.keys() - set(table.column_names)):
                    value = pa.scalar(constants[name], pa.string())
                    table = table.append_column(name, pa.repeat(value, len(table)))
                first = first or table.column_names
                if differing := set(first) ^ set(table.column_names):
                    raise InputError(
                        f"{part.relative_to(folder)} and the first part differ in the column "
                        f'"{min(differing)}". Keep the parts of one table in a folder.'
                    )
                yield table.select(first)

    return _counted(tables())


def has_own_order(path: Path) -> bool:
    """Whether its rows have an order to pair by. A folder's do if its parts are counted."""
    if not path.is_dir() or len(parts := _parts(path)) == 1:
        return True
    keys = [_name_key(part.name) for part in parts]
    is_flat = all(part.parent == path for part in parts)
    counts = ([[keys[0][0], first + n] for n in range(len(keys))] for first in (0, 1))
    return is_flat and [key[:2] for key in keys] in counts


def as_pandas(given: Any) -> Any:
    """A frame or a column of Polars, DuckDB or Arrow as that of pandas, and all else as it is."""
    if isinstance(given, pd.DataFrame | pd.Series) or not hasattr(given, "__arrow_c_stream__"):
        return given
    stream = pa.chunked_array(given)
    if pa.types.is_struct(stream.type) and hasattr(given, "columns"):
        return _frame(_flat(pa.Table.from_struct_array(stream)))
    return _frame(pa.table({"": stream}))[""].rename(getattr(given, "name", None) or None)


def _parts(folder: Path) -> dict[Path, dict[str, str | None]]:
    """The files of a folder in order, each with the columns that its place stands for."""
    if any(any(folder.glob(log)) for log in _LOGS):
        raise InputError(
            "it is a Delta, Hudi or Iceberg table, whose folder also holds deleted rows. Save its "
            "current rows as Parquet."
        )
    if (folder / _SAVED_SPLITS).is_file():
        splits = _listed(folder / _SAVED_SPLITS, "splits")
        return {part: {"split": split} for split in splits for part in _parts(folder / split)}
    if (folder / _SAVED_STATE).is_file():
        # Hugging Face keeps the caches of later calls in the same folder.
        return {folder / name: {} for name in _listed(folder / _SAVED_STATE, "_data_files")}
    parts = {}
    for file in sorted(files_in(folder), key=lambda file: _name_key(file.relative_to(folder))):
        *above, name = file.relative_to(folder).parts
        if not (file.suffix in _DESCRIPTIONS or any(n.startswith("_") for n in (*above, name))):
            keys = dict(unquote(level).split("=", 1) for level in above if "=" in level)
            parts[file] = {
                key: None if value == _NO_VALUE else value for key, value in keys.items()
            }
    if not parts:
        raise InputError("it is a folder with no Parquet or Arrow file, and no exported model.")
    return parts


def _listed(file: Path, key: str) -> list[str]:
    """The names that a saved Hugging Face data set lists, none of which may lead out of it."""
    try:
        entries = json.loads(file.read_bytes())[key]
        return [Path(e if isinstance(e, str) else e["filename"]).name for e in entries]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"its {file.name} is not that of a saved Hugging Face data set.") from None


def _name_key(path: Path | str) -> list[Any]:
    """A name's texts and numbers, so that part 10 comes after part 9."""
    return [int(x) if n % 2 else x for n, x in enumerate(re.split(r"([0-9]+)", str(path)))]


def _part_tables(part: Path) -> Iterator[pa.Table]:
    try:
        with part.open("rb") as source:
            yield from _tables(source, part)
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{part.name} cannot be read, or is damaged: {error}") from None


def _tables(source: BinaryIO, path: Path) -> Iterator[pa.Table]:
    start = source.read(4)
    source.seek(0)
    if start == _PARQUET:
        file = pq.ParquetFile(source, buffer_size=2**16, pre_buffer=False)
        schema, groups = file.schema_arrow, map(file.metadata.row_group, range(file.num_row_groups))
        limits.require_shape(file.metadata.num_rows, len(schema))
        limits.require_size(sum(group.total_byte_size for group in groups))
        batches = file.iter_batches(_BATCH_ROWS, use_threads=False)
    elif start == _ARROW_FILE:
        file = pa.ipc.open_file(source)
        schema, batches = file.schema, map(file.get_batch, range(file.num_record_batches))
    elif start == _ARROW_STREAM:
        batches = pa.ipc.open_stream(source)
        schema = batches.schema
    else:
        raise InputError(f"{path.name} is no Parquet or Arrow file. Move it out of the folder.")
    require_known_format(path, int((schema.metadata or {}).get(FORMAT_KEY.encode(), 0)))
    slices = (b.slice(at, _BATCH_ROWS) for b in batches for at in range(0, len(b), _BATCH_ROWS))
    for chunk in limits.batches(slices, lambda part: part.nbytes + 64 * len(part)):
        table = pa.Table.from_batches(chunk, schema)
        table.validate(full=True)  # Arrow trusts the offsets that a file holds.
        yield _flat(_with_class_names(table))


def _counted(tables: Iterator[pa.Table]) -> Iterator[pd.DataFrame]:
    rows = size = 0
    for table in tables:
        # A value that is stored once can be repeated in every row, so its size shows only now.
        limits.require_size(size := size + table.nbytes)
        yield _frame(table).set_axis(range(rows + 1, (rows := rows + len(table)) + 1))


def _frame(table: pa.Table) -> pd.DataFrame:
    # As objects, or one missing value would round all long ids of its column.
    frame: pd.DataFrame = table.to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return frame


def _flat(table: pa.Table) -> pa.Table:
    """Give each field of a struct a column of its own, such as `output.embedding`."""
    names, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        fields = column.type.names if pa.types.is_struct(column.type) else []
        if fields and not is_spark_vector(dict.fromkeys(fields)):
            inner = _flat(pa.table(column.flatten(), [f"{name}.{field}" for field in fields]))
            names += inner.column_names
            columns += inner.columns
        else:
            names.append(name)
            columns.append(column)
    return pa.table(columns, names)


def _with_class_names(table: pa.Table) -> pa.Table:
    """Hugging Face stores a class as its place among some names, and no class as −1."""
    try:
        features = json.loads(table.schema.metadata[b"huggingface"])["info"]["features"]
        classes = {n: f["names"] for n, f in features.items() if "names" in f and "_type" in f}
    except (ValueError, KeyError, TypeError, AttributeError):
        return table
    for name in classes.keys() & set(table.column_names):
        if pa.types.is_integer((codes := table[name]).type):
            named = pc.take(pa.array(classes[name]), pc.if_else(pc.less(codes, 0), None, codes))
            table = table.set_column(table.column_names.index(name), name, named)
    return table
