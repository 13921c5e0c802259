"""What a probe learns from all rows of a group together, as small leaks add up."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
import pandas as pd

from unleak.auditing.checks import Question
from unleak.auditing.probes.classical import fit_logistic
from unleak.auditing.probes.guesses import FittedProbe, Guesses
from unleak.auditing.probes.mlp import ProbeSetup
from unleak.auditing.probes.panel import Trial
from unleak.auditing.probes.samples import Sample
from unleak.auditing.rows import AuditRows
from unleak.store.audit_records import Check


def pooled_checks(
    trial: Trial, probes: Sequence[FittedProbe], floor: FittedProbe | None, setup: ProbeSetup
) -> Iterator[Check]:
    """One, over the groups that have one attribute value, if most do.

    The candidates are each probe's mean output over a group, and a logistic regression on a
    group's mean embedding. The floor is what a group's labels give together.
    """
    rows = trial.rows
    if not rows.attribute_follows_group:
        return
    if not all(rows.counts(part & rows.in_uniform_group).all() for part in trial.parts):
        return
    pool = partial(_pooled, rows=rows)

    def on_means(fold: Trial) -> FittedProbe:
        fitting, *held_out = (
            pool(Guesses(sample.vectors, sample.attribute, np.flatnonzero(part)))
            for sample, part in zip(fold.samples("whitened_logistic"), fold.parts, strict=True)
        )
        samples = [Sample(p.logits.astype(np.float32), p.truth) for p in (fitting, *held_out)]
        predict = fit_logistic(samples[0], samples[1], setup)
        validation, test = (
            Guesses(predict(sample.vectors), part.truth, part.rows)
            for sample, part in zip(samples[1:], held_out, strict=True)
        )
        return FittedProbe("group_logistic", fold.fitted_on, validation, test)

    candidates = [*(probe.changed(pool) for probe in probes), trial.cross_fitted(on_means, setup)]
    # A bias too small to matter for one row decides the mean of many.
    floor = floor and floor.changed(pool).calibrated()
    question = Question(rows, "pooled", "", setup.settings.tolerance, floor)
    yield question.check([each.calibrated() for each in candidates], setup.settings.linked)


def _pooled(guesses: Guesses, rows: AuditRows) -> Guesses:
    """The mean of each group, in the place of its first row."""
    uniform = guesses.among(rows.in_uniform_group)
    groups = rows.units[uniform.rows]
    first = np.unique(groups, return_index=True)[1]
    means = pd.DataFrame(uniform.logits, copy=False).groupby(groups).mean().to_numpy()
    return Guesses(means, uniform.truth[first], uniform.rows[first])
