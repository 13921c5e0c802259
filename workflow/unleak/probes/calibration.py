"""Setting a probe's confidence and thresholds on rows that it was not fitted on."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from unleak.probes.samples import Codes, Logits, balancing_weights

Vector = NDArray[np.float64]


def calibration(logits: Logits, truth: Codes) -> Callable[[Logits], Logits]:
    """A map to log-probabilities under equal priors: one temperature, and an offset a value."""
    weights = balancing_weights(truth) / len(truth)
    centre = weights @ _relative(logits)
    spread = np.abs(_relative(logits) - centre).mean() or 1.0
    # (values, rows), as numpy is slow to sum over a short last axis.
    x = np.ascontiguousarray((_relative(logits) - centre).T / spread)
    wanted = weights * (truth == np.arange(len(x))[:, None])

    def loss(parameters: Vector) -> tuple[float, Vector]:
        log_p = log_softmax(parameters[0] * x + parameters[1:, None], axis=0)
        error = weights * np.exp(log_p) - wanted
        # The weak prior keeps the answer finite where the values are wholly apart.
        prior = parameters / len(truth)
        gradient = np.append(np.vdot(error, x), error.sum(axis=1)) + prior
        return float(prior @ parameters / 2 - np.vdot(wanted, log_p)), gradient

    bounds = [(0, None), *[(None, None)] * len(x)]
    fitted = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x

    def calibrate(new: Logits) -> Logits:
        scaled: Logits = fitted[0] * (_relative(new) - centre) / spread + fitted[1:]
        return log_softmax(scaled, axis=1)

    return calibrate


def _relative(logits: Logits) -> Logits:
    relative: Logits = logits - logits.mean(axis=1, keepdims=True, dtype=np.float64)
    return relative
