"""Every check of every audit, and how each model stands against the leakage budget."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from unleak.selection.budget import budget_of, budgeted_kinds, over_budget, why_not_cleared
from unleak.selection.columns import CANDIDATE, MODEL, SETTING, STANDING
from unleak.selection.results import Result
from unleak.store.audit_records import Audit
from unleak.store.check_records import Reading, check_title, told_apart

_RISK = 0.1
"""That a recommended model is over its budget, shared among those that could be recommended."""
_BARELY = 1e-6
_READING = list(Reading.model_fields)
_NUMBERS = ["allowance", *_READING, *(f"validation_{n}" for n in _READING), "chosen_score", "rung"]
_NAMES = [*MODEL, "attribute", "kind", "subject", "probe", "required", "verdict"]


def checks_table(results: list[Result]) -> pd.DataFrame:
    rows = [
        result.key | {"attribute": name, "rung": result.entry.rung} | row
        for result in results
        for name, audit in result.audits.items()
        for row in _rows(audit)
    ]
    table = pd.DataFrame(rows, columns=[*_NAMES, *_NUMBERS])
    return table.astype(dict.fromkeys(_NUMBERS, float) | {"required": bool})


def _rows(audit: Audit) -> Iterator[dict[str, Any]]:
    for check in audit.checks:
        validation = {f"validation_{name}": value for name, value in check.validation}
        yield dict(check) | dict(check.test) | validation | {"chosen_score": check.validation_score}


def _budgeted(checks: pd.DataFrame, max_leakage: float | None) -> pd.DataFrame:
    """The checks that count, with their `budget` on test rows and their `validation_budget`."""
    checks = checks[checks["required"] & checks["kind"].isin(budgeted_kinds(max_leakage))]
    return checks.assign(
        budget=budget_of(max_leakage, checks["base"], checks["allowance"]),
        validation_budget=budget_of(max_leakage, checks["validation_base"], checks["allowance"]),
    )


def furthest_check(
    checks: pd.DataFrame, max_leakage: float | None, rows: str
) -> tuple[str, float, float]:
    """The name, score and budget of the one that fares worst on "validation" or "test" rows.

    Over seeds, those are means. If all are within the budget, it is the one whose interval reaches
    furthest over it.
    """
    prefix = "validation_" if rows == "validation" else ""
    columns = [f"{prefix}{name}" for name in ("score", "budget", "base", "excess_high")]
    each = _budgeted(checks, max_leakage)
    means = each.groupby(["attribute", "kind", "subject"], sort=False)[columns].mean()
    score, budget, base, excess_high = (means[column] for column in columns)
    over = score - budget if (score > budget).any() else base + excess_high - budget
    worst: Any = over.idxmax()
    title = check_title(*worst[1:])
    name = f"{title[0].lower()}{title[1:]}" + (
        "" if each["attribute"].nunique() == 1 else f', for "{worst[0]}",'
    )
    return name, float(score[worst]), float(budget[worst])


def standings(
    checks: pd.DataFrame, max_leakage: float | None, refused: Collection[tuple[Any, ...]] = ()
) -> pd.DataFrame:
    """Say for each attribute of each model how far its worst check is over the budget.

    `validation_excess_high` bounds that from above. Of many candidates near the budget one would
    pass by luck, so the bound is the wider the more of them there are. Those that are clearly over
    it have no such chance, and do not count. A ladder counts once. The default budget is the
    verdict's limits. `refused` are the keys of the models whose audits do not clear them.
    """
    checks = _budgeted(checks, max_leakage)
    budget = checks["validation_budget"]

    def end(name: str, prefix: str = "validation_") -> pd.Series:
        bound, excess = checks[prefix + name], checks[f"{prefix}excess_{name}"]
        return over_budget(max_leakage, bound, excess, checks["allowance"])

    def worst(values: pd.Series) -> pd.Series:
        return values.groupby([checks[name] for name in MODEL]).transform("max")

    table = checks[[*MODEL, "attribute", "rung"]].assign(
        excess=checks["score"] - checks["budget"],
        validation_excess=(over := checks["validation_score"] - budget),
        least=worst(end("low")),
    )
    each = table.groupby(CANDIDATE)[["least", "rung"]].mean().reset_index()
    near = each[each["least"] <= 0]
    each = pd.concat([near[near["rung"].isna()], near.dropna().drop_duplicates(SETTING)])
    rivals = table[SETTING].merge(each.groupby(SETTING).size().reset_index(), "left", SETTING)[0]
    freedom = checks["validation_freedom"]
    risk = _RISK / rivals.fillna(1).to_numpy(float)
    widening = stdtrit(freedom, risk) / stdtrit(freedom, 0.025)
    bound = np.maximum(over + widening * (end("high") - over), checks["chosen_score"] - budget)
    table["validation_excess_high"] = bound.clip(upper=1 - budget)
    on_test = end("high", prefix="")
    is_refused = pd.MultiIndex.from_frame(table[MODEL]).isin(list(refused))
    on_test = on_test.mask(is_refused, on_test.clip(lower=_BARELY))
    table["deciding_excess"] = _up_the_ladder(table.assign(bound=on_test)).reindex(table.index)
    table = table.fillna({"deciding_excess": table["validation_excess_high"]})
    return table.groupby([*MODEL, "attribute"], sort=False)[STANDING].max().reset_index()


def _up_the_ladder(table: pd.DataFrame) -> pd.Series:
    """For each check of a rung, the worst `bound` of that rung and all poorer ones, at any seed.

    Rungs are thus tested in an order that was fixed beforehand, and the first failure ends it. One
    that leaks passes only if the poorest that leaks is cleared, so many rungs are no likelier to
    give a false clear than one. That is why they may be chosen on the rows that give the verdict.
    """
    rungs = table.dropna(subset="rung").sort_values(["rung", "weight", "bound"], ascending=False)
    return rungs.groupby(SETTING)["bound"].cummax()


def against_budget(results: list[Result], max_leakage: float | None) -> list[Result]:
    """Give the results with their standing.

    All seeds of a candidate show its worst attribute on validation rows.
    """
    refused = [
        tuple(r.key.values())
        for r in results
        if r.audits and why_not_cleared(r.audits.values(), max_leakage)
    ]
    table = standings(checks_table(results), max_leakage, refused)
    own: dict[Any, Any] = table.groupby(MODEL)[STANDING].max().to_dict("index")
    worst = {
        candidate: str(seeds.groupby("attribute", sort=False)["validation_excess"].sum().idxmax())
        for candidate, seeds in table.groupby(CANDIDATE, sort=False)
    }
    return [
        replace(r, shown=worst.get(r.candidate), standing=own.get(tuple(r.key.values()), {}))
        for r in results
    ]


def objections(result: Result, max_leakage: float | None) -> list[str]:
    """Why it should not be shipped. A rung of a ladder is judged on test rows alone."""
    found, checks = [], checks_table([result])
    judged_on = ("test",) if result.entry.rung else ("validation", "test")
    for rows in judged_on if len(checks) else ():
        name, value, budget = furthest_check(checks, max_leakage, rows)
        if value > budget:
            found.append(
                "on {} rows, {} is {}, over the budget of {}".format(
                    rows, name, *told_apart(value, budget)
                )
            )
    if not found and result.audits:
        found += filter(None, [why_not_cleared(result.audits.values(), max_leakage)])
    if not found and result.entry.rung and result.standing.get("deciding_excess", 0) > 0:
        found.append("a poorer rung of its ladder, or another of its seeds, is not cleared")
    if result.model.outcome.status == "collapsed":
        found.append("it does not clearly beat guessing the commonest label")
    return found
