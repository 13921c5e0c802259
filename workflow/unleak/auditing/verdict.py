"""The verdict on an audit's checks, its reason, and how many rows would settle an open one."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from unleak.auditing.pooling import is_testable, tiers
from unleak.data.enough import POWER_MARGIN, roughly
from unleak.probes.rows import AuditRows
from unleak.store.audit_records import CLEAR_FLOOR, LEAST_TEST_GROUPS, Judgement
from unleak.store.check_records import (
    Check,
    Verdict,
    deciding_check,
    nearest_to_failing,
    told_apart,
    worst_first,
)

_FALSE_ALARMS = 0.05
_LEAST_GAP = 0.2
"""The smallest gap between a score and its limit that we plan for, as a share of the allowance. A
score that is nearer to its limit would ask for rows without end."""


@dataclass(frozen=True)
class Decision:
    verdict: Verdict
    reason: str
    growth: float | None = None
    """The factor by which the rows must roughly grow to settle the verdict."""
    way_out: str | None = None
    """What to do, where more rows of the same kind would not settle it."""


def judge(found: Sequence[Check], rows: AuditRows, linked: bool) -> Judgement:
    """Give the verdict on an audit's checks, of which the first is the overall one."""
    checks = judged(found)
    overall, pooled = checks[0], [check for check in checks if check.kind == "pooled"]
    scored = rows.within("test") | (False if rows.fold is None else rows.fold > 0)
    groups = None
    if rows.has_people:
        groups = dict(zip(rows.attribute.names, rows.group_counts(scored).tolist(), strict=True))
    people = groups if rows.attribute_follows_group else None
    shown = [*worst_first(checks, "label")[:1], _worst(checks, "pooled")]
    untested = _untested_groups(rows) if pooled else None
    of_groups = _with_large_groups(decide(pooled, people), untested) if pooled else None
    covered = [check for check in checks if linked or check.kind != "pooled"]
    decision = decide(covered, people)
    blind_spot = (
        _many_copies(rows)
        or _few_groups(people)
        or _inverted_probe(covered)
        or (untested if linked else None)
        or _untested_labels(checks, rows)
    )
    if linked and pooled:
        decision = _with_pooled_score(_with_large_groups(decision, untested), checks)
    else:
        checks = [c.model_copy(update={"required": False}) if c in pooled else c for c in checks]
    decision = _with_reservations(decision, checks, rows, linked)
    growth, units = decision.growth, len(np.unique(rows.units[scored]))
    return Judgement(
        checks=tuple(checks),
        headlines={check.kind: check.subject for check in shown if check},
        verdict=decision.verdict,
        verdict_pooled=of_groups.verdict if of_groups else None,
        reason=decision.reason,
        way_out=decision.way_out,
        blind_spot=blind_spot.reason if blind_spot else None,
        rows_needed=roughly(growth * overall.test.rows) if growth else None,
        groups_needed=roughly(growth * units) if growth and groups else None,
        linked=linked and rows.has_people,
        unlinked=not linked and rows.has_people,
        test_groups=groups,
    )


def _worst(checks: Sequence[Check], kind: str) -> Check | None:
    return nearest_to_failing(check for check in checks if check.kind == kind)


def _with_large_groups(decision: Decision, untested: Decision | None) -> Decision:
    return untested if untested and decision.verdict == "no leak found" else decision


def _with_pooled_score(decision: Decision, checks: Sequence[Check]) -> Decision:
    pooled = _worst(checks, "pooled")
    if pooled is None or pooled.title in decision.reason:
        return decision
    low, high = pooled.bounds
    sentence = (
        f"{pooled.title} is {pooled.test.score:.3f} ({low:.3f} to {high:.3f}), against a limit of "
        f"{pooled.limit:.3f}."
    )
    return replace(decision, reason=f"{decision.reason} {sentence}")


def _with_reservations(
    decision: Decision, checks: Sequence[Check], rows: AuditRows, linked: bool
) -> Decision:
    """What keeps an embedding from being cleared, however many rows there are."""
    if decision.verdict == "leaks":
        return decision
    if copies := _many_copies(rows):
        return copies
    if decision.verdict != "no leak found":
        return decision
    if untested := _untested_labels(checks, rows):
        return untested
    if not linked and any(c.kind == "pooled" and c.verdict == "leaks" for c in checks):
        reason = "That is of single rows: all rows of a group together do give the attribute away."
        return Decision(decision.verdict, f"{decision.reason} {reason}")
    return decision


def _many_copies(rows: AuditRows) -> Decision | None:
    if not rows.has_many_copies:
        return None
    reason = (
        "Over a tenth of the rows repeat another, and were taken for its copies. If they are "
        "other people, a leak in what they share goes unseen."
    )
    way_out = (
        "If they are other people, add --no-group. If not, keep one row of each, or name the "
        "person's column with --group."
    )
    return Decision("inconclusive", reason, way_out=way_out)


def _few_groups(test_groups: dict[str, int] | None) -> Decision | None:
    if not test_groups or (fewest := min(test_groups.values())) >= LEAST_TEST_GROUPS:
        return None
    value = min(test_groups, key=test_groups.__getitem__)
    reason = (
        f"A verdict needs {LEAST_TEST_GROUPS} test groups with each attribute value, and "
        f'"{value}" has {fewest}.'
    )
    return Decision("inconclusive", reason, LEAST_TEST_GROUPS / fewest)


def _inverted_probe(checks: Sequence[Check]) -> Decision | None:
    inverted = next(filter(_is_inverted, _unsettled(checks)), None)
    if inverted is None:
        return None
    return Decision(
        "inconclusive",
        f"{inverted.title} is {inverted.test.score:.3f}, far under chance. The splits differ, "
        "or hold near-copies with other attribute values, and that can hide a leak.",
        way_out="Let unleak draw the split, with rows that belong together in one --group.",
    )


def _untested_groups(rows: AuditRows) -> Decision | None:
    untested = [tier for tier in tiers(rows) if tier.required and not is_testable(tier, rows)]
    if not untested:
        return None
    reason = (
        f"{untested[0].chosen.mean():.0%} of the rows lie in groups of {untested[0].least:,} rows "
        "or more. Those could give the attribute away, and are too few to test."
    )
    return Decision("inconclusive", reason, way_out="Add more groups of that size.")


def _untested_labels(checks: Sequence[Check], rows: AuditRows) -> Decision | None:
    if not rows.label or any(check.kind in ("label", "small labels") for check in checks):
        return None
    reason = "No label has enough rows of two attribute values to test within it."
    return Decision("inconclusive", reason, way_out="Merge labels, or add such rows.")


def judged(checks: Sequence[Check]) -> list[Check]:
    """Give each check its verdict. The checks share the risk of a false alarm."""
    risk = min(0.025, _FALSE_ALARMS / len(checks))

    def verdict(check: Check) -> Verdict:
        if check.test.excess_bounds(risk)[0] > check.allowance:
            return "leaks"
        is_clear = check.test.excess_high < check.allowance and not _is_inverted(check)
        return "no leak found" if is_clear else "inconclusive"

    return [check.model_copy(update={"verdict": verdict(check)}) for check in checks]


def _is_inverted(check: Check) -> bool:
    """A probe that is reliably wrong has found something, and the other splits misled it."""
    mirrored = 2 * check.test.score - check.test.low
    return check.chance is not None and mirrored < check.chance - check.allowance


def _unsettled(checks: Sequence[Check]) -> list[Check]:
    return [check for check in checks if check.counts and check.verdict == "inconclusive"]


def decide(checks: Sequence[Check], test_groups: dict[str, int] | None) -> Decision:
    """Give the verdict on some checks.

    `test_groups` are by attribute value, if a group's rows share theirs.
    """
    deciding, unsettled = deciding_check(checks), _unsettled(checks)
    if few := _few_groups(test_groups):
        is_open = deciding and deciding.verdict == "inconclusive"
        growth = _growth_to_settle(unsettled) if is_open else 0
        return replace(few, growth=max(growth, few.growth or 0))
    if deciding is None:
        return Decision("no leak found", _cleared(checks))
    if deciding.verdict == "leaks":
        least, limit = told_apart(deciding.bounds[0], deciding.limit)
        return Decision(
            "leaks", f"{deciding.title} is at least {least}, over the limit of {limit}."
        )
    if inverted := _inverted_probe(checks):
        return inverted
    most, limit = told_apart(deciding.bounds[1], deciding.limit)
    reason = f"{deciding.title} may be up to {most}, over the limit of {limit}."
    return Decision("inconclusive", reason, _growth_to_settle(unsettled))


def _growth_to_settle(checks: Sequence[Check]) -> float:
    """One check that is clearly over its limit settles it. To clear it takes them all."""
    over = [check for check in checks if check.test.excess > check.allowance]
    likely = [check for check in over if check.test.excess_low > 0]
    return max(1.2, min(map(_growth, likely)) if likely else max(map(_growth, checks)))


def _growth(check: Check) -> float:
    """A score that is within its error of the floor is planned for as if nothing leaked."""
    margin = (check.test.excess_high - check.test.excess_low) / 2
    gap = abs(check.allowance - (check.test.excess if check.test.excess_low > 0 else 0))
    return math.pow(POWER_MARGIN * margin / max(gap, _LEAST_GAP * check.allowance, 1e-3), 2)


def _cleared(checks: Sequence[Check]) -> str:
    first = checks[0]
    shown = [first, *(_worst(checks[1:], kind) for kind in ("label", "pooled"))]
    sentences = [
        "{} by these probes is at most {}, under the limit of {}.".format(
            check.title, *told_apart(check.bounds[1], check.limit)
        )
        for check in shown
        if check
    ]
    if first.chance and first.test.base >= first.chance + CLEAR_FLOOR:
        beyond = (
            f"The probes found nothing beyond the label, which itself gives {first.test.base:.3f}."
        )
        sentences.insert(0, beyond)
    return " ".join(sentences)
