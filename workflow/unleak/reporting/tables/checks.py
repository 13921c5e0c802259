"""Every check of every audit, and how each model stands against the leakage budget."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from unleak.reporting.results import Result
from unleak.reporting.tables.columns import CANDIDATE, MODEL, SETTING, STANDING
from unleak.store.audit_records import OWN_SCALE, Audit, Reading, check_title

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
        for row in (_rows(audit) if audit.checks else _rows_of_first_release(audit))
    ]
    table = pd.DataFrame(rows, columns=[*_NAMES, *_NUMBERS])
    return table.astype(dict.fromkeys(_NUMBERS, float) | {"required": bool})


def _rows(audit: Audit) -> Iterator[dict[str, Any]]:
    for check in audit.checks:
        validation = {f"validation_{name}": value for name, value in check.validation}
        yield dict(check) | dict(check.test) | validation | {"chosen_score": check.validation_score}


def _rows_of_first_release(audit: Audit) -> Iterator[dict[str, Any]]:
    """It had two checks, and no interval on validation rows. That of test rows stands in."""
    bases = {"leakage": (audit.floor, audit.validation_floor)}
    if audit.chance_within is not None:
        bases["leakage_within"] = (audit.chance_within,) * 2
    for name, kind in zip(bases, ("overall", "label"), strict=False):
        subject = audit.within_labels[0].label if kind == "label" else ""
        row: dict[str, Any] = {
            "kind": kind,
            "subject": subject,
            "required": True,
            "allowance": audit.tolerance,
        }
        margin = getattr(audit, f"{name}_high") - getattr(audit, name)
        for prefix, base in zip(("", "validation_"), bases[name], strict=True):
            score = getattr(audit, prefix + name)
            reading = {"score": score, "base": base, "freedom": np.inf}
            for end, bound in {"low": score - margin, "high": score + margin}.items():
                reading |= {end: bound, f"excess_{end}": bound - base}
            row |= {prefix + key: value for key, value in reading.items()}
        yield row | {"chosen_score": row["validation_score"]}


def _budgeted(checks: pd.DataFrame, max_leakage: float | None) -> pd.DataFrame:
    """The checks that count, with their `budget` on test rows and their `validation_budget`."""
    checks = checks[checks["required"] & ~(checks["kind"].isin(OWN_SCALE) & bool(max_leakage))]
    return checks.assign(
        budget=max_leakage or checks["base"] + checks["allowance"],
        validation_budget=max_leakage or checks["validation_base"] + checks["allowance"],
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
    """For each attribute of each model, how far its worst check is over the budget.

    `validation_excess_high` bounds that from above. Of many candidates near the budget one would
    pass by luck, so the bound is the wider the more of them there are. Those that are clearly over
    it have no such chance, and do not count. A ladder counts once. The default budget is the
    verdict's limits. `refused` are the keys of the models whose audits do not clear them.
    """
    checks = _budgeted(checks, max_leakage)
    budget = checks["validation_budget"]

    def end(name: str) -> pd.Series:
        if max_leakage:
            return checks[f"validation_{name}"] - max_leakage
        return checks[f"validation_excess_{name}"] - checks["allowance"]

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
    on_test = (
        checks["high"] - max_leakage if max_leakage else checks["excess_high"] - checks["allowance"]
    )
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
