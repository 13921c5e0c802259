"""Which vector belongs to which row of a table. Wrongly paired, any embedding leaks nothing."""

import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unleak.errors import InputError
from unleak.reading.categories import as_groups, plain_columns
from unleak.reading.containers import has_own_order
from unleak.reading.names import find_column, is_id_name, is_index_name, require_column

_LISTED = 3
_IN_ORDER = "If both files have the rows in one order, remove that column from the vectors' file."

Ids = dict[str, "pd.Series[str]"]


@dataclass(frozen=True)
class Pairing:
    order: NDArray[np.intp] | None = None
    """The place of the vector of each row of the table. None where that is its own place."""
    column: str | None = None
    """The table's column of ids."""
    own_column: str | None = None
    """The column of ids in the vectors' file."""

    @property
    def notes(self) -> tuple[str, ...]:
        if self.column is None:
            return ()
        return (f'The vectors were paired with the table\'s rows by "{self.column}".',)


def require_order(pairing: Pairing, *sources: Path) -> None:
    """Refuse to pair by their places the rows of a folder that has them in no known order."""
    for source in sources if pairing.column is None else ():
        if not has_own_order(source):
            raise InputError(
                f"The parts of {source} are in no known order, so its rows cannot be paired by "
                "their places. Give the vectors and the table a column of ids."
            )


def require_matched(name: str, rows: int, embeddings: int) -> None:
    if rows != embeddings:
        raise InputError(
            f"The rows do not match: there are {embeddings:,} embeddings, and {rows:,} rows of "
            f"{name}. Give one for each, in the same order."
        )


def id_columns(named: str) -> tuple[str, str]:
    """The vectors' column and the table's, from `COL` or `VECTORS_COL=TABLE_COL`."""
    own, _, other = named.partition("=")
    return own, other or own


def pair(beside: pd.DataFrame, cells: pd.DataFrame, named: str | None) -> Pairing:
    """Pair vectors with a table's rows.

    `beside` has the other columns of the vectors' file, and `cells` are the table's.
    """
    if named is not None:
        name, other = id_columns(named)
        columns = (
            beside[_named_id(beside, name, "=" in named)],
            cells[require_column(cells.columns, other)],
        )
        return _joined(*(as_groups(column)[0] for column in columns))
    own = plain_columns(beside)
    theirs = plain_columns(cells) if own else {}
    shared = {
        name: theirs[found] for name in own if (found := find_column(theirs, name)) is not None
    }
    key = next(_keys(own, shared), None)
    if key is None:
        _require_no_other_ids(own, theirs)
        require_matched("this table", len(cells), len(beside))
    pairing = Pairing() if key is None else _joined(own[key], shared[key])
    for name, ids in shared.items():
        paired = own[name] if pairing.order is None else own[name].iloc[pairing.order]
        is_reordered = not _same(paired, ids) and _same(paired.sort_values(), ids.sort_values())
        if is_reordered and not (key is not None and is_index_name(name)):
            how = "their order" if key is None else f'"{key}"'
            raise InputError(
                f"The vectors' file has {_called(name)} too, and paired by {how}, the rows do not "
                "agree in it. Give both files a column of ids, and name it with --id."
            )
    return pairing


def _named_id(own: pd.DataFrame, name: str, is_exact: bool) -> str:
    """One name may be the table's alone, if the vectors have just one id, as word2vec's do."""
    if own.columns.empty:
        raise InputError("The vectors carry no ids, so --id cannot pair them. Save the ids too.")
    ids = [column for column in own.columns if is_id_name(column)]
    if len(ids) == 1 and not is_exact and find_column(own.columns, name) is None:
        return ids[0]
    try:
        return require_column(own.columns, name, "Name both, as in --id VECTORS_COL=TABLE_COL.")
    except InputError as error:
        raise InputError(f"The vectors' file does not fit --id: {error}") from None


def _keys(own: Ids, shared: Ids) -> Iterator[str]:
    """The shared columns that may pair the rows, the best first."""
    named = [name for name in shared if is_id_name(name)]
    yield from (name for name in named if own[name].is_unique and shared[name].is_unique)
    for name, ids in shared.items():
        # An index that merely counts may have been reset since.
        is_doubtful = is_index_name(name) and (_counts(own[name]) or _counts(ids))
        if own[name].is_unique and _overlap(own[name], ids) and not is_doubtful:
            yield name
    # A person's id that agrees in every row leaves nothing to pair. Any other will be refused.
    yield from (name for name in named if not _same(own[name], shared[name]))


def _require_no_other_ids(own: Ids, theirs: Ids) -> None:
    """Ids under two names, or ids that the table lacks, may or may not be in the table's order."""
    for name, ids in own.items():
        if ids.nunique() <= len(ids) / 2 or (is_index_name(name) and _counts(ids)):
            continue
        alike = [other for other, values in theirs.items() if _overlap(ids, values)]
        if any(_same(ids, theirs[other]) for other in alike):
            continue
        if _counts(ids):
            alike = [other for other in alike if not _counts(theirs[other])]
        elif is_id_name(name):
            alike += [c for c, values in theirs.items() if is_id_name(c) and values.is_unique]
        if alike:
            raise InputError(
                f'The vectors carry ids in {_called(name)}, and the table has "{alike[0]}", which '
                f"differs from it row by row. To pair them, add --id "
                f"{shlex.quote(f'{name}={alike[0]}')}. {_IN_ORDER}"
            )
        are_ids = is_id_name(name) or _counts(ids, in_any_order=True)
        if are_ids and not _are_sorted(ids):
            raise InputError(
                f"The vectors carry ids in {_called(name)}, out of order, and the table has none. "
                f"Give it those ids too, and name them with --id. {_IN_ORDER}"
            )


def _joined(own: "pd.Series[str]", theirs: "pd.Series[str]") -> Pairing:
    sides = {"the vectors": (own, theirs), "the table": (theirs, own)}
    for side, (ids, _) in sides.items():
        if ids.isna().any():
            raise InputError(
                f'In {side}, row {ids.isna().idxmax()} has no "{ids.name}" to pair by.'
            )
        if len(repeated := ids[ids.duplicated()].unique()):
            raise InputError(
                f'In {side}, "{ids.name}" repeats {_listed(list(repeated))}, so it cannot pair the '
                "rows. Give each row an id of its own, or name another column with --id."
            )
    for side, (ids, others) in sides.items():
        if len(alone := ids[~ids.isin(others)]):
            raise InputError(
                f'In {side}, "{ids.name}" has {_listed(list(alone))} with no partner in the other '
                "file. Remove those rows, or name another column with --id."
            )
    order = None if _same(own, theirs) else pd.Index(own).get_indexer(pd.Index(theirs))
    return Pairing(order, str(theirs.name), str(own.name))


def _same(first: pd.Series, second: pd.Series) -> bool:
    return first.reset_index(drop=True).equals(second.reset_index(drop=True))


def _overlap(ids: pd.Series, others: pd.Series) -> bool:
    return bool(ids.dropna().drop_duplicates().isin(others).sum() > min(len(ids), len(others)) / 2)


def _counts(ids: "pd.Series[str]", in_any_order: bool = False) -> bool:
    if not ids.str.fullmatch(r"\d{1,15}").all():
        return False
    numbers = ids.astype(np.int64).to_numpy()
    return bool((np.diff(np.sort(numbers) if in_any_order else numbers) == 1).all())


def _are_sorted(ids: "pd.Series[str]") -> bool:
    """As texts, or as numbers, among which `doc9` comes before `doc10`."""
    by_length = pd.MultiIndex.from_arrays([ids.str.len(), ids])
    return ids.is_monotonic_increasing or by_length.is_monotonic_increasing


def _called(name: str) -> str:
    return f'the column "{name}"' if name.strip() else "a column with no name"


def _listed(ids: list[str]) -> str:
    shown = ", ".join(f'"{each[:60]}"' for each in ids[:_LISTED])
    if len(ids) == 1:
        return f"the id {shown}"
    return f"{len(ids):,} ids ({shown}{', ...' if len(ids) > _LISTED else ''})"
