"""Keeping a model of a lopsided label from always predicting the commonest one.

Where the input says little, a rare label is never the likeliest, though the scores do rank its rows
first. So the scores of rare labels are raised, by as little as gives most of what that can give.
"""

import numpy as np
from numpy.typing import NDArray

from unleak.probes.samples import Codes, balanced_accuracy
from unleak.store.embeddings import Matrix

_LEAST_ROWS = 10
"""With fewer, one lucky row would count as much as thousands of another label."""
_ENOUGH = 0.75
"""The share of the best gain over guessing, in balanced accuracy, at which raising stops."""
_TRIED = 100


def offsets(scores: Matrix, labels: Codes) -> NDArray[np.float32]:
    """What to add to each label's score, from held-out `scores` (rows, labels)."""
    rows = np.bincount(labels, minlength=scores.shape[1])
    is_judged = rows >= _LEAST_ROWS
    rarity = np.where(is_judged, np.log(rows.max() / rows.clip(min=1)), 0).astype(np.float32)
    if not rarity.any():
        return rarity
    scores, labels = scores[is_judged[labels]], labels[is_judged[labels]]
    sizes = np.array([0, *_turning_points(scores, rarity)], np.float32)
    guesses = ((scores + size * rarity).argmax(axis=1) for size in sizes)
    gains = np.array([balanced_accuracy(labels, each) for each in guesses]) - 1 / is_judged.sum()
    return np.asarray(sizes[np.argmax(gains >= _ENOUGH * gains.max())] * rarity)


def _turning_points(scores: Matrix, rarity: NDArray[np.float32]) -> list[float]:
    """Rising sizes, of which each turns a further share of the rows to a rarer label.

    No fixed size would do, as weight decay and a penalty shrink the scores by any factor.
    """
    lead = scores.max(axis=1, keepdims=True) - scores
    rarer = rarity - rarity[scores.argmax(axis=1), None]
    sizes = np.divide(lead, rarer, out=np.full_like(lead, np.inf), where=rarer > 0).min(axis=1)
    sizes = sizes[np.isfinite(sizes)]
    return list(np.quantile(sizes, np.arange(1, _TRIED) / _TRIED)) if len(sizes) else []
