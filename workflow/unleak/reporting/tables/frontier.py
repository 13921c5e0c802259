"""How much of the leak each candidate removes, at what cost, and what else its embedding keeps."""

import numpy as np
import pandas as pd

from unleak.reporting.tables.formats import MISSING, printable_candidates, printable_kept
from unleak.selection.columns import CANDIDATE, SETTING, SKILL
from unleak.store.study_records import StudyRecord

_TITLES = {"accuracy": "accuracy", "leakage": "strongest probe", "leakage_within": "within a label"}
_COLUMNS = [
    *CANDIDATE,
    *("width", "seeds", "sound", *_TITLES, *(f"{column}_sd" for column in _TITLES), "floor"),
    *("effective_rank", "other_label_accuracy", "other_label_chance", *SKILL),
]
_CLEAR = 2
"""A share is given of an excess that is so many times the margin of its own interval."""


def frontier_table(by_attribute: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """Say what each candidate removes and costs, counted from the widest `none`, as narrowing alone
    hides much.
    """
    keys = [*SETTING, "attribute"]
    baselines = by_attribute[by_attribute["regularizer"].isin(study.baselines)]
    widest = baselines.sort_values("width", ascending=False, kind="stable").drop_duplicates(keys)
    reference = by_attribute[keys].merge(widest, how="left", on=keys).set_axis(by_attribute.index)
    (before, before_margin), (after, margin) = map(_excess, (reference, by_attribute))
    left = after / before.where(before > _CLEAR * before_margin)
    # As if the two errors were independent. On the same rows they partly cancel.
    margin = np.hypot(margin, left * before_margin) / before
    margin = margin.mask(by_attribute["regularizer"] == reference["regularizer"], 0 * left)
    return by_attribute[_COLUMNS].assign(
        removed=(1 - left).clip(upper=1),
        accuracy_cost=reference["accuracy"] - by_attribute["accuracy"],
        attribute=by_attribute["attribute"],
        rebuilt=by_attribute["rebuilt"],
        removed_low=(1 - left - margin).clip(upper=1),
        removed_high=(1 - left + margin).clip(upper=1),
        neighbours=by_attribute["neighbours"],
    )


def _excess(table: pd.DataFrame) -> tuple[pd.Series, pd.Series]:
    """Leakage above the floor, and the margin of its interval."""
    return table["leakage"] - table["floor"], (table["excess_high"] - table["excess_low"]) / 2


def printable_frontier(table: pd.DataFrame) -> pd.DataFrame:
    def written(column: str, form: str) -> list[str]:
        return [MISSING if pd.isna(x) else format(x, form) for x in table[column]]

    texts = printable_candidates(table, _TITLES)
    texts["excess removed"] = written("removed", ".0%")
    ends = zip(written("removed_low", ".0%"), written("removed_high", ".0%"), strict=True)
    texts["95% interval"] = [low if low == high else f"{low} to {high}" for low, high in ends]
    texts["effective rank"] = written("effective_rank", ".1f")
    return texts.assign(**printable_kept(table))
