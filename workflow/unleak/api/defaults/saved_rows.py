"""Jobs read files, so a frame or an array is saved for them."""

import hashlib
import io
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unleak.api.defaults.table_options import TableOptions
from unleak.data.arrays import as_list
from unleak.errors import InputError
from unleak.reading.arrays import VectorFile
from unleak.reading.containers import as_pandas
from unleak.reading.frames import as_cells, by_index, without_ids
from unleak.reading.names import require_column
from unleak.reading.pairing import id_columns, pair
from unleak.reading.people import ask_for_group, person_column
from unleak.reading.vectors import as_matrix
from unleak.settings.table_task import TableSettings
from unleak.store.files import atomic
from unleak.store.paths import StudyPaths, as_path


def saved_task(table: Any, options: TableOptions, rows: Path) -> TableSettings:
    """The task of a table and its vectors. Any that are in memory are saved under `rows`."""
    table, vectors, named = as_pandas(table), as_pandas(options.embeddings), options.id
    if not isinstance(vectors, str | PathLike | None):
        if options.embedding:
            raise InputError("embedding names a column of a file. Give that column as embeddings.")
        if isinstance(table, pd.DataFrame) and named is None:
            table = by_index({"embeddings": vectors, "table": table})["table"]
        vectors = without_ids({"embeddings": vectors}, named)["embeddings"]
        matrix, saved = as_matrix(vectors, "The embedding"), io.BytesIO()
        if named is None:
            np.save(saved, matrix)
        else:
            ids = {id_columns(named)[0]: vectors.index.astype("str"), "embedding": list(matrix)}
            pd.DataFrame(ids).to_parquet(saved)
        name = "vectors.npy" if named is None else "vectors.parquet"
        vectors = _saved(saved.getvalue(), rows, name)
    if not isinstance(table, str | PathLike):
        table = _saved(_used_columns(table, options).to_parquet(), rows, "frame.parquet")
    return replace(options, embeddings=vectors and as_path(vectors)).task(as_path(table))


def _used_columns(table: Any, options: TableOptions) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame | Mapping):
        raise InputError(
            f"Give a frame or the path of a table, not a {type(table).__name__} of "
            f"{type(table).__module__}."
        )
    frame = as_cells(pd.DataFrame(table))
    names = options.columns
    if options.id is not None:
        names.append(id_columns(options.id)[1])
    elif isinstance(options.embeddings, str | PathLike):
        names += _pairing_columns(Path(options.embeddings).expanduser(), frame, options)
    used = frame[list(dict.fromkeys(require_column(frame.columns, name) for name in names))]
    if used.columns.has_duplicates:
        raise InputError(f'Two columns are called "{used.columns[used.columns.duplicated()][0]}".')
    if not (options.group or options.no_group):
        attributes = [
            require_column(frame.columns, str(name)) for name in as_list(options.attribute)
        ]
        if person := person_column(frame.drop(columns=used.columns), frame[attributes]):
            raise ask_for_group(person)
    # Parquet has no type for these, or for a mix of texts and numbers.
    return used.astype(dict.fromkeys(used.select_dtypes(["object", "category"], "str"), "str"))


def _pairing_columns(vectors: Path, frame: pd.DataFrame, options: TableOptions) -> list[str]:
    """The frame's ids, if it and a file of vectors both have them."""
    source = VectorFile(vectors, options.embedding, options.encoding, ids=list(frame.columns))
    return as_list(pair(source.beside(), frame, None).column)


def _saved(content: bytes, rows: Path, name: str) -> Path:
    """Save it under its checksum, so that a refused call replaces no rows of an earlier one."""
    path = rows / hashlib.sha256(content).hexdigest()[:12] / name
    try:
        with atomic(path) as partial:
            partial.touch(0o600)
            partial.write_bytes(content)
    except OSError as error:
        raise InputError(f"{rows.parent} cannot be written: {error.strerror}.") from None
    return path


def forget_other_rows(study: StudyPaths, used: Iterable[Path | None]) -> None:
    """Remove the saved rows of the study's other calls."""
    kept = {path.resolve().parent for path in used if path}
    for folder in study.rows.glob("[0-9a-f]" * 12):
        if folder.resolve() not in kept:
            shutil.rmtree(folder)
