"""Pairing the rows of the pandas objects that a program hands over."""

from typing import Any

import pandas as pd

from unleak.errors import InputError
from unleak.reading.names import find_column, is_id_name
from unleak.reading.pairing import id_columns, pair
from unleak.reading.people import is_person_name


def as_cells(frame: pd.DataFrame) -> pd.DataFrame:
    """A frame as a file would hold it: each named index is a column, and all names are text."""
    levels = [name for name in frame.index.names if name is not None and name not in frame]
    return frame.reset_index(levels).reset_index(drop=True).rename(columns=str)


def without_ids(given: dict[str, Any], named: str | None) -> dict[str, Any]:
    """Make the column of ids each frame's index. In the embeddings, an id is no dimension."""
    given = dict(given)
    for role, values in given.items() if named is not None else ():
        name = id_columns(str(named))[role != "embeddings"]
        if isinstance(values, pd.DataFrame) and find_column(map(str, values), name):
            values = values.rename(columns=str)
            given[role] = values = values.set_index(find_column(values.columns, name))
        if not (isinstance(values, pd.Series | pd.DataFrame) and values.index.name is not None):
            raise InputError(f'id="{named}" needs {role} as a pandas object that has those ids.')
    if isinstance(embeddings := given["embeddings"], pd.DataFrame):
        for name in map(str, embeddings.columns):
            if is_id_name(name) or is_person_name(name):
                raise InputError(
                    f'The embeddings have a column "{name}", which is no dimension. If it names '
                    f'the rows, give id="{name}". If it names people, take it out, and give it as '
                    "group."
                )
    return given


def by_index(given: dict[str, Any]) -> dict[str, Any]:
    """Put all pandas objects in the embeddings' order.

    An index that merely counts, as a new frame's does, may or may not name the rows. A wrong guess
    would pair them at random and hide any leak, so there is none.
    """
    indexes = {
        role: v.index for role, v in given.items() if isinstance(v, pd.Series | pd.DataFrame)
    }
    first, order = next(iter(indexes.items()), ("", pd.Index([])))
    matched = {}
    for role, index in indexes.items():
        if index.equals(order):
            continue
        if first != "embeddings" or not all(map(_names_rows, (index, order))):
            raise InputError(
                f"The index of {role} differs from that of {first}. If it names the rows, give "
                f"{role}.loc[{first}.index]. If the rows are in the same order, give "
                f"{role}.to_numpy()."
            )
        # A table may describe more rows than there are embeddings.
        wanted = given[role][index.isin(order)] if order.isin(index).all() else given[role]
        own, theirs = (pd.DataFrame({"index": i.to_flat_index()}) for i in (wanted.index, order))
        places = pair(theirs, own, "index").order
        matched[role] = (wanted if places is None else wanted.iloc[places.argsort()]).set_axis(
            order
        )
    return given | matched


def _names_rows(index: pd.Index) -> bool:
    return index.name is not None or not index.equals(pd.RangeIndex(len(index)))
