"""The leakage budget, and all that is chosen by it. Validation rows alone choose."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from unleak.reporting.results import Result
from unleak.reporting.tables.columns import AUDIT_FIGURES, CANDIDATE, METHOD, SCORES, SETTING
from unleak.reporting.tables.formats import printable_scores
from unleak.store.audit_records import WORST_FIRST
from unleak.store.study_records import StudyRecord

WITHIN_BUDGET = "within budget"
NEAREST = "nearest to budget"
NO_CANDIDATE = "every model diverged or collapsed"

_SKILL = "validation_balanced_accuracy"


def over_seeds(models: pd.DataFrame) -> pd.DataFrame:
    """Each candidate, a method at one λ: means, deviations as `_sd`, and the worst verdict.

    It is `sound` unless a seed diverged or collapsed: its other seeds would flatter it.
    """
    figures = ["accuracy", "validation_accuracy", "chance", "width", *AUDIT_FIGURES]
    groups = models.assign(sound=models["status"] == "ok").groupby(CANDIDATE, sort=False)
    summary = groups[figures].mean().join(groups[figures].std().add_suffix("_sd"))
    return summary.assign(
        attribute=groups["attribute"].first(),
        seeds=groups.size(),
        sound=groups["sound"].all(),
        verdict=groups["verdict"].agg(_worst),
    ).reset_index()


def _worst(verdicts: pd.Series) -> str | None:
    return next((verdict for verdict in WORST_FIRST if (verdicts == verdict).any()), None)


def _against_budget(
    scores: pd.DataFrame, max_leakage: float | None, tolerance: Any
) -> pd.DataFrame:
    """Adds the budgets, and as `excess` how far each row is over the nearer of them.

    Without a budget of the user's, the limits of the verdict are the budget.
    """

    def budget(base: str) -> Any:
        return max_leakage or scores[base] + tolerance

    def excess(overall: str, floor: str, within: str) -> Any:
        return np.fmax(scores[overall] - budget(floor), scores[within] - budget("chance_within"))

    return scores.assign(
        budget=budget("floor"),
        budget_within=budget("chance_within"),
        validation_excess=excess(
            "validation_leakage", "validation_floor", "validation_leakage_within"
        ),
        excess=excess("leakage", "floor", "leakage_within"),
    )


def _best_first(judged: pd.DataFrame) -> pd.DataFrame:
    """Sound before failed, the nearest to budget next, and the most accurate of those within it."""
    ranks = judged.assign(over=judged["validation_excess"].clip(lower=0))
    order = ["sound", "over", _SKILL, "validation_excess"]
    return ranks.sort_values(order, ascending=[False, True, False, True])


def _judged_audits(results: Iterable[Result], max_leakage: float | None) -> pd.DataFrame:
    """A row for each attribute of each model. `model` is the model's place in `results`."""
    rows = [
        dict(audit)
        | {"model": place, "attribute": name, "sound": result.model.outcome.status == "ok"}
        for place, result in enumerate(results)
        for name, audit in result.audits.items()
    ]
    numbers = dict.fromkeys(["tolerance", *AUDIT_FIGURES], float)
    audits = pd.DataFrame(rows, columns=["model", "attribute", "sound", *numbers]).astype(numbers)
    return _against_budget(audits, max_leakage, audits["tolerance"])


def at_worst_attribute(results: list[Result], max_leakage: float | None) -> list[Result]:
    """All seeds of a candidate show the attribute that is furthest over budget on validation."""
    audits = _judged_audits(results, max_leakage)
    candidates = pd.Series([results[place].candidate for place in audits["model"]], dtype=object)
    worst = {
        candidate: str(seeds.groupby("attribute", sort=False)["validation_excess"].sum().idxmax())
        for candidate, seeds in audits.groupby(candidates, sort=False)
    }
    return [replace(result, shown=worst.get(result.candidate)) for result in results]


def best_model(results: list[Result], max_leakage: float | None) -> Result | None:
    """By the rule that recommends a candidate, at its worst attribute. None if all diverged."""
    audits = _judged_audits(results, max_leakage)
    models = audits.groupby("model").agg(
        {"sound": "first", _SKILL: "first", "validation_excess": "max"}
    )
    return next((results[place] for place in _best_first(models).index), None)


def objections(result: Result, max_leakage: float | None) -> list[str]:
    """Why it should not be shipped. Test rows can refuse a model, though they never choose one."""
    found = [
        f'"{audit["attribute"]}" leaks {audit[column]:.3f} over the budget on {rows} rows'
        for audit in _judged_audits([result], max_leakage).to_dict("records")
        for rows, column in {"validation": "validation_excess", "test": "excess"}.items()
        if audit[column] > 0
    ]
    if result.model.outcome.status == "collapsed":
        found.append("it does not clearly beat guessing the commonest label")
    return found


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
    """One row for each task and encoder."""
    judged = _against_budget(candidates, study.max_leakage, study.tolerance)
    rows = [
        {"task": task, "encoder": encoder} | _choose(setting[setting["sound"]])
        for (task, encoder), setting in judged.groupby(SETTING, sort=False)
    ]
    table = pd.DataFrame(rows, columns=[*METHOD, "attribute", "choice", "verdict", *_NUMBERS])
    return table.astype(dict.fromkeys(_NUMBERS, float) | {"seeds": "Int64"})


def _choose(sound: pd.DataFrame) -> dict[Any, Any]:
    if sound.empty:
        return {"choice": NO_CANDIDATE}
    best = _best_first(sound).iloc[0].to_dict()
    return best | {"choice": WITHIN_BUDGET if best["validation_excess"] <= 0 else NEAREST}


def printable_recommendation(table: pd.DataFrame) -> pd.DataFrame:
    return printable_scores(table).assign(choice=table["choice"])
