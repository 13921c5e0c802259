"""The files that `unleak audit` takes: a table, an .npz archive, or an .npy array and a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.auditing.arrays import from_arrays, require_matched
from unleak.auditing.submission import Submission
from unleak.errors import InputError
from unleak.reading.arrays import read_arrays
from unleak.reading.categories import categories
from unleak.reading.dimensions import ASK, VECTOR_NAMES, find_embedding
from unleak.reading.names import find_column, plain, require_column
from unleak.reading.tables import Table, read_user_table, reading
from unleak.reading.vectors import Numbers, as_matrix, from_lists

_TABLE_ENDINGS = ("csv", "tsv", "parquet", "jsonl", "xlsx", "csv.gz", "tsv.gz", "jsonl.gz")


@dataclass(frozen=True)
class Names:
    """What the user calls each column."""

    roles: Mapping[str, str | None]
    """By role. None means the role's own name, if there is such a column."""
    embedding: str | None = None
    ignored: tuple[str, ...] = ()
    sheet: str | None = None

    @property
    def attribute(self) -> str:
        return self.roles.get("attribute") or "attribute"

    def kept(self, columns: Iterable[str]) -> list[str]:
        present = list(columns)
        dropped = {require_column(present, name) for name in self.ignored}
        return [column for column in present if column not in dropped]

    def find(self, columns: list[str]) -> dict[str, str]:
        """The column of each role that has one."""
        found = {"attribute": require_column(columns, self.attribute, "Name it with --attribute.")}
        found |= {role: require_column(columns, name) for role, name in self.roles.items() if name}
        if len(set(found.values())) < len(found):
            raise InputError("one column is named for two roles.")
        for role in self.roles.keys() - found.keys():
            if (column := find_column(columns, role)) and column not in found.values():
                found[role] = column
        return {role: found[role] for role in self.roles if role in found}


def read_submission(path: Path, names: Names, table: Path | None = None) -> Submission:
    if path.suffix.lower() not in (".npy", ".npz"):
        if table is not None:
            raise InputError(f"--table goes with an .npy or .npz file, and {path} is neither.")
        read = read_user_table(path, names.attribute, names.sheet)
        with reading(path):
            return _from_table(read, names)
    with reading(path):
        arrays = read_arrays(path) or {}
        if table is None and len(arrays) > 1:
            return _from_archive(arrays, names)
        vectors = as_matrix(arrays[_vector_key(arrays, names)], "The embedding")
        table = table or _table_beside(path)
    read = read_user_table(table, names.attribute, names.sheet)
    with reading(table):
        require_matched("this table", len(read.cells), len(vectors))
        return _from_table(read, names, vectors)


def _table_beside(path: Path) -> Path:
    beside = [table for end in _TABLE_ENDINGS if (table := path.with_suffix(f".{end}")).exists()]
    if len(beside) != 1:
        raise InputError(
            f"it holds no attribute, and {len(beside) or 'no'} tables of its name lie beside it. "
            "Give the table that has the attribute with --table."
        )
    return beside[0]


def _vector_key(arrays: Mapping[str, np.ndarray], names: Names, taken: Iterable[str] = ()) -> str:
    if names.embedding:
        return require_column(arrays, names.embedding)
    free = [key for key in arrays if key not in taken]
    named = [key for key in free if plain(key) in VECTOR_NAMES]
    candidates = named or [key for key in free if arrays[key].ndim == 2 or len(arrays) == 1]
    if len(candidates) != 1:
        raise InputError(f"its arrays are {', '.join(arrays) or 'none'}. {ASK}")
    return candidates[0]


def _from_archive(arrays: Mapping[str, np.ndarray], names: Names) -> Submission:
    kept = {key: arrays[key] for key in names.kept(arrays)}
    found = names.find(list(kept))
    key = _vector_key(kept, names, found.values())
    columns = {role: kept[key] for role, key in found.items()}
    scores = columns.pop("scores", None)
    given = from_arrays(kept[key], columns, scores)
    return Submission(
        given.vectors, given.table, given.scores, _unused(kept, {key, *found.values()})
    )


def _from_table(table: Table, names: Names, vectors: Numbers | None = None) -> Submission:
    cells = table.cells.loc[:, table.cells.columns.isin(names.kept(table.cells.columns))]
    found = names.find(list(cells.columns))
    dimensions: list[str] = []
    if vectors is None:
        vectors, dimensions, _ = find_embedding(
            cells.drop(columns=list(found.values())), names.embedding
        )
    notes = _unused(cells.columns, {*dimensions, *found.values()})
    scores = from_lists(cells[found.pop("scores")]) if "scores" in found else None
    columns = {
        role: categories(cells[column], typed=table.typed, fold_case=role != "group")
        for role, column in found.items()
    }
    # Our own files have these columns even where a task has nothing to put in them.
    filled = {role: c for role, c in columns.items() if role == "attribute" or c.notna().any()}
    return Submission(vectors, pd.DataFrame(filled), scores, notes)


def _unused(columns: Iterable[str], used: set[str]) -> tuple[str, ...]:
    unused = [
        f'"{name}"' for name in columns if name not in used and name.strip() not in ("", "row")
    ]
    return (f"These columns were not read: {', '.join(unused)}.",) if unused else ()
