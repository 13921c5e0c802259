"""A table of codes that learns from the test rows too, each time from those already scored.

A table is the best probe of few codes, but it needs many rows that the codes were not fitted on,
and most of those are test rows. No group is guessed by a table that has seen it or any later one,
so the guesses are as independent as those of a probe that was fitted beforehand.
"""

import numpy as np

from unleak.probes.guesses import Guesses
from unleak.probes.panel import Trial
from unleak.probes.samples import count_pairs

IN_TURN = "lookup_in_turn"
_TURNS = 16
_PRIOR_ROWS = 5
"""Added to each code, so that one of few rows has little say in a group's mean."""


def guesses_in_turn(trial: Trial) -> Guesses | None:
    """Let a table of codes guess at the test rows.

    None where codes are many, or where other probes learn from most rows.
    """
    rows, target = trial.rows, trial.target
    if not rows.has_few_codes or rows.fold is not None:
        return None
    seen = (trial.fitting & rows.within("aux")) | trial.validation
    shape = int(rows.codes.max()) + 1, int(target[seen | trial.test].max()) + 1
    turn = (np.random.default_rng(0).permutation(rows.units.max() + 1) % _TURNS)[rows.units]
    logits = np.zeros((len(target), shape[1]))
    for now in (trial.test & (turn == each) for each in range(_TURNS)):
        counts = count_pairs(rows.codes[seen], target[seen], shape)
        shares = counts / counts.sum(axis=0).clip(min=1)
        usual = shares.mean(axis=1, keepdims=True)
        logits[now] = ((shares - usual) / (usual + _PRIOR_ROWS / seen.sum()))[rows.codes[now]]
        seen |= now
    return Guesses(logits[trial.test], target[trial.test], np.flatnonzero(trial.test))
