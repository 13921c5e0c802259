"""Parquet files that carry a format version."""

from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from unleak.store.files import (
    FORMAT_KEY,
    FORMAT_VERSION,
    atomic,
    damaged,
    require_known_format,
    require_stored,
)
from unleak.store.migrations import upgraded_table
from unleak.store.paths import StudyPaths


def write_table(path: Path, table: pa.Table) -> None:
    metadata = {**(table.schema.metadata or {}), FORMAT_KEY.encode(): str(FORMAT_VERSION)}
    # Dictionary encoding only slows down columns of vectors.
    flat = [field.name for field in table.schema if not pa.types.is_nested(field.type)]
    with atomic(path) as partial:
        pq.write_table(table.replace_schema_metadata(metadata), partial, use_dictionary=flat)


def read_table(path: Path, columns: list[str] | None = None) -> pa.Table:
    require_stored(path)
    try:
        with pq.ParquetFile(path) as file:
            table = file.read(columns)
    except pa.ArrowInvalid:
        raise damaged(path, "it is no whole Parquet file") from None
    version = (table.schema.metadata or {}).get(FORMAT_KEY.encode(), FORMAT_VERSION)
    require_known_format(path, int(version))
    return table


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    write_table(path, pa.Table.from_pandas(frame, preserve_index=False))


def read_frame(path: Path) -> pd.DataFrame:
    frame: pd.DataFrame = read_table(path).to_pandas()
    return frame


def study_table(study: StudyPaths, name: str) -> pd.DataFrame:
    """Read one of a study's tables, whichever release wrote it."""
    return upgraded_table(name, read_frame(study.table(name)))
