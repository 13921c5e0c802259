"""The 95% interval of a balanced accuracy."""

from dataclasses import dataclass

import numpy as np
from scipy.special import stdtrit

from unleak.auditing.probes.samples import Codes, Mask, count_pairs, renumbered

_RESAMPLES = 2000


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float


def estimate(correct: Mask, truth: Codes, groups: Codes | None = None) -> Estimate:
    """By a bootstrap over rows, or with groups by a jackknife over them.

    Both see no error where a value's guesses are all right or all wrong, however few they are. So
    the interval is never narrower than Agresti and Coull's for independent rows.
    """
    truth = renumbered(truth)
    rows, hits = np.bincount(truth), np.bincount(truth, weights=correct)
    value = float(np.mean(hits / rows))
    if groups is None:
        resampled = np.random.default_rng(0).binomial(rows, hits / rows, (_RESAMPLES, len(rows)))
        low, high = np.quantile((resampled / rows).mean(axis=1), [0.025, 0.975])
    else:
        margin = _jackknife_margin(correct, truth, renumbered(groups))
        low, high = value - margin, value + margin
    added = 4 / len(rows)
    recall = (hits + added / 2) / (rows + added)
    margin = 1.96 * np.sqrt(np.sum(recall * (1 - recall) / (rows + added))) / len(rows)
    low, high = min(low, recall.mean() - margin), max(high, recall.mean() + margin)
    return Estimate(value, max(0.0, float(low)), min(1.0, float(high)))


def _jackknife_margin(correct: Mask, truth: Codes, groups: Codes) -> float:
    """Leave out one group at a time. The rarest value's groups decide the degrees of freedom."""
    shape = int(groups.max()) + 1, int(truth.max()) + 1
    rows = count_pairs(groups, truth, shape)
    hits = count_pairs(groups[correct], truth[correct], shape)
    freedom = np.count_nonzero(rows, axis=0).min() - 1
    if not freedom:
        return 1.0
    without = ((hits.sum(axis=0) - hits) / (rows.sum(axis=0) - rows)).mean(axis=1)
    return float(stdtrit(freedom, 0.975) * np.sqrt((len(without) - 1) * without.var()))
