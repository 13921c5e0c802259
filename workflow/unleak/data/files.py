"""The files that `unleak audit` takes: a table, an archive of arrays, or vectors and a table."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unleak.data.arrays import Keywords, as_list, from_arrays
from unleak.data.columns import Rules
from unleak.data.submission import Submission
from unleak.errors import InputError
from unleak.reading.arrays import VectorFile, Vectors, read_arrays, vector_key
from unleak.reading.bits import unpacked
from unleak.reading.categories import is_filled, require_filled
from unleak.reading.dimensions import ASK, dimension_names, embedding_in, find_embedding
from unleak.reading.frames import as_cells
from unleak.reading.names import find_column, plain, require_column, require_columns
from unleak.reading.pairing import id_columns, pair, require_order
from unleak.reading.tables import Table, read_user_table, reading, without_nesting
from unleak.reading.vectors import from_lists
from unleak.settings.probes import ProbeSettings
from unleak.store.checksums import checksum
from unleak.store.paths import OTHER_LABEL
from unleak.store.study_records import Origin

_TABLE_ENDINGS = (
    "csv",
    "tsv",
    "parquet",
    "jsonl",
    "xlsx",
    "arrow",
    "feather",
    "csv.gz",
    "tsv.gz",
    "jsonl.gz",
)


@dataclass(frozen=True)
class Names:
    """What the user calls each column."""

    roles: Mapping[str, str | None]
    """The name of each role's column. None means the role's own name, if there is such a column."""
    embedding: str | None = None
    ignored: tuple[str, ...] = ()
    sheet: str | None = None
    attributes: tuple[str, ...] = ()
    rules: Rules = field(default_factory=Rules)
    encoding: str | None = None
    id: str | None = None

    @classmethod
    def of(
        cls,
        attribute: Any,
        roles: Mapping[str, Any],
        keywords: Keywords,
        embedding: str | None,
        ignore: Any,
        sheet: str | None,
        encoding: str | None,
        usual: Collection[str] = (),
    ) -> Self:
        """Read a command's keywords. If it names no attribute, edges are of the `usual` ones."""
        attributes = tuple(as_list(attribute))
        if not all(isinstance(name, str | None) for name in (*attributes, *roles.values())):
            raise InputError("With a file of embeddings, give the names of columns, not values.")
        rules = keywords.rules(attributes or usual or ["attribute"])
        ignored = tuple(as_list(ignore))
        return cls(roles, embedding, ignored, sheet, attributes, rules, encoding, keywords.id)

    @property
    def wanted(self) -> tuple[str, ...]:
        return self.attributes or ("attribute",)

    def kept(self, columns: Iterable[str], elsewhere: Iterable[str] = ()) -> list[str]:
        """An ignored name is that of one of `columns`, or of a column `elsewhere`."""
        present = list(columns)
        known = dict.fromkeys([*present, *elsewhere])
        dropped = {column for name in self.ignored for column in require_columns(known, name)}
        return [column for column in present if column not in dropped]

    def table(self, path: Path) -> Table:
        return read_user_table(path, self.wanted[0], self.sheet, self.encoding)

    def vector_file(self, path: Path, table: Table) -> VectorFile:
        ids = [*table.cells.columns, *(id_columns(self.id) if self.id else ())]
        return VectorFile(path, self.embedding, self.encoding, self.ignored, ids, ask=ASK)

    def find(self, columns: list[str]) -> tuple[list[str], dict[str, str]]:
        """The attributes' columns, and that of each other role that has one."""
        attributes = [require_column(columns, n, "Name it with --attribute.") for n in self.wanted]
        found = {role: require_column(columns, name) for role, name in self.roles.items() if name}
        if len({*attributes, *found.values()}) < len(attributes) + len(found):
            raise InputError("one column is named for two roles.")
        for role in (
            self.roles.keys() - found.keys() - ({"group"} if self.rules.no_group else set())
        ):
            if (own := find_column(columns, role)) and own not in (*attributes, *found.values()):
                found[role] = own
        return attributes, {role: found[role] for role in self.roles if role in found}


def read_submission(path: Path, names: Names, table: Path | None = None) -> Submission:
    found = _whole_or_table(path, names, table)
    if isinstance(found, Submission):
        return found
    described = names.table(found)
    return with_vectors(found, described, names, names.vector_file(path, described).read(), path)[0]


def read_sample(
    path: Path, names: Names, table: Path | None, most: int, settings: ProbeSettings
) -> Submission:
    """Read a sample of the rows. Of vectors in a file of their own, no more is ever in memory."""
    found = _whole_or_table(path, names, table)
    if isinstance(found, Submission):
        return found.sample(most, settings)[0]
    source = names.vector_file(path, described := names.table(found))
    beside = source.beside()
    whole, order = with_vectors(found, described, names, Vectors(beside[[]], beside), path)
    given, chosen = whole.sample(most, settings)
    vectors = source.read(np.isin(np.arange(len(order)), order[chosen]))
    numbers = vectors.numbers.loc[order[chosen] + 1]
    given = replace(given, vectors=numbers.to_numpy(), dimensions=dimension_names(numbers))
    return given.noted(*vectors.notes)


def _whole_or_table(path: Path, names: Names, table: Path | None) -> Submission | Path:
    """All that `path` holds, or the table of its vectors."""
    if table is not None:
        return table
    with reading(path):
        arrays = read_arrays(path)
        is_whole = arrays is None or (len(arrays) > 1 and names.id is None)
        if not is_whole:
            return _table_beside(path)
        if arrays is not None:
            return _from_archive(arrays, names)
        if names.id is not None:
            raise InputError("--id pairs vectors with a table. Give that table with --table.")
    described = names.table(path)
    with reading(path):
        return _from_table(described, names, path)


def origin_of(given: Submission, *files: Path | None) -> Origin:
    return Origin(
        files={p.name: checksum(p) for p in dict.fromkeys([*files, given.table_file]) if p},
        label=given.columns.get("label"),
        group=given.columns.get("group"),
    )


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
    attributes, found = names.find(kept)
    free = {key: arrays[key] for key in kept if key not in (*attributes, *found.values())}
    found["embeddings"] = vector_key(free, names.embedding)
    named = {name: arrays[key] for name, key in zip(names.wanted, attributes, strict=True)}
    columns = {role: arrays[key] for role, key in found.items()}
    shape, used = columns["embeddings"].shape[:1], {*attributes, *found.values()}
    others = {
        key: array for key, array in arrays.items() if array.shape == shape and key not in used
    }
    given = from_arrays(columns, named, names.rules, pd.DataFrame(others))
    return replace(given, columns=found).noted(*_unused(kept, used))


@dataclass(frozen=True)
class _Roles:
    """A table's columns, by what they are for."""

    table: Table
    names: Names
    attributes: list[str]
    found: dict[str, str]
    scores: pd.DataFrame | None
    free: pd.DataFrame
    """The columns that have no role, and are not ignored."""
    others: pd.DataFrame
    """The same, with the ignored ones."""

    @classmethod
    def of(cls, table: Table, names: Names, elsewhere: Iterable[str] = ()) -> Self:
        cells, kept = table.cells, names.kept(table.cells.columns, elsewhere)
        scores = _score_columns(cells.loc[:, cells.columns.isin(kept)], names.roles.get("scores"))
        if scores is not None:
            cells, kept = cells.drop(columns=scores.columns), [c for c in kept if c not in scores]
            names = replace(names, roles={r: n for r, n in names.roles.items() if r != "scores"})
        attributes, found = names.find(kept)
        others = cells.drop(columns=[*attributes, *found.values()])
        if "scores" in found:
            scores = pd.DataFrame(from_lists(cells[found.pop("scores")]))
        for role, name in names.roles.items():
            if name and (role == "group" or role.startswith(OTHER_LABEL)):
                require_filled(cells[found[role]])
        # Our own files have these columns even where a task has nothing to put in them.
        found = {role: column for role, column in found.items() if is_filled(cells[column])}
        free = others.loc[:, others.columns.isin(kept)]
        return cls(table, names, attributes, found, scores, free, others)

    def submission(
        self, path: Path | None, vectors: pd.DataFrame, others: pd.DataFrame
    ) -> Submission:
        cells, names = self.table.cells, self.names
        columns = {role: cells[column] for role, column in self.found.items()}
        named = {name: cells[c] for name, c in zip(names.wanted, self.attributes, strict=True)}
        given = Submission.of(
            vectors.to_numpy(), named, columns, self.scores, names.rules, others, self.table.typed
        )
        dimensions = dimension_names(vectors)
        return replace(given, columns=self.found, table_file=path, dimensions=dimensions)


def read_whole_frame(frame: pd.DataFrame, names: Names) -> Submission:
    """Read a frame that holds both the vectors and their rows, as a file of it would be read."""
    return _from_table(Table(without_nesting(as_cells(frame)), typed=True), names)


def _from_table(table: Table, names: Names, path: Path | None = None) -> Submission:
    roles = _Roles.of(table, names)
    dimensions, notes = find_embedding(roles.free, names.embedding)
    numbers, of_bits = unpacked(embedding_in(roles.free, dimensions))
    has_names = len(dimensions) == numbers.shape[1] > 1
    vectors = pd.DataFrame(numbers, columns=dimensions if has_names else None, copy=False)
    # Where all numbers were taken, a person's may be among them.
    others = roles.others if notes else roles.others.drop(columns=dimensions)
    unused = _unused(roles.free.columns, set(dimensions))
    return roles.submission(path, vectors, others).noted(*notes, *of_bits, *unused)


def with_vectors(
    path: Path,
    table: Table,
    names: Names,
    vectors: Vectors,
    source: Path,
    notes_unused: bool = True,
) -> tuple[Submission, NDArray[np.intp]]:
    """The rows of the table at `path`, and for each the place of its vector in `source`."""
    with reading(path):
        roles = _Roles.of(table, names, vectors.beside.columns)
        kept = names.kept(vectors.beside.columns, table.cells.columns)
        pairing = pair(
            vectors.beside.loc[:, vectors.beside.columns.isin(kept)], table.cells, names.id
        )
        if source != path:
            require_order(pairing, source, path)
        vectors = vectors.in_order(pairing.order, table.cells.index)
        beside = vectors.beside.drop(columns=list(table.cells.columns), errors="ignore")
        given = roles.submission(path, vectors.numbers, pd.concat([roles.others, beside], axis=1))
    unused = _unused(roles.free.columns, {pairing.column or ""}) if notes_unused else ()
    if pairing.own_column is not None:
        given = replace(given, columns={**given.columns, "id": pairing.own_column})
    order = np.arange(len(table.cells)) if pairing.order is None else pairing.order
    return given.noted(*pairing.notes, *vectors.notes, *unused), order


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
