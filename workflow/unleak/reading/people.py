"""A column that looks like a person's id. Unless it is the group, a person's rows go untested."""

import re
import shlex

import pandas as pd

from unleak.errors import InputError
from unleak.reading.categories import plain_columns
from unleak.reading.names import is_id_name, words

_PERSON = re.compile(
    r"(.* )?(user|author|person|people|speaker|writer|patient|subject|participant|respondent"
    r"|customer|client|member|account|owner|student|employee|worker|reviewer|sender|caller|player"
    r"|candidate|applicant|individual|household|email|screen|nick)s?"
    r" ?(id|name|key|no|nr|num|number|hash|uuid|guid|code|handle|address)?|uid|pid|handle|login"
)
_ORDINARY = re.compile(
    r"(.* )?(country|nation|nationality|state|region|province|county|city|language|dialect|age"
    r"|year|month|date|day|category|class|label|type|topic|occupation|job|education)( id| code)?"
)
_LEAST_PEOPLE, _LEAST_UNNAMED = 3, 10
_LEAST_SHARE, _LEAST_SHARE_UNNAMED = 0.01, 0.05
"""The least share of the rows that have the value of an earlier one."""
_AGREEMENT, _AGREEMENT_OF_NUMBERS = 0.85, 0.97
"""Numbers with no telling name need more: a survey's weights agree in sex at 0.9."""
_MOST_WORDS = 4


def person_column(cells: pd.DataFrame, attributes: pd.DataFrame) -> str | None:
    """Find a column whose values repeat, and that is named like a person or fixes the attribute as
    one does.

    `cells` are the columns that have no role, and `attributes` are categories of the same rows.
    """
    found = [
        name
        for name, ids in plain_columns(cells).items()
        if _is_person(words(name), is_id_name(name), ids, attributes)
    ]
    return min(found, key=lambda name: not is_person_name(name), default=None)


def is_person_name(name: str) -> bool:
    return bool(_PERSON.fullmatch(words(name)))


def ask_for_group(column: str) -> InputError:
    return InputError(
        f"The column \"{column}\" looks like a person's id. What one row hides, a person's rows "
        f"together may give away. Add --group {shlex.quote(column)}, or --no-group if the rows "
        "are independent. In Python and in a study file, those are group and no_group."
    )


def _is_person(name: str, is_id: bool, ids: "pd.Series[str]", attributes: pd.DataFrame) -> bool:
    is_repeat = ids.notna() & ids.duplicated()
    people, share = ids[is_repeat].nunique(), is_repeat.mean()
    if people < _LEAST_PEOPLE or share < _LEAST_SHARE:
        return False
    if ids.dropna().str.count(" ").median() >= _MOST_WORDS:
        return False
    if _PERSON.fullmatch(name):
        # An e-mail's subject or a kind of account has a few values, each with every attribute.
        if is_id or people >= _LEAST_UNNAMED:
            return True
    elif _ORDINARY.fullmatch(name) or not (
        is_id or (people >= _LEAST_UNNAMED and share >= _LEAST_SHARE_UNNAMED)
    ):
        return False
    if is_id or pd.to_numeric(ids.dropna(), errors="coerce").isna().any():
        return any(_agrees(ids, values, _AGREEMENT) for _, values in attributes.items())
    return any(
        _agrees(ids, values, _AGREEMENT_OF_NUMBERS) and not _is_cut_from(values, ids)
        for _, values in attributes.items()
    )


def _agrees(ids: pd.Series, values: pd.Series, least: float) -> bool:
    return bool(agreement(ids, values)["beyond_chance"].mean() > least)


def agreement(ids: pd.Series, values: pd.Series) -> pd.DataFrame:
    """Each repeated id's `rows`, and how often two of them agree in `values` `beyond_chance`.

    That is 1 if all do, and about 0 if they agree as often as any two rows.
    """
    pairs = pd.DataFrame({"id": ids.to_numpy(), "value": values.to_numpy()}).dropna()
    counts = pairs.value_counts()
    sizes = counts.groupby("id").sum()
    agreeing = (counts * (counts - 1)).groupby("id").sum() / (sizes * (sizes - 1))
    by_chance = min(1 - 1e-9, (pairs["value"].value_counts(normalize=True) ** 2).sum())
    beyond = (agreeing - by_chance) / (1 - by_chance)
    return pd.DataFrame({"rows": sizes, "beyond_chance": beyond})[sizes > 1]


def _is_cut_from(values: pd.Series, ids: "pd.Series[str]") -> bool:
    """Whether they are a measurement, with fractions or with the attribute as its ranges."""
    known = (ids.notna() & values.notna()).to_numpy()
    numbers = pd.to_numeric(ids[known])
    ordered = values[known].to_numpy()[numbers.to_numpy().argsort()]
    are_ranges = (ordered[1:] != ordered[:-1]).sum() < values.nunique()
    # People are numbered from 0 or 1, and may have been sorted by the attribute first.
    return bool((numbers % 1 != 0).any() or (are_ranges and numbers.min() not in (0, 1)))
