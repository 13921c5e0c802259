"""Whether people can be picked out. What hides an attribute may still tell who is who."""

import numpy as np
import pandas as pd

from unleak.compute.neighbours import nearest_rows
from unleak.probes.panel import Trial
from unleak.probes.views import at_unit_length
from unleak.reading.vectors import Mask
from unleak.store.audit_records import Reidentification
from unleak.store.embeddings import Matrix

_MOST_PEOPLE = 5000
_ROWS_PER_DIRECTION = 4
"""Rows that are whitened in as many directions as there are rows all lie equally far apart."""


def reidentification(trial: Trial, seed: int) -> Reidentification:
    """Match the mean of half of each person's rows to the nearest mean of anyone's other half.

    That is tried as the vectors are, whitened, and whitened in their largest directions alone.
    Each half of the people chooses for the other.
    """
    rows = trial.rows
    several = np.flatnonzero(np.bincount(rows.units) > 1)
    if not rows.has_people or len(several) < 2:
        return Reidentification()
    rng = np.random.default_rng(seed)
    people = rng.permutation(several)[:_MOST_PEOPLE]
    chosen = rng.permutation(np.flatnonzero(np.isin(rows.units, people)))
    person = pd.Series(pd.Index(people).get_indexer(rows.units[chosen]))
    halves = [(person.groupby(person).cumcount() % 2).to_numpy(), person.to_numpy()]
    means = pd.DataFrame(rows.vectors[chosen], dtype=float).groupby(halves).mean().to_numpy()
    whitened, largest = trial.whitening(means), trial.fitting.sum() // _ROWS_PER_DIRECTION
    views = means - means.mean(axis=0), whitened, whitened[:, :largest]
    hits = np.array([_are_matched(view) for view in views])
    even, odd = hits[:, ::2], hits[:, 1::2]
    found = even[odd.sum(axis=1).argmax()].sum() + odd[even.sum(axis=1).argmax()].sum()
    return Reidentification(reidentified=found / len(people), reidentified_chance=1 / len(people))


def _are_matched(means: Matrix) -> Mask:
    """`means` has the first half of each person in turn, and then the second."""
    known, asked = np.split(at_unit_length(means.astype(np.float32)), 2)
    return np.asarray(nearest_rows(known, asked, 1)[1][:, 0] == np.arange(len(known)))
