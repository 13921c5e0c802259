"""Each method's best λ: chosen on validation rows over seeds, and reported on test rows."""

from typing import Any

import pandas as pd

from unleak.reporting.columns import METHOD, SCORES, SETTING
from unleak.reporting.formats import printable_scores
from unleak.storage.study_records import StudyRecord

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
            | _choose(sound[sound["regularizer"] == name], least_skill)
            for name in setting["regularizer"].unique()
        ]
    figures = [*SCORES, "leakage_within", "tpr_gap"]
    numbers = ["weight", "width", "seeds", *figures, *(f"{column}_sd" for column in figures)]
    table = pd.DataFrame(rows, columns=[*METHOD, *numbers, "verdict", "note"])
    return table.astype(dict.fromkeys(numbers, float) | {"seeds": "Int64"})


def _choose(candidates: pd.DataFrame, least_skill: float) -> dict[Any, Any]:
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
