"""What a probe learns from all rows of a group together, as small leaks add up."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from unleak.auditing.intervals import Estimate, estimate
from unleak.auditing.probes.classical import fit_logistic
from unleak.auditing.probes.mlp import ProbeSetup
from unleak.auditing.probes.panel import FittedProbe, Guesses, Trial, strongest
from unleak.auditing.probes.samples import Codes, Logits, Sample
from unleak.store.embeddings import Matrix


def pooled_leakage(trial: Trial, attempts: Sequence[FittedProbe], setup: ProbeSetup) -> Estimate:
    """Balanced accuracy over test groups, each of which has one attribute value.

    The candidates are each probe's mean output over a group, and a logistic regression on a
    group's mean embedding.
    """
    assert trial.rows.group is not None
    groups = [trial.rows.group[part] for part in trial.parts]

    def pooled(guesses: Guesses, group: Codes) -> Guesses:
        return Guesses(*_means(guesses.logits, guesses.truth, group))

    # Groups are few and often tie. A tie goes to the probe that is stronger on single rows.
    candidates = [
        replace(a, validation=pooled(a.validation, groups[1]), test=pooled(a.test, groups[2]))
        for a in sorted(attempts, key=lambda attempt: -attempt.validation.score)
    ]
    if trial.whitened[0].shape[1]:
        fitting, *held_out = (
            Sample(*_means(x, trial.target[part], group))
            for x, part, group in zip(trial.whitened, trial.parts, groups, strict=True)
        )
        predict = fit_logistic(fitting, held_out[0], setup)
        candidates.append(FittedProbe.of("group_logistic", trial.fitted_on, predict, *held_out))
    # A bias too small to matter for one row decides the mean of many.
    best = strongest(candidate.calibrated() for candidate in candidates)
    return estimate(best.test.correct, best.test.truth)


def _means(x: Logits, attribute: Codes, group: Codes) -> tuple[Matrix, Codes]:
    means = pd.DataFrame(x, copy=False).groupby(group).mean().to_numpy(np.float32)
    return means, attribute[np.unique(group, return_index=True)[1]]
