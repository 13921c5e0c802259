"""The 95% interval of a balanced accuracy, or of the difference between two on the same rows."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import stdtrit

from unleak.probes.samples import Codes, renumbered
from unleak.reading.vectors import Mask
from unleak.store.influence import Influence

Weights = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    freedom: float
    """The degrees of freedom of its error."""

    def widened(self, factor: float) -> "Estimate":
        low, high = (self.value + factor * (end - self.value) for end in (self.low, self.high))
        return Estimate(self.value, low, high, self.freedom)


def estimate(
    correct: Mask,
    truth: Codes,
    groups: Codes | None = None,
    weights: Weights | None = None,
    baseline: Mask | None = None,
    as_one: bool = False,
) -> Estimate:
    """Estimate a score and its interval by a jackknife that leaves out one group at a time.

    With `baseline`, of the gain over it.

    A jackknife sees no error where a value's guesses are all right or all wrong, however few they
    are. So the interval is never narrower than Agresti and Coull's for independent rows, or for
    independent groups if each is guessed `as_one`.
    """
    truth = renumbered(truth)
    weights = np.ones(len(truth)) if weights is None else weights
    totals = np.bincount(truth, weights)
    hits = correct.astype(float) - (0 if baseline is None else baseline)
    means, squares = (np.bincount(truth, weights * x) / totals for x in (hits, hits**2))
    value = float(means.mean())
    weights = weights / totals[truth]
    units = np.arange(len(truth)) if groups is None else renumbered(groups)
    jackknife = _jackknife(hits, weights, truth, units)
    freedom = jackknife.freedom
    margin = float(stdtrit(freedom, 0.975)) * jackknife.variance**0.5 if freedom else 2.0

    rows, added = effective_rows(truth, weights, units if as_one else None), 4 / len(means)
    centres = (means * rows + added / 2 * (baseline is None)) / (rows + added)
    variances = (squares * rows + added / 2) / (rows + added) - centres**2
    least = 1.96 * float(np.sqrt(np.sum(variances / (rows + added)))) / len(means)
    low = min(value - margin, centres.mean() - least)
    high = max(value + margin, centres.mean() + least)
    return Estimate(value, max(low, 0 if baseline is None else -1), min(1, high), max(1, freedom))


def effective_rows(truth: Codes, weights: Weights, together: Codes | None = None) -> Weights:
    """Count for each value the equal rows that would tell as much."""
    truth = renumbered(truth)
    if together is not None:
        values = int(truth.max()) + 1
        cells, cell = np.unique(together * values + truth, return_inverse=True)
        truth, weights = cells % values, np.bincount(cell, weights).astype(float)
    return np.asarray(np.bincount(truth, weights) ** 2 / np.bincount(truth, weights**2))


def influence(correct: Mask, truth: Codes, groups: Codes) -> Influence:
    """Measure each group's influence on a balanced accuracy.

    Groups come in the order of their first rows.
    """
    truth = renumbered(truth)
    weights = 1 / np.bincount(truth)[truth]
    return _jackknife(correct.astype(float), weights, truth, pd.factorize(groups)[0])


def _jackknife(hits: Weights, weights: Weights, truth: Codes, units: Codes) -> Influence:
    """Each value's weights add up to 1. The rarest value's groups decide the degrees of freedom."""
    deviations = weights * (hits - np.bincount(truth, weights * hits)[truth])
    values = int(truth.max()) + 1
    cells, cell = np.unique(units * values + truth, return_inverse=True)
    left = (1 - np.bincount(cell, weights)).clip(min=1e-9)
    shifts = np.bincount(cells // values, np.bincount(cell, deviations) / left) / values
    return Influence(shifts, int(np.bincount(cells % values).min()) - 1)
