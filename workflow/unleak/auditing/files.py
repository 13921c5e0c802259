"""The files that `unleak audit` takes: a table, an archive of arrays, or vectors and a table."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.auditing.arrays import from_arrays
from unleak.auditing.submission import Submission, require_matched
from unleak.errors import InputError
from unleak.reading.arrays import read_arrays, read_vectors, vector_key
from unleak.reading.categories import is_filled
from unleak.reading.dimensions import embedding_in, find_embedding
from unleak.reading.names import find_column, plain, require_column
from unleak.reading.tables import read_user_table, reading
from unleak.reading.vectors import Numbers, from_lists

_TABLE_ENDINGS = ("csv", "tsv", "parquet", "jsonl", "xlsx", "csv.gz", "tsv.gz", "jsonl.gz")


@dataclass(frozen=True)
class Names:
    """What the user calls each column."""

    roles: Mapping[str, str | None]
    """By role. None means the role's own name, if there is such a column."""
    embedding: str | None = None
    ignored: tuple[str, ...] = ()
    sheet: str | None = None
    missing: tuple[str, ...] = ()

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
    if table is None:
        with reading(path):
            arrays = read_arrays(path)
            if arrays is not None and len(arrays) > 1:
                return _from_archive(arrays, names)
            table = None if arrays is None else _table_beside(path)
    if table is None:
        return _from_table(path, names)
    return _from_table(table, names, read_vectors(path, names.embedding).to_numpy())


def _table_beside(path: Path) -> Path:
    beside = [table for end in _TABLE_ENDINGS if (table := path.with_suffix(f".{end}")).exists()]
    if len(beside) != 1:
        raise InputError(
            f"it holds no attribute, and {len(beside) or 'no'} tables of its name lie beside it. "
            "Give the table that has the attribute with --table."
        )
    return beside[0]


def _from_archive(arrays: Mapping[str, np.ndarray], names: Names) -> Submission:
    kept = names.kept(arrays)
    found = names.find(kept)
    free = {key: arrays[key] for key in kept if key not in found.values()}
    found["embeddings"] = vector_key(free, names.embedding)
    given = from_arrays({role: arrays[key] for role, key in found.items()}, names.missing)
    return given.noted(*_unused(kept, set(found.values())))


def _from_table(path: Path, names: Names, vectors: Numbers | None = None) -> Submission:
    table = read_user_table(path, names.attribute, names.sheet)
    with reading(path):
        cells = table.cells.loc[:, table.cells.columns.isin(names.kept(table.cells.columns))]
        scores = _score_columns(cells, names.roles.get("scores"))
        if scores is not None:
            cells = cells.drop(columns=scores.columns)
            names = replace(names, roles={r: n for r, n in names.roles.items() if r != "scores"})
        found = names.find(list(cells.columns))
        notes, dimensions = list(table.notes), list[str]()
        if vectors is None:
            free = cells.drop(columns=list(found.values()))
            dimensions, is_guess = find_embedding(free, names.embedding)
            vectors = embedding_in(free, dimensions)
            if is_guess:
                notes.append(
                    f"Every other column of numbers was audited as the embedding: "
                    f"{_quoted(dimensions)}. Leave out what is no part of it with --ignore."
                )
        require_matched("this table", len(cells), len(vectors))
        notes += _unused(cells.columns, {*dimensions, *found.values()})
        if "scores" in found:
            scores = pd.DataFrame(from_lists(cells[found.pop("scores")]))
        # Our own files have these columns even where a task has nothing to put in them.
        columns = {r: cells[c] for r, c in found.items() if r == "attribute" or is_filled(cells[c])}
        return Submission.of(vectors, columns, scores, names.missing, table.typed).noted(*notes)


def _score_columns(cells: pd.DataFrame, named: str | None) -> pd.DataFrame | None:
    """Those that start with the name, such as `probability.cat`, if no column has it whole."""
    if named is None or find_column(cells.columns, named):
        return None
    columns = [column for column in cells.columns if plain(column).startswith(plain(named))]
    return cells[columns] if columns else None


def _unused(columns: Iterable[str], used: set[str]) -> tuple[str, ...]:
    unused = [name for name in columns if name not in used and name.strip() not in ("", "row")]
    return (f"These columns were not read: {_quoted(unused)}.",) if unused else ()


def _quoted(names: list[str]) -> str:
    return ", ".join(f'"{name}"' for name in names)
