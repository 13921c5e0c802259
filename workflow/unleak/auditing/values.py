"""One attribute value against the rest. A mean over values, or over rows, would hide its leak."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import log_softmax, logsumexp, ndtr, ndtri

from unleak.auditing.checks import Evidence, Question
from unleak.probes.guesses import Change, FittedProbe, Guesses
from unleak.probes.panel import Trial
from unleak.probes.rows import AuditRows
from unleak.probes.samples import Codes, count_pairs
from unleak.reading.vectors import Mask
from unleak.store.check_records import Check

FALSE_POSITIVES = 0.01


def against_rest(guesses: Guesses, values: int | Codes) -> Guesses:
    """Turn guesses among all values into guesses of whether a row has one of `values`."""
    is_chosen = np.isin(np.arange(guesses.logits.shape[1]), values)
    sides = [guesses.logits[:, side] for side in (~is_chosen, is_chosen)]
    means = [x[:, 0] if x.shape[1] == 1 else logsumexp(x, 1, 1 / x.shape[1]) for x in sides]
    logits = log_softmax(np.column_stack(means), axis=1)
    return Guesses(logits, is_chosen[guesses.truth].astype(np.int64), guesses.rows)


def value_checks(found: Evidence) -> Iterator[Check]:
    """Ask whether each of three or more values can be told from the rest."""
    rows, floor = found.rows, found.floor
    for value, name in enumerate(rows.attribute.names if len(rows.attribute.names) > 2 else ()):
        change = partial(against_rest, values=value)
        question = Question(rows, "value", name, found.tolerance, floor and floor.changed(change))
        yield question.check([probe.changed(change) for probe in found.further])


def exposure_checks(found: Evidence) -> Iterator[Check]:
    """Ask whether a few rows of each value are wholly given away."""
    trial, probes, tolerance = found.trial, found.further, found.tolerance
    # Never less than what a leak of `tolerance` exposes if all rows share it alike.
    even = ndtr(ndtri(FALSE_POSITIVES) + 2 * ndtri(min(1, 0.5 + tolerance))) - FALSE_POSITIVES
    for value, name in enumerate(trial.rows.attribute.names):
        if comparable(trial, np.ones_like(trial.test), value):
            question = Question(trial.rows, "exposed", name, max(tolerance / 2, float(even)))
            yield question.check(
                [picking_out(probe, trial.rows, value, FALSE_POSITIVES) for probe in probes]
            )


def comparable(trial: Trial, chosen: Mask, value: int) -> bool:
    """Whether in both held-out splits, some label's chosen rows have the value and another."""
    labels, is_value = trial.rows.labels, (trial.target == value).astype(np.int64)
    parts = (part & chosen for part in trial.parts[1:])
    counts = (count_pairs(labels[part], is_value[part], (labels.max() + 1, 2)) for part in parts)
    return all(each.all(axis=1).any() for each in counts)


def picking_out(probe: FittedProbe, rows: AuditRows, value: int, rate: float) -> FittedProbe:
    """Make a probe name the value only over a threshold that `rate` of the label's other validation
    rows pass.
    """

    def learn(validation: Guesses) -> Change:
        others = validation.truth == 0
        odds = pd.Series(np.diff(validation.logits[others])[:, 0])
        thresholds = np.full(rows.labels.max() + 1, odds.quantile(1 - rate))
        by_label = odds.groupby(rows.labels[validation.rows[others]]).quantile(1 - rate)
        thresholds[by_label.index] = by_label

        def pick(part: Guesses) -> Guesses:
            logits = np.column_stack([thresholds[rows.labels[part.rows]], np.diff(part.logits)])
            return Guesses(logits, part.truth, part.rows)

        return pick

    return probe.changed(partial(against_rest, values=value)).tuned(learn)
