"""Probes that are no neural network. Each weighs all attribute values alike."""

from collections.abc import Callable, Iterable
from functools import partial

import numpy as np
from scipy.sparse import csr_array
from scipy.special import log_softmax
from sklearn.decomposition import FastICA
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from unleak.compute.neighbours import nearest_rows
from unleak.probes.calibration import calibration
from unleak.probes.guesses import Guesses
from unleak.probes.mlp import ProbeSetup
from unleak.probes.samples import Logits, Predictor, Sample, count_pairs
from unleak.probes.whitening import Whitening, principal_axes
from unleak.store.embeddings import Matrix

_SHRINKAGES = np.array([0.001, 0.1, 0.3, 0.5, 0.7, 0.9, 1.0], np.float32)
_MOST_TREES = 600
_ICA_ROWS, _ICA_WIDTH, _ICA_VALUES = 4000, 64, 4
_GAUSSIAN_LOG_COSH = 0.3746
_NEIGHBOUR_ROWS, NEIGHBOUR_WIDTH, _NEIGHBOURS = 20_000, 32, (3, 10, 30)
_VOTERS, _SHARPNESSES = 100, (3, 6, 12, 24)


def fit_logistic(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    """Regularised strongly, which is near the difference of means, or weakly."""
    models = (
        LogisticRegression(C=c, class_weight="balanced", max_iter=1000).fit(
            fitting.vectors, fitting.attribute
        )
        for c in (10 / len(fitting), 1.0)
    )
    return _best((partial(decisions, model) for model in models), validation)


class _Gaussian:
    """The density of one value's whitened rows, at each shrinkage."""

    def __init__(self, rows: Matrix) -> None:
        self.mean = rows.mean(axis=0)
        spread, axes = principal_axes((rows - self.mean).astype(np.float64), len(rows) * 1e-6)
        self.axes = axes.T.astype(np.float32)
        # One more variance stands for all directions in which the rows have next to none.
        variances = np.append(spread**2 / len(rows), 1e-6)
        counts = np.append(np.ones(len(spread)), rows.shape[1] - len(spread))
        shrunk = np.outer(variances, 1 - _SHRINKAGES)
        shrunk += _SHRINKAGES * np.average(variances, weights=counts)
        self.precisions, self.log_volumes = 1 / shrunk, counts @ np.log(shrunk)

    def log_densities(self, x: Matrix) -> Logits:
        """Give the log-densities, as (n, shrinkages)."""
        centred = x - self.mean
        along = centred @ self.axes
        beside = np.square(centred - along @ self.axes.T).sum(axis=1)
        squares = np.column_stack([np.square(along), beside])
        return np.asarray((squares @ self.precisions + self.log_volumes) / -2)


def fit_quadratic(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    """QDA, with each covariance shrunk towards a sphere of its own size."""
    gaussians = [_Gaussian(side) for side in fitting.sides()]

    def log_densities(x: Matrix) -> Logits:
        """Give the log-densities, as (shrinkages, n, values)."""
        return np.stack([gaussian.log_densities(x) for gaussian in gaussians]).T

    # Unseen rows lie further out than the fitting rows, which moves the threshold.
    held_out = log_densities(validation.vectors)
    best = int(np.argmin([_calibrated_loss(logits, validation) for logits in held_out]))
    calibrate = calibration(held_out[best], validation.attribute)
    return lambda x: calibrate(log_densities(x)[best])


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
    return lambda x: decisions(model, x) - np.log(counts)


def fit_independent(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    """Trees on the two least Gaussian directions of each of the commonest values."""
    rng = np.random.default_rng(setup.settings.seed)
    sides = sorted(fitting.sides(), key=len, reverse=True)[:_ICA_VALUES]
    samples = (rng.permutation(side[:, :_ICA_WIDTH])[:_ICA_ROWS] for side in sides)
    directions = np.hstack([_least_gaussian(rows, setup.settings.seed) for rows in samples])

    def project(x: Matrix) -> Matrix:
        return np.asarray(x[:, :_ICA_WIDTH] @ directions, np.float32)

    projected = (Sample(project(part.vectors), part.attribute) for part in (fitting, validation))
    predict = fit_trees(next(projected), next(projected), setup)
    return lambda x: predict(project(x))


def _least_gaussian(rows: Matrix, seed: int) -> Matrix:
    whiten = Whitening.fit(rows)
    if whiten.projection.shape[1] < 2:
        return np.eye(rows.shape[1], 1, dtype=np.float32)
    ica = FastICA(whiten=False, max_iter=60, random_state=seed)
    sources = ica.fit_transform(whiten(rows))
    log_cosh = np.logaddexp(sources, -sources).mean(axis=0) - np.log(2)
    chosen = np.abs(log_cosh - _GAUSSIAN_LOG_COSH).argsort()[-2:]
    return np.asarray(whiten.projection @ ica.components_[chosen].T, np.float32)


def fit_neighbours(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    """A vote of the nearest rows, of a number that the validation rows choose."""
    kept = np.random.default_rng(setup.settings.seed).permutation(len(fitting))[:_NEIGHBOUR_ROWS]
    known, most = fitting.vectors[kept, :NEIGHBOUR_WIDTH], min(len(kept), _NEIGHBOURS[-1])
    rates = np.bincount(fitting.attribute) / len(fitting)

    def votes(x: Matrix) -> Iterable[Logits]:
        nearest = fitting.attribute[kept][nearest_rows(known, x[:, :NEIGHBOUR_WIDTH], most)[1]]
        for count in _NEIGHBOURS:
            voters = nearest[:, :count]
            rows = np.arange(len(x)).repeat(voters.shape[1])
            yield np.log1p(count_pairs(rows, voters.ravel(), (len(x), len(rates))) / rates)

    return _best_vote(votes, validation)


def fit_similar(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    """A vote of the nearest rows in all directions, in which the very nearest count far more."""
    kept = np.random.default_rng(setup.settings.seed).permutation(len(fitting))[:_NEIGHBOUR_ROWS]
    rates = np.bincount(fitting.attribute) / len(fitting)

    def votes(x: Matrix) -> Iterable[Logits]:
        squared, nearest = nearest_rows(fitting.vectors[kept], x, min(len(kept), _VOTERS))
        voters = fitting.attribute[kept][nearest]
        beyond = (squared - squared[:, :1]) / squared[:, -1:].clip(min=1e-12)
        cells = (np.arange(len(x))[:, None] * len(rates) + voters).ravel()
        for sharpness in _SHARPNESSES:
            weights = np.bincount(cells, np.exp(-sharpness * beyond).ravel(), len(x) * len(rates))
            yield np.log(0.1 + weights.reshape(len(x), -1) / rates)

    return _best_vote(votes, validation)


def _best_vote(votes: Callable[[Matrix], Iterable[Logits]], validation: Sample) -> Predictor:
    held_out = list(votes(validation.vectors))
    best = int(np.argmin([_calibrated_loss(logits, validation) for logits in held_out]))
    return lambda x: (held_out if x is validation.vectors else list(votes(x)))[best]


def fit_lookup(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    """The best balanced rule on one column of codes."""
    codes = fitting.vectors[:, 0].astype(np.int64)
    counts = count_pairs(codes, fitting.attribute, (codes.max() + 2, fitting.values))
    table = np.log(counts / counts.sum(axis=0) + 1 / len(codes))
    return lambda x: table[x[:, 0].astype(np.int64).clip(max=len(table) - 1)]


def decisions(
    model: LogisticRegression | HistGradientBoostingClassifier, x: Matrix | csr_array
) -> Logits:
    raw = model.decision_function(x)
    logits = raw if raw.ndim == 2 else np.stack([np.zeros_like(raw), raw], axis=1)
    return log_softmax(logits, axis=1)


def _best(predictors: Iterable[Predictor], validation: Sample) -> Predictor:
    return min(predictors, key=lambda p: _calibrated_loss(p(validation.vectors), validation))


def _calibrated_loss(logits: Logits, validation: Sample) -> float:
    calibrated = calibration(logits, validation.attribute)(logits)
    return Guesses(calibrated, validation.attribute, np.arange(len(logits))).loss
