"""A study's ladder, from the richest embedding to the poorest: what each rung hides and keeps."""

import pandas as pd

from unleak.reporting.tables.formats import MISSING, printable_candidates, printable_kept, score
from unleak.selection.choices import WITHIN_BUDGET, recommend
from unleak.selection.columns import CANDIDATE, KEPT, SETTING, SKILL
from unleak.store.study_records import StudyRecord

_TITLES = {"accuracy": "accuracy", "leakage": "leakage", "leakage_within": "within a label"}
_KEPT = ["other_label_accuracy", *KEPT, "codes", "certified", "certified_within"]


def ladder_table(candidates: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """The baselines stand above it, as rung 0."""
    rungs = {method.name: method.rung for method in study.methods if method.rung}
    rungs = dict.fromkeys(study.baselines if rungs else (), 0) | rungs
    table = candidates.assign(rung=candidates["regularizer"].map(rungs)).dropna(subset="rung")
    choices = table[CANDIDATE].merge(recommend(candidates, study), "left", CANDIDATE)["choice"]
    table = table.assign(
        passes=table["sound"] & (table["deciding_excess"] <= 0),
        recommended=(choices == WITHIN_BUDGET).to_numpy(),
    )
    scores = [*_TITLES, *(f"{column}_sd" for column in _TITLES), *_KEPT]
    columns = [
        *CANDIDATE,
        "rung",
        "attribute",
        "width",
        *scores,
        "passes",
        "recommended",
        "verdict",
        *SKILL,
        "sound",
        "leakage_pooled",
    ]
    return table[columns].astype({"rung": int}).sort_values([*SETTING, "rung"], kind="stable")


def printable_ladder(table: pd.DataFrame) -> pd.DataFrame:
    texts = printable_candidates(table, _TITLES)
    if table["leakage_pooled"].notna().any():
        texts["a group together"] = table["leakage_pooled"].map(score)
    texts = texts.assign(**printable_kept(table))
    if table["certified"].notna().any():
        texts["certified"] = table["certified"].map(score)
    outcome = table["passes"].map({True: "passes", False: "does not pass"})
    texts["outcome"] = outcome.mask(table["recommended"], "recommended")
    return texts.assign(verdict=table["verdict"].astype(object).fillna(MISSING))
