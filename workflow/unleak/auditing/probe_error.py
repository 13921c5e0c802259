"""How far a score moves with the rows that fit and choose its probe.

An interval covers the scored rows alone. Where those are many and the fitting rows are few, two
embeddings that are alike differ by far more than that.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from unleak.auditing.intervals import influence
from unleak.probes.guesses import FittedProbe, Guesses, strongest
from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import Trial
from unleak.probes.samples import Codes, balancing_weights, renumbered
from unleak.reading.vectors import Mask
from unleak.store.influence import REFITS, Influence

_DRAWS = 100


def probe_variance(trial: Trial, probes: Sequence[FittedProbe], setup: ProbeSetup) -> float:
    """The variance of the strongest probe's score, apart from that of the scored rows."""
    rng, units = np.random.default_rng(setup.settings.seed), trial.rows.units
    shares = _chances_of_winning(probes, units, rng)
    of_choice = sum(
        shares[i] * shares[j] * _squared_gap(probes[i].test, probes[j].test, units)
        for i, j in combinations([place for place, share in enumerate(shares) if share], 2)
    )
    name = strongest(probe for probe in probes if probe.fitted_on == trial.fitted_on).probe

    def between_halves(half: Mask) -> float:
        trials = [trial.among(side | trial.test, trial.target) for side in (half, ~half)]
        values = len(np.unique(trial.target[trial.fitting]))
        if any(len(np.unique(t.target[part])) < values for t in trials for part in t.parts[:2]):
            return 0
        first, second = (each.attempt(name, setup).calibrated().test for each in trials)
        return _squared_gap(first, second, units)

    halves = [(rng.random(units.max() + 1) < 0.5)[units] for _ in range(REFITS)]
    # Each half has twice the variance of the whole, and their difference four times.
    of_fitting = float(np.mean(setup.workers.map(between_halves, halves))) / 4
    return max(0.0, of_choice) + max(0.0, of_fitting)


def _chances_of_winning(
    probes: Sequence[FittedProbe], units: Codes, rng: np.random.Generator
) -> list[float]:
    """How often each is the strongest, when the validation groups are drawn again."""
    losses = []
    for guesses in (probe.validation for probe in probes):
        weighted = -guesses.log_p * balancing_weights(guesses.truth)
        losses.append(np.bincount(renumbered(units[guesses.rows]), weighted))
    winners = (rng.poisson(size=(_DRAWS, len(losses[0]))) @ np.transpose(losses)).argmin(axis=1)
    return list(np.bincount(winners, minlength=len(probes)) / _DRAWS)


def _squared_gap(first: Guesses, second: Guesses, units: Codes) -> float:
    """The square of two scores' difference, less the part that the scored rows explain."""
    one, other = (influence(g.correct, g.truth, units[g.rows]) for g in (first, second))
    return (first.score - second.score) ** 2 - Influence(one.shifts - other.shifts, 0).variance
