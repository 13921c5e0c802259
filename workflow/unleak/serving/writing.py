"""Writing chunks of rows as one file, which appears whole or not at all."""

import sys
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from unleak.errors import InputError
from unleak.reporting.tables.formats import without_formulas
from unleak.store.files import PARTIAL, atomic
from unleak.store.privacy import restrict

TABLE_FORMATS = (".csv", ".tsv", ".jsonl", ".parquet")
ARRAY_FORMAT = ".npy"


def write_chunks(chunks: Iterator[pd.DataFrame], out: Path | None, source: Path) -> None:
    """Write the rows as CSV on standard output, or in a file that is no more readable than
    `source`."""
    chunks = chain([next(chunks)], chunks)  # Most bad input shows before any folder is made.
    if out is None:
        return _write_text(chunks, sys.stdout, ".csv")
    try:
        with atomic(out) as partial:
            partial.touch()
            restrict(partial, [source])
            if (ending := out.suffix.lower()) == ARRAY_FORMAT:
                _write_array(chunks, partial)
            elif ending == ".parquet":
                _write_parquet(chunks, partial)
            else:
                with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
                    _write_text(chunks, file, ending)
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}.") from None


def _write_text(chunks: Iterator[pd.DataFrame], file: TextIO, ending: str) -> None:
    for place, chunk in enumerate(chunks):
        if ending == ".jsonl":
            chunk.to_json(file, orient="records", lines=True, force_ascii=False)
        else:
            mark = "\t" if ending == ".tsv" else ","
            safe = without_formulas(chunk)
            safe.to_csv(file, sep=mark, index=False, header=place == 0, lineterminator="\n")


def _write_array(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    rows = 0
    with path.open("rb+") as file:
        for chunk in chunks:
            # NumPy pads a header so that the number of rows can grow in place.
            shape = (rows := rows + len(chunk), chunk.shape[1])
            file.seek(0)
            header = {"descr": "<f4", "fortran_order": False, "shape": shape}
            np.lib.format.write_array_header_1_0(file, header)
            file.seek(0, 2)
            file.write(chunk.to_numpy("<f4").tobytes())


def _write_parquet(chunks: Iterator[pd.DataFrame], path: Path) -> None:
    """Through a file for each chunk, as a kept column's type may show only in a late one."""
    with TemporaryDirectory(PARTIAL, ".", path.parent) as folder:
        parts = []
        try:
            for place, chunk in enumerate(chunks):
                parts.append(Path(folder, str(place)))
                chunk.to_parquet(parts[-1], index=False)
            schema = pa.unify_schemas(map(pq.read_schema, parts), promote_options="permissive")
        except (pa.ArrowInvalid, pa.ArrowTypeError):
            raise InputError(
                "A column of --keep mixes texts and numbers, which Parquet cannot. Write a .csv or "
                ".jsonl file."
            ) from None
        with pq.ParquetWriter(path, schema.remove_metadata()) as writer:
            for part in parts:
                writer.write_table(pq.ParquetFile(part).read().cast(writer.schema))
