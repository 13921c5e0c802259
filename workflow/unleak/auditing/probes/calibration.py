"""Setting a probe's confidence and thresholds on rows that it was not fitted on."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from unleak.auditing.probes.samples import Codes, Logits, balancing_weights

Vector = NDArray[np.float64]


def calibration(logits: Logits, truth: Codes) -> Callable[[Logits], Logits]:
    """A map to log-probabilities under equal priors: one temperature, and an offset a value."""
    weights = balancing_weights(truth) / len(truth)
    centre = weights @ _relative(logits)
    spread = np.abs(_relative(logits) - centre).mean() or 1.0
    x = (_relative(logits) - centre) / spread
    rows = np.arange(len(x))

    def loss(parameters: Vector) -> tuple[float, Vector]:
        log_p = log_softmax(parameters[0] * x + parameters[1:], axis=1)
        error = np.exp(log_p)
        error[rows, truth] -= 1
        error *= weights[:, None]
        # The weak prior keeps the answer finite where the values are wholly apart.
        prior = parameters / len(x)
        gradient = np.append(np.sum(error * x), error.sum(axis=0)) + prior
        return float(prior @ parameters / 2 - weights @ log_p[rows, truth]), gradient

    bounds = [(0, None), *[(None, None)] * x.shape[1]]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x

    def calibrate(new: Logits) -> Logits:
        scaled: Logits = fitted[0] * (_relative(new) - centre) / spread + fitted[1:]
        return log_softmax(scaled, axis=1)

    return calibrate


def _relative(logits: Logits) -> Logits:
    relative: Logits = logits - logits.mean(axis=1, keepdims=True, dtype=np.float64)
    return relative
