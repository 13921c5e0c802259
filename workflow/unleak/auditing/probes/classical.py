"""Probes that are no neural network. Each weighs all attribute values alike."""

from collections.abc import Iterable
from functools import partial

import numpy as np
from scipy.special import log_softmax
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from unleak.auditing.probes.calibration import calibration
from unleak.auditing.probes.mlp import ProbeSetup
from unleak.auditing.probes.samples import Logits, Predictor, Sample, balanced_accuracy
from unleak.store.embeddings import Matrix

_SHRINKAGES = np.array([0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0], np.float32)
_MOST_TREES = 600


def fit_logistic(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    """Regularised strongly, which is near the difference of means, or weakly."""
    models = (
        LogisticRegression(C=c, class_weight="balanced", max_iter=1000).fit(
            fitting.vectors, fitting.attribute
        )
        for c in (10 / len(fitting), 1.0)
    )
    return _best((partial(_decisions, model) for model in models), validation)


def fit_quadratic(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    """QDA, with each covariance shrunk towards a sphere of its own size."""
    gaussians = []
    for side in fitting.sides():
        mean = side.mean(axis=0)
        variances, axes = np.linalg.eigh((side - mean).T @ (side - mean) / len(side))
        # The input is whitened, so this floor is relative to its spread.
        variances = variances.clip(min=1e-6)
        shrunk = np.outer(variances, 1 - _SHRINKAGES)
        gaussians.append((mean, axes, shrunk + _SHRINKAGES * variances.mean()))

    def log_densities(x: Matrix) -> Logits:
        """(shrinkages, n, values)"""
        distances = [
            np.square((x - mean) @ axes) @ (1 / variances) + np.log(variances).sum(axis=0)
            for mean, axes, variances in gaussians
        ]
        return np.asarray(np.stack(distances).T / -2)

    # Unseen rows lie further out than the fitting rows, which moves the threshold.
    held_out = log_densities(validation.vectors)
    maps = [calibration(logits, validation.attribute) for logits in held_out]
    scores = [
        balanced_accuracy(validation.attribute, calibrate(logits).argmax(axis=1))
        for calibrate, logits in zip(maps, held_out, strict=True)
    ]
    best = int(np.argmax(scores))
    return lambda x: maps[best](log_densities(x)[best])


def fit_trees(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    """Gradient boosting, balanced by its threshold: class weights slow it down 25 times."""
    counts = np.bincount(fitting.attribute)
    trees_in_a_round = len(counts) if len(counts) > 2 else 1
    model = HistGradientBoostingClassifier(
        learning_rate=0.15,
        max_iter=min(setup.settings.max_steps, 200, max(10, _MOST_TREES // trees_in_a_round)),
        max_bins=127,
        early_stopping=True,
        n_iter_no_change=setup.settings.patience,
        random_state=setup.settings.seed,
    )
    model.fit(
        fitting.vectors, fitting.attribute, X_val=validation.vectors, y_val=validation.attribute
    )
    return lambda x: _decisions(model, x) - np.log(counts)


def _decisions(model: LogisticRegression | HistGradientBoostingClassifier, x: Matrix) -> Logits:
    raw = model.decision_function(x)
    logits = raw if raw.ndim == 2 else np.stack([np.zeros_like(raw), raw], axis=1)
    return log_softmax(logits, axis=1)


def _best(predictors: Iterable[Predictor], validation: Sample) -> Predictor:
    return max(
        predictors,
        key=lambda p: balanced_accuracy(validation.attribute, p(validation.vectors).argmax(axis=1)),
    )
