"""Each method's best λ: chosen on validation rows over seeds, and reported on test rows."""

from typing import Any

import pandas as pd

from unleak.reporting.formats import MISSING, score
from unleak.storage.study_records import StudyRecord
from unleak.study.paths import format_weight

SETTING = ["task", "encoder"]
SCORES = {"accuracy": "accuracy", "leakage_paper": "paper's probe", "leakage": "strongest probe"}


def choose_weights(models: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """The least leaky λ among those that cost at most `max_accuracy_loss`.

    The cost is counted from `none`, or from the most accurate method in a study without it. A λ
    with a diverged or collapsed seed is no candidate: its other seeds would flatter it.
    """
    rows = []
    for (task, encoder), setting in models.groupby(SETTING, sort=False):
        by_weight = setting.groupby(["regularizer", "weight"], sort=False)
        sound = by_weight.filter(lambda seeds: (seeds["status"] == "ok").all())
        candidates = _over_seeds(sound)
        baseline = candidates[candidates["regularizer"].isin(study.baselines)]
        reference = (baseline if len(baseline) else candidates)["validation_accuracy"].max()
        rows += [
            {"task": task, "encoder": encoder, "regularizer": name}
            | _choose(
                candidates[candidates["regularizer"] == name], reference - study.max_accuracy_loss
            )
            for name in setting["regularizer"].unique()
        ]
    numbers = ["weight", "seeds", *SCORES, *(f"{column}_sd" for column in SCORES)]
    table = pd.DataFrame(rows, columns=[*SETTING, "regularizer", *numbers, "note"])
    return table.astype(dict.fromkeys(numbers, float) | {"seeds": "Int64"})


def _over_seeds(models: pd.DataFrame) -> pd.DataFrame:
    means = [*SCORES, "validation_accuracy", "validation_leakage"]
    groups = models.groupby(["regularizer", "weight"], sort=False)
    summary = groups[means].mean().join(groups[list(SCORES)].std().add_suffix("_sd"))
    return summary.assign(seeds=groups.size()).reset_index()


def _choose(candidates: pd.DataFrame, least_accuracy: float) -> dict[Any, Any]:
    if candidates.empty:
        return {"note": "every λ diverged or collapsed"}
    affordable = candidates[candidates["validation_accuracy"] >= least_accuracy]
    if affordable.empty:
        nearest = candidates.nlargest(1, "validation_accuracy").iloc[0]
        return nearest.to_dict() | {"note": "costs too much accuracy at every λ"}
    return affordable.nsmallest(1, "validation_leakage").iloc[0].to_dict() | {"note": ""}


def printable_weights(best: pd.DataFrame) -> pd.DataFrame:
    texts = best[[*SETTING, "regularizer"]].copy()
    texts["λ"] = [
        MISSING if pd.isna(weight) else format_weight(weight) for weight in best["weight"]
    ]
    for column, title in SCORES.items():
        texts[title] = list(map(score, best[column], best[f"{column}_sd"]))
    return texts.assign(note=best["note"]) if best["note"].any() else texts
