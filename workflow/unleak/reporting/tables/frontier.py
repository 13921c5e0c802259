"""How much of the leak each candidate removes, at what cost, and what else its embedding keeps."""

import pandas as pd

from unleak.reporting.tables.columns import CANDIDATE, SETTING
from unleak.reporting.tables.formats import MISSING, printable_candidates, score
from unleak.store.study_records import StudyRecord

_TITLES = {"accuracy": "accuracy", "leakage": "strongest probe", "leakage_within": "within a label"}
_COLUMNS = [
    *CANDIDATE,
    *("width", "seeds", "sound", *_TITLES, *(f"{column}_sd" for column in _TITLES), "floor"),
    *("effective_rank", "other_label_accuracy", "other_label_chance"),
]


def frontier_table(candidates: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """`removed` and `accuracy_cost` count from the widest `none`: narrowing alone hides much."""
    baselines = candidates[candidates["regularizer"].isin(study.baselines)]
    widest = baselines.sort_values("width", ascending=False, kind="stable").drop_duplicates(SETTING)
    table = candidates[_COLUMNS]
    reference = table[SETTING].merge(widest, how="left", on=SETTING).set_axis(table.index)
    excess = reference["leakage"] - reference["floor"]
    return table.assign(
        removed=(reference["leakage"] - table["leakage"]) / excess.where(excess > 0),
        accuracy_cost=reference["accuracy"] - table["accuracy"],
    )


def printable_frontier(table: pd.DataFrame) -> pd.DataFrame:
    def written(column: str, form: str) -> list[str]:
        return [MISSING if pd.isna(x) else format(x, form) for x in table[column]]

    texts = printable_candidates(table, _TITLES)
    texts["excess removed"] = written("removed", ".0%")
    texts["effective rank"] = written("effective_rank", ".1f")
    if table["other_label_accuracy"].notna().any():
        texts["second label"] = table["other_label_accuracy"].map(score)
    if not table["sound"].all():
        texts["note"] = table["sound"].map({True: "", False: "a run collapsed or diverged"})
    return texts
