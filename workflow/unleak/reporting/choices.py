"""Each method's best λ, and the model to use. Both are chosen on validation rows, over seeds."""

from typing import Any

import pandas as pd

from unleak.reporting.tables.columns import METHOD, SCORES, SETTING
from unleak.reporting.tables.formats import printable_scores
from unleak.store.study_records import StudyRecord

_SKILL = "validation_balanced_accuracy"


def choose_weights(candidates: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """The least leaky λ among those that cost at most `max_accuracy_loss`.

    The cost is counted from `none`, or from the most accurate method in a study without it.
    """
    rows = []
    for (task, encoder), setting in candidates.groupby(SETTING, sort=False):
        sound = setting[setting["sound"]]
        baseline = sound[sound["regularizer"].isin(study.baselines)]
        least_skill = (baseline if len(baseline) else sound)[_SKILL].max() - study.max_accuracy_loss
        rows += [
            {"task": task, "encoder": encoder, "regularizer": name}
            | _best_weight(sound[sound["regularizer"] == name], least_skill)
            for name in setting["regularizer"].unique()
        ]
    figures = [*SCORES, "leakage_within", "tpr_gap"]
    numbers = ["weight", "width", "seeds", *figures, *(f"{column}_sd" for column in figures)]
    table = pd.DataFrame(rows, columns=[*METHOD, *numbers, "verdict", "note"])
    return table.astype(dict.fromkeys(numbers, float) | {"seeds": "Int64"})


def _best_weight(candidates: pd.DataFrame, least_skill: float) -> dict[Any, Any]:
    if candidates.empty:
        return {"note": "every λ diverged or collapsed"}
    affordable = candidates[candidates[_SKILL] >= least_skill]
    if affordable.empty:
        nearest = candidates.nlargest(1, _SKILL).iloc[0]
        return nearest.to_dict() | {"note": "costs too much accuracy at every λ"}
    return affordable.nsmallest(1, "validation_leakage").iloc[0].to_dict() | {"note": ""}


def printable_weights(best: pd.DataFrame) -> pd.DataFrame:
    texts = printable_scores(best)
    return texts.assign(note=best["note"]) if best["note"].any() else texts


WITHIN_BUDGET = "within budget"
NEAREST = "nearest to budget"
NO_CANDIDATE = "every model diverged or collapsed"

_FIGURES = [*SCORES, "balanced_accuracy", "leakage_within"]
_NUMBERS = [
    "weight",
    "width",
    "seeds",
    *_FIGURES,
    *(f"{column}_sd" for column in _FIGURES),
    *("leakage_low", "leakage_high", "leakage_within_high", "leakage_pooled"),
    *("chance", "floor", "budget", "budget_within"),
    *("validation_leakage", "validation_leakage_within", "validation_excess", "excess"),
]


def recommend(candidates: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """One row for each task and encoder. `excess` is how far over the budget a candidate is."""
    judged = _against_budget(candidates, study)
    rows = [
        {"task": task, "encoder": encoder} | _choose(setting[setting["sound"]])
        for (task, encoder), setting in judged.groupby(SETTING, sort=False)
    ]
    table = pd.DataFrame(rows, columns=[*METHOD, "attribute", "choice", "verdict", *_NUMBERS])
    return table.astype(dict.fromkeys(_NUMBERS, float) | {"seeds": "Int64"})


def _against_budget(candidates: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """Without a budget of the user's, the limits of the verdict are the budget."""

    def budget(base: str) -> Any:
        return study.max_leakage or candidates[base] + study.tolerance

    def excess(prefix: str) -> Any:
        overall = candidates[f"{prefix}leakage"] - budget(f"{prefix}floor")
        within = candidates[f"{prefix}leakage_within"] - budget("chance_within")
        return pd.concat([overall, within], axis=1).max(axis=1)

    return candidates.assign(
        budget=budget("floor"),
        budget_within=budget("chance_within"),
        validation_excess=excess("validation_"),
        excess=excess(""),
    )


def _choose(sound: pd.DataFrame) -> dict[Any, Any]:
    if sound.empty:
        return {"choice": NO_CANDIDATE}
    qualified = sound[sound["validation_excess"] <= 0]
    if qualified.empty:
        return sound.nsmallest(1, "validation_excess").iloc[0].to_dict() | {"choice": NEAREST}
    ranked = qualified.sort_values(
        ["validation_balanced_accuracy", "validation_excess"], ascending=[False, True]
    )
    return ranked.iloc[0].to_dict() | {"choice": WITHIN_BUDGET}


def printable_recommendation(table: pd.DataFrame) -> pd.DataFrame:
    return printable_scores(table).assign(choice=table["choice"])
