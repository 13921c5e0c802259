"""The best λ and the recommended model. Validation rows choose them, but for a ladder's rung."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from unleak.selection.budget import budget_of
from unleak.selection.columns import (
    AUDIT_FIGURES,
    CANDIDATE,
    KEPT,
    METHOD,
    SCORES,
    SETTING,
    STANDING,
)
from unleak.selection.results import Result
from unleak.store.check_records import WORST_FIRST
from unleak.store.study_records import StudyRecord

WITHIN_BUDGET = "within budget"
NEAREST = "nearest to budget"
NO_CANDIDATE = "every model diverged or collapsed"

_SKILL = "validation_balanced_accuracy"
_FIGURES = [
    *("accuracy", "validation_accuracy", "majority", "chance", "width"),
    *(*KEPT, *AUDIT_FIGURES, *STANDING),
]


def over_seeds(
    models: pd.DataFrame, keys: Sequence[str] = CANDIDATE, figures: list[str] = _FIGURES
) -> pd.DataFrame:
    """Each candidate, a method at one λ: means, deviations as `_sd`, and the worst verdict.

    It is `sound` unless a seed diverged or collapsed: its other seeds would flatter it.
    """
    models = models.astype(dict.fromkeys(figures, float)).copy()  # In one block, or pandas warns.
    groups = models.assign(sound=models["status"] == "ok").groupby(list(keys), sort=False)
    summary = groups[figures].mean().join(groups[figures].std().add_suffix("_sd"))
    if "attribute" not in keys:
        summary["attribute"] = groups["attribute"].first()
    return summary.assign(
        seeds=groups.size(), sound=groups["sound"].all(), verdict=groups["verdict"].agg(_worst)
    ).reset_index()


def _worst(verdicts: pd.Series) -> str | None:
    return next((verdict for verdict in WORST_FIRST if (verdicts == verdict).any()), None)


def _best_first(judged: pd.DataFrame, *within_budget: str) -> pd.DataFrame:
    """Sound before failed, the nearest to budget next, and the most accurate of those within it.

    Before accuracy, the least in the columns `within_budget` decide.
    """
    ranks = judged.assign(
        failed=~judged["sound"],
        over=judged["deciding_excess"].clip(lower=0),
        errors=-judged[_SKILL],
    )
    return ranks.sort_values(["failed", "over", *within_budget, "errors", "validation_excess"])


def best_model(judged: list[Result]) -> Result | None:
    """Choose the best model, by the rule that recommends a candidate. None if all diverged."""
    rows = {
        place: {
            "sound": r.model.outcome.status == "ok",
            _SKILL: getattr(r.audit, _SKILL),
            **r.standing,
        }
        for place, r in enumerate(judged)
        if r.audit
    }
    return judged[_best_first(pd.DataFrame.from_dict(rows, "index")).index[0]] if rows else None


def seeds_of(candidate: Sequence[object], results: list[Result]) -> list[Result]:
    return [result for result in results if result.candidate == tuple(candidate)]


def choose_weights(candidates: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """The least leaky λ among those that cost at most `max_accuracy_loss`."""
    rows = []
    for (task, encoder), setting in candidates.groupby(SETTING, sort=False):
        sound = setting[setting["sound"]]
        least_skill = _least_skill(sound, study)
        rows += [
            {"task": task, "encoder": encoder, "regularizer": name}
            | _best_weight(sound[sound["regularizer"] == name], least_skill)
            for name in setting["regularizer"].unique()
        ]
    figures = [*SCORES, "leakage_within", "tpr_gap", "balanced_accuracy"]
    numbers = [
        "weight",
        "width",
        "seeds",
        *figures,
        *(f"{column}_sd" for column in figures),
        "majority",
    ]
    table = pd.DataFrame(rows, columns=[*METHOD, *numbers, "verdict", "note", "attribute"])
    return table.astype(dict.fromkeys(numbers, float) | {"seeds": "Int64"})


def _least_skill(sound: pd.DataFrame, study: StudyRecord) -> float:
    """A cost is counted from `none`, or from the most accurate method in a study without it."""
    baseline = sound[sound["regularizer"].isin(study.baselines)]
    return float((baseline if len(baseline) else sound)[_SKILL].max() - study.max_accuracy_loss)


def _best_weight(candidates: pd.DataFrame, least_skill: float) -> dict[Any, Any]:
    if candidates.empty:
        return {"note": "every λ diverged or collapsed"}
    affordable = candidates[candidates[_SKILL] >= least_skill]
    if affordable.empty:
        nearest = candidates.nlargest(1, _SKILL).iloc[0]
        return nearest.to_dict() | {"note": "costs too much accuracy at every λ"}
    # Above the floor, as two λ may show different attributes.
    least = (affordable["validation_leakage"] - affordable["validation_floor"]).argmin()
    return affordable.iloc[least].to_dict() | {"note": ""}


_FIGURES = [*SCORES, "balanced_accuracy", "leakage_within"]
_NUMBERS = [
    "weight",
    "width",
    "seeds",
    *_FIGURES,
    *(f"{column}_sd" for column in _FIGURES),
    *("leakage_low", "leakage_high", "leakage_within_high", "leakage_pooled"),
    *("majority", "chance", "floor", "budget", "budget_within"),
    *("validation_leakage", "validation_leakage_within", *STANDING),
]


def recommend(candidates: pd.DataFrame, study: StudyRecord) -> pd.DataFrame:
    """Recommend one candidate for each task and encoder."""
    judged = candidates.assign(
        budget=budget_of(study.max_leakage, candidates["floor"], study.tolerance),
        budget_within=budget_of(study.max_leakage, candidates["chance_within"], study.tolerance),
    )
    rows = [
        {"task": task, "encoder": encoder} | _choose(setting[setting["sound"]], study)
        for (task, encoder), setting in judged.groupby(SETTING, sort=False)
    ]
    table = pd.DataFrame(rows, columns=[*METHOD, "attribute", "choice", "verdict", *_NUMBERS])
    return table.astype(dict.fromkeys(_NUMBERS, float) | {"seeds": "Int64", "regularizer": "str"})


def _choose(sound: pd.DataFrame, study: StudyRecord) -> dict[Any, Any]:
    """On a ladder, the richest rung that is within the budget and affordable."""
    least_skill = _least_skill(sound, study)
    if study.certify:
        sound = sound[sound["regularizer"].isin([m.name for m in study.methods if m.codes])]
    if sound.empty:
        return {"choice": NO_CANDIDATE}
    rung = sound["regularizer"].map({method.name: method.rung or 0 for method in study.methods})
    is_within = sound["deciding_excess"] <= 0
    if not is_within.any():
        # Of a ladder, it is the poorest rung that holds up the others.
        nearest = _best_first(sound.assign(rung=-rung), "rung").iloc[0]
        return nearest.to_dict() | {"choice": NEAREST}
    if (best_skill := sound[_SKILL][is_within].max()) < least_skill:
        # Hiding costs that much here, so the cost is counted from the best that hides.
        least_skill = best_skill - study.max_accuracy_loss
    affordable = sound.assign(rung=rung)[is_within & (sound[_SKILL] >= least_skill)]
    return _best_first(affordable, "rung").iloc[0].to_dict() | {"choice": WITHIN_BUDGET}
