"""The floor that a label sets, and the verdict on what probes found above it."""

import numpy as np

from unleak.auditing.intervals import Estimate
from unleak.auditing.probes.samples import balanced_accuracy
from unleak.auditing.rows import AuditRows
from unleak.store.audit_records import LabelLeakage, Verdict

MIN_TEST_GROUPS = 5


def label_floor(rows: AuditRows, split: str) -> float:
    """The balanced accuracy of guessing the attribute from the label, or chance if that is more."""
    chance = 1 / len(rows.attribute.names)
    if rows.label is None:
        return chance
    counts = rows.label_counts(rows.within("train"))
    rule = np.argmax(counts / counts.sum(axis=0), axis=1)
    scored = rows.within(split)
    score = balanced_accuracy(rows.attribute.codes[scored], rule[rows.label.codes[scored]])
    return max(chance, score)


def decide(
    rows: AuditRows, leakage: Estimate, floor: float, within: LabelLeakage | None, tolerance: float
) -> tuple[Verdict, str]:
    """The verdict, and its reason in a sentence."""
    if rows.attribute_follows_group:
        groups = rows.group_counts(rows.within("test"))
        if groups.min() < MIN_TEST_GROUPS:
            return "inconclusive", (
                f"A verdict needs {MIN_TEST_GROUPS} test groups with each attribute value, and "
                f'"{rows.attribute.names[groups.argmin()]}" has {groups.min()}.'
            )
    bounds = [("Leakage", leakage.low, leakage.high, floor + tolerance)]
    if within:
        name = f'Leakage within the label "{within.label}"'
        bounds.append((name, within.low, within.high, within.chance + tolerance))
    for name, low, _, limit in bounds:
        if low > limit:
            return "leaks", f"{name} is at least {low:.3f}, over the limit of {limit:.3f}."
    for name, _, high, limit in bounds:
        if high >= limit:
            return "inconclusive", f"{name} may be up to {high:.3f}, and the limit is {limit:.3f}."
    if rows.label and not within:
        return "inconclusive", "No label has enough rows of two attribute values to test within it."
    return "no leak found", " ".join(
        f"{name} by these probes is at most {high:.3f}, under the limit of {limit:.3f}."
        for name, _, high, limit in bounds
    )
