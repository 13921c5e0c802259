"""What an embedding keeps, for `run` and `erase` alike. One that keeps nothing hides anything."""

from collections.abc import Callable

import numpy as np
import pandas as pd
import torch
from torch.nn.functional import normalize

from unleak.compute.neighbours import nearest_rows
from unleak.data.enough import LEAST_IN_A_CELL
from unleak.probes.guesses import FittedProbe, strongest
from unleak.probes.mlp import ProbeSetup
from unleak.probes.panel import QUICK_PANEL, Trial
from unleak.probes.samples import Codes
from unleak.store.audit_records import Kept, LabelScore
from unleak.store.embeddings import Matrix

NEIGHBOURS = 10
INDEX_ROWS = 6000
"""The size of the index. Among more rows the nearest are closer together, and fewer are kept. So it
is fixed."""
_QUERIES, _FITTING_ROWS, _SCORED_ROWS = 2000, 12_000, 4000


class Account:
    """Measures embeddings of the same rows against their `inputs`, on the rows of one split."""

    def __init__(self, inputs: Callable[[Codes], Matrix], split: pd.Series, scored: str) -> None:
        rng = np.random.default_rng(0)
        order = rng.permutation(len(split))
        in_order = split.to_numpy()[order]
        self.fitting = order[in_order == "train"][:_FITTING_ROWS]
        self.scored = order[in_order == scored][:_SCORED_ROWS]
        self.inputs = inputs(self.fitting), inputs(self.scored)
        # Training rows come last: they only fill an index that the others would leave smaller.
        turns = np.where(in_order == scored, 0, 1 + (in_order == "train"))
        self.index = rng.permutation(order[turns.argsort(kind="stable")][:INDEX_ROWS])
        self.queries = np.flatnonzero(split.to_numpy()[self.index] == scored)[:_QUERIES]
        self.nearest = nearest(inputs(self.index), self.queries)

    def of(self, embeddings: Matrix) -> Kept:
        return Kept(
            rebuilt=self._rebuilt(embeddings),
            neighbours=self.neighbours(embeddings[self.index]),
            index_rows=len(self.index),
        )

    def neighbours(self, indexed: Matrix) -> float:
        """The share that the embeddings of the rows `index` keep."""
        after = nearest(indexed, self.queries)
        return float((self.nearest[:, :, None] == after[:, None]).any(axis=2).mean())

    def _rebuilt(self, embeddings: Matrix) -> float:
        z, new_z = (embeddings[rows].astype(float) for rows in (self.fitting, self.scored))
        (x, new_x), middle = self.inputs, z.mean(axis=0)
        z, new_z = z - middle, new_z - middle
        decoder = np.linalg.pinv(z.T @ z, 1e-12, hermitian=True) @ (z.T @ x)
        error = new_z @ decoder + x.mean(axis=0, dtype=float) - new_x
        spread = new_x.var(axis=0, dtype=float).mean()
        return max(0.0, 1 - float(np.mean(error**2) / spread)) if spread else 0.0


def nearest(vectors: Matrix, queries: Codes) -> Codes:
    """Find each query's nearest among the other rows by cosine, as (queries, `NEIGHBOURS`)."""
    unit = normalize(torch.tensor(np.asarray(vectors), dtype=torch.float64), eps=1e-300)
    # As distances from their mean, so that float32 can tell apart rows in a narrow cone.
    centred = (unit - unit.mean(dim=0)).float().numpy()
    places = nearest_rows(centred, centred[queries], min(NEIGHBOURS + 1, len(unit)))[1]
    # Among many equal rows a query may miss itself, and then the furthest goes.
    others_first = (places == queries[:, None]).argsort(axis=1, kind="stable")
    return np.take_along_axis(places, others_first[:, :-1], axis=1)


def label_score(probes: list[FittedProbe]) -> LabelScore:
    guesses = strongest(probes).scored
    return LabelScore(accuracy=guesses.score, chance=1 / guesses.logits.shape[1])


def other_label_panels(
    trial: Trial, setup: ProbeSetup
) -> dict[str, tuple[Trial, list[FittedProbe]]]:
    """Fit the cheaper panel for each further label, on its values that have enough rows."""
    found = {}
    for name, other in trial.rows.other_labels.items():
        counts = [
            np.bincount(other.codes[part & (other.codes >= 0)], minlength=len(other.names))
            for part in trial.parts
        ]
        values = np.flatnonzero(np.min(counts, axis=0) >= LEAST_IN_A_CELL)
        if len(values) > 1:
            narrowed = trial.among(np.isin(other.codes, values), values.searchsorted(other.codes))
            found[name] = narrowed, narrowed.attempts(QUICK_PANEL, setup)
    return found
