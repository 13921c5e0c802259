"""Values that only a few people have. They could name those people, so no export may hold one."""

import math
from collections.abc import Sequence

import pandas as pd

from unleak.data.dataset import FEATURE, Rows
from unleak.data.wordpiece import users_of_words
from unleak.errors import InputError
from unleak.store.data_records import LEAST_PEOPLE

_STAND_IN = "rare value {}"


def people_of(table: pd.DataFrame) -> "pd.Series[int]":
    """One number for each person: a group, or else a text with its repeats, or else a row."""
    known = [table[c] for c in ("group", "text") if c in table and table[c].notna().any()]
    codes = pd.Series((known[0] if known else table.index).factorize()[0], table.index)
    return codes.where(codes >= 0, -(codes < 0).cumsum())


def least_people(people: "pd.Series[int]") -> int:
    """What half of all people have singles out none of them, however few they are."""
    return min(LEAST_PEOPLE, math.ceil(people.nunique() / 2))


def is_rare(values: pd.Series, people: "pd.Series[int]") -> "pd.Series[bool]":
    """Say for each row, whether too few people have its value. An empty one says nothing."""
    return (people.groupby(values).transform("nunique") < least_people(people)) & (values != "")


def without_rare_labels(rows: Rows) -> Rows:
    """Such a class is often a slip, such as a name in the wrong column, and cannot be learned."""
    reason = f"label of under {LEAST_PEOPLE} people"
    kept = rows.keep(~is_rare(rows.table["label"], people_of(rows.table)), reason)
    if kept.table["label"].nunique() < min(2, rows.table["label"].nunique()):
        raise InputError(
            f"Too few rows or groups: two classes of the label need {LEAST_PEOPLE} people each. "
            "Add rows of the rarer classes."
        )
    return kept


def stand_ins(values: pd.Series, people: "pd.Series[int]") -> dict[object, str]:
    """Another name for each rare attribute value, under which it is hidden and audited as ever."""
    rare = values[is_rare(values, people)].drop_duplicates()
    return {value: _STAND_IN.format(place) for place, value in enumerate(rare, 1)}


def holds_rare_values(stored: pd.DataFrame, learns_vocabulary: bool) -> bool:
    """Whether a model that an earlier release trained on these rows may hold one."""
    named = [c for c in stored.columns if c.partition(".")[0] in ("label", "attribute")]
    training = stored[stored["split"] == "train"]
    categories = training.select_dtypes(exclude="number").filter(regex=f"^{FEATURE}").columns
    if _any_rare(stored, named) or _any_rare(training, list(categories)):
        return True
    if not learns_vocabulary:
        return False
    people = people_of(training)
    users = users_of_words(training["text"].tolist(), people.tolist(), least_people(people))
    return min(map(len, users.values())) < least_people(people)


def _any_rare(table: pd.DataFrame, columns: Sequence[str]) -> bool:
    people = people_of(table)
    return any(is_rare(table[column], people).any() for column in columns)
