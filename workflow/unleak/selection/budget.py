"""The leakage budget. It is the user's `max_leakage`, or else each check's own limit."""

from collections.abc import Iterable
from typing import Any, TypeVar, cast

from unleak.store.audit_records import Audit, worst_audit
from unleak.store.check_records import CHECK_KINDS, told_apart

Scores = TypeVar("Scores", bound=Any)
"""One score, or a column of them."""


def budget_of(max_leakage: float | None, base: Scores, allowance: Any) -> Scores:
    """The most that a score may be, where `base` is what needs no embedding."""
    return cast("Scores", max_leakage or base + allowance)


def over_budget(max_leakage: float | None, bound: Scores, excess: Scores, allowance: Any) -> Scores:
    """How far one end of an interval is over the budget.

    `excess` is that end for the score less its base, which allows for the error of both.
    """
    return cast("Scores", bound - max_leakage if max_leakage else excess - allowance)


def budgeted_kinds(max_leakage: float | None) -> list[str]:
    """The kinds of check that the budget is about."""
    return [name for name, kind in CHECK_KINDS.items() if not (max_leakage and kind.has_own_scale)]


def why_not_cleared(audits: Iterable[Audit], max_leakage: float | None = None) -> str | None:
    """Why an embedding may not be handed over. None if all its audits are surely within budget."""
    worst = worst_audit(audits := list(audits))
    if worst.is_outdated and (max_leakage or worst.verdict != "leaks"):
        return "the release that audited it missed some kinds of leak"
    if not max_leakage:
        return None if worst.verdict == "no leak found" else f'its verdict is "{worst.verdict}"'
    if blind_spots := [audit.blind_spot for audit in audits if audit.blind_spot]:
        return f"its leakage may be more than was measured. {blind_spots[0].removesuffix('.')}"
    checks = (
        check
        for audit in audits
        for check in audit.checks
        if check.counts and check.kind in budgeted_kinds(max_leakage)
        if audit.linked or check.kind != "pooled"
    )
    highest = max((check.test.high for check in checks), default=worst.leakage_high)
    if highest <= max_leakage:
        return None
    return "its leakage may be up to {}, over the budget of {}".format(
        *told_apart(highest, max_leakage)
    )
