"""Leakage among the rows of each label, which an embedding at the floor can still have."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from unleak.auditing.checks import Evidence, Question
from unleak.auditing.values import comparable, picking_out
from unleak.data.enough import LEAST_IN_A_CELL
from unleak.probes.guesses import FittedProbe, Guesses
from unleak.probes.in_turn import guesses_in_turn
from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import Trial, full_panel
from unleak.probes.rows import AuditRows
from unleak.reading.vectors import Mask
from unleak.store.check_records import Check

_FALSE_POSITIVES = (0.5, 0.25, 0.1, 0.03)
_FEW_ROWS = 0.05
"""Under this share of a value's rows, small labels can show a leak, but need not be cleared."""


def testable_values(trial: Trial) -> Mask:
    """Say which values are compared within each label, as (labels, attribute values)."""
    counts = [trial.rows.label_counts(part) for part in trial.parts]
    enough: Mask = np.min(counts, axis=0) >= LEAST_IN_A_CELL
    enough[enough.sum(axis=1) < 2] = False
    return enough


def testable_labels(trial: Trial) -> list[int]:
    return np.flatnonzero(testable_values(trial).any(axis=1)).tolist() if trial.rows.label else []


def label_panels(trial: Trial, setup: ProbeSetup) -> dict[int, list[FittedProbe]]:
    """The probes that are fitted on the rows of one label, for each that can be tested."""
    testable = testable_values(trial)

    def panel(label: int) -> list[FittedProbe]:
        return full_panel(_within(trial, label, testable[label]), setup)

    labels = testable_labels(trial)
    return dict(zip(labels, setup.workers.map(panel, labels), strict=True))


def label_checks(found: Evidence) -> Iterator[Check]:
    """Ask whether the attribute can be read within each label.

    A label's own probes compete with those of all rows, under a new threshold.
    """
    rows, trial, overall = found.rows, found.trial, found.further
    if rows.label is None:
        return
    testable = testable_values(trial)
    for label, own in found.by_label.items():
        chosen = _compared(rows, label, testable[label])
        narrowed = [_narrowed(probe, chosen, testable[label]) for probe in overall]
        in_turn = guesses_in_turn(_within(trial, label, testable[label]))
        question = Question(
            rows, "label", rows.label.names[label], found.tolerance, in_turn=in_turn
        )
        yield question.check(own + narrowed)


def _within(trial: Trial, label: int, values: Mask) -> Trial:
    target = (values.cumsum() - 1)[trial.rows.attribute.codes]
    return trial.among(_compared(trial.rows, label, values), target)


def _compared(rows: AuditRows, label: int, values: Mask) -> Mask:
    chosen: Mask = (rows.labels == label) & values[rows.attribute.codes]
    return chosen


def _narrowed(probe: FittedProbe, chosen: Mask, values: Mask) -> FittedProbe:
    def narrow(guesses: Guesses) -> Guesses:
        own = guesses.among(chosen)
        return replace(own, logits=own.logits[:, values], truth=(values.cumsum() - 1)[own.truth])

    return probe.changed(narrow).calibrated()


def small_label_checks(found: Evidence) -> Iterator[Check]:
    """Test each value against the rest, over the labels in which it is too rare to test alone."""
    rows, trial, setup = found.rows, found.trial, found.setup
    if rows.label is None:
        return
    testable = testable_values(trial)
    mixed = np.count_nonzero(rows.label_counts(np.ones_like(trial.test)), axis=1) > 1
    own = trial.among((mixed & ~testable.any(axis=1))[rows.labels], trial.target)
    probes = list(found.further)
    if np.unique(own.target[own.fitting]).size == testable.shape[1] and own.has_enough_rows:
        probes += full_panel(own, setup)
    for value, name in enumerate(rows.attribute.names):
        chosen = (mixed & ~testable[:, value])[rows.labels]
        if not comparable(trial, chosen, value):
            continue
        candidates = [
            picking_out(probe.changed(partial(Guesses.among, chosen=chosen)), rows, value, rate)
            for probe in probes
            # One that was fitted on wholly small labels has no guess at the others.
            if chosen[trial.validation].sum() == chosen[probe.validation.rows].sum()
            for rate in _FALSE_POSITIVES
        ]
        share = chosen[trial.target == value].mean()
        question = Question(rows, "small labels", name, setup.settings.tolerance)
        yield question.check(candidates, required=bool(share >= _FEW_ROWS))
