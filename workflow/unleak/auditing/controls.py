"""Two more looks with the strongest probe: its code length, and its score on a false attribute."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from scipy.special import log_softmax

from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import Trial
from unleak.probes.samples import renumbered
from unleak.reading.vectors import Mask

_CUTS = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.0625, 0.125, 0.25, 0.5)
_MIN_ROWS_OF_A_VALUE = 25
_MIN_VALIDATION_ROWS = 1000


def compression(trial: Trial, probe: str, setup: ProbeSetup) -> float | None:
    """The online code of Voita and Titov (2020), against coding the attribute by its rates alone.

    Whole groups come in a random order, so that a probe cannot gain by knowing a group again.
    None if the rows are too few for any cut.
    """
    rng = np.random.default_rng(setup.settings.seed)
    groups = renumbered(trial.rows.units[trial.fitting])
    place = np.full(len(trial.target), np.inf)
    place[trial.fitting] = rng.permutation(groups.max() + 1)[groups]
    rates = np.bincount(trial.target[trial.fitting]) / trial.fitting.sum()
    cuts = [
        cut
        for cut in np.unique(np.quantile(place[trial.fitting], _CUTS, method="higher"))
        if np.bincount(trial.target[place < cut], minlength=len(rates)).min()
        >= _MIN_ROWS_OF_A_VALUE
    ]
    if not cuts:
        return None
    log_rates = np.log(rates)
    length = -log_rates[trial.target[place < cuts[0]]].sum()
    for start, end in pairwise([*cuts, np.inf]):
        known, block = place < start, (start <= place) & (place < end)
        validation = _some(trial, max(_MIN_VALIDATION_ROWS, known.sum()), rng)
        step = replace(trial, fitting=known, validation=validation, test=block)
        coded = step.attempt(probe, setup).calibrated().test
        log_p = log_softmax(coded.logits + log_rates, axis=1)
        length -= log_p[np.arange(len(log_p)), coded.truth].sum()
    return float(-log_rates[trial.target[trial.fitting]].sum() / length)


def shuffled_leakage(trial: Trial, probe: str, setup: ProbeSetup) -> float:
    """The test score when the attribute is dealt out anew, to whole groups if groups have one."""
    rng = np.random.default_rng(setup.settings.seed)
    rows = trial.rows
    units = rows.units if rows.attribute_follows_group else np.arange(len(trial.target))
    units = units * len(rows.attribute.names) + trial.target
    target = trial.target.copy()
    for part in trial.parts:
        _, first, unit = np.unique(units[part], return_index=True, return_inverse=True)
        target[part] = rng.permutation(target[part][first])[unit]
    return trial.of_target(target).attempt(probe, setup).test.score


def _some(trial: Trial, count: int, rng: np.random.Generator) -> Mask:
    """About `count` validation rows, as many of each value as it has to give."""
    chosen = np.zeros_like(trial.validation)
    values = np.unique(trial.target[trial.validation])
    for value in values:
        rows = np.flatnonzero(trial.validation & (trial.target == value))
        chosen[rng.permutation(rows)[: 1 + count // len(values)]] = True
    return chosen
