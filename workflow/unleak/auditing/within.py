"""Leakage among the rows of each label, which an embedding at the floor can still have."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from unleak.auditing.intervals import estimate
from unleak.auditing.probes.mlp import ProbeSetup
from unleak.auditing.probes.panel import (
    FULL_PANEL,
    FittedProbe,
    Guesses,
    fitting_sets,
    strongest,
    trial_on,
)
from unleak.auditing.probes.samples import Mask
from unleak.auditing.rows import AuditRows
from unleak.data.enough import LEAST_IN_A_CELL
from unleak.store.audit_records import LabelLeakage


def testable_values(rows: AuditRows) -> Mask:
    """(labels, attribute values): which of them are compared within each label."""
    parts = trial_on(rows, next(fitting_sets(rows))).parts
    enough: Mask = np.min([rows.label_counts(part) for part in parts], axis=0) >= LEAST_IN_A_CELL
    enough[enough.sum(axis=1) < 2] = False
    return enough


def leakage_within(
    rows: AuditRows, overall: Sequence[FittedProbe], setup: ProbeSetup
) -> list[LabelLeakage]:
    """For each label that can be tested, the worst on validation rows first."""
    assert rows.label is not None
    found = []
    for label, values in enumerate(testable_values(rows)):
        if not values.any():
            continue
        chosen = (rows.label.codes == label) & values[rows.attribute.codes]
        best = strongest(_attempts(rows, chosen, values, overall, setup))
        groups = rows.groups_of(chosen & rows.within("test"))
        test = estimate(best.test.correct, best.test.truth, groups)
        result = LabelLeakage(
            label=rows.label.names[label],
            leakage=test.value,
            low=test.low,
            high=test.high,
            chance=1 / values.sum(),
            validation_leakage=best.validation.score,
            probe=best.probe,
            test_rows=len(best.test.truth),
        )
        # By its lower bound, or the luck of a small label would hide the leak of a large one.
        excess = estimate(best.validation.correct, best.validation.truth).low - result.chance
        found.append((excess, result))
    return [result for _, result in sorted(found, key=lambda pair: -pair[0])]


def _attempts(
    rows: AuditRows, chosen: Mask, values: Mask, overall: Sequence[FittedProbe], setup: ProbeSetup
) -> Iterator[FittedProbe]:
    """Probes fitted on the chosen rows alone, and those of all rows with a new threshold."""
    target = (values.cumsum() - 1)[rows.attribute.codes]
    for fitted_on in fitting_sets(rows):
        whole = trial_on(rows, fitted_on)
        fitting, validation, test = (part & chosen for part in whole.parts)
        if rows.counts(fitting)[values].min() >= LEAST_IN_A_CELL:
            trial = replace(whole, target=target, fitting=fitting, validation=validation, test=test)
            yield from trial.attempts(FULL_PANEL, setup)

    def narrowed(guesses: Guesses, split: Mask) -> Guesses:
        return Guesses(guesses.logits[chosen[split]][:, values], target[chosen & split])

    in_validation, in_test = rows.within("validation"), rows.within("test")
    for attempt in overall:
        parts = narrowed(attempt.validation, in_validation), narrowed(attempt.test, in_test)
        yield replace(attempt, validation=parts[0], test=parts[1]).calibrated()
