"""LEACE (Belrose et al. 2023) and INLP (Ravfogel et al. 2020): they defeat linear probes only."""

import torch
from concept_erasure import LeaceEraser
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import balanced_accuracy_score
from torch import Tensor
from torch.nn.functional import one_hot

from unleak.settings.regularizers import EraserSettings, InlpSettings

_NEGLIGIBLE = 1e-9
_MOST_GAP = 1e-5
"""Between two values' means after LEACE, in standard deviations before it."""


def fit_leace(z: Tensor, s: Tensor, settings: EraserSettings) -> Tensor:
    """The projection (d, d) of centred float64 rows (n, d) that gives all values one mean."""
    # The library cuts off small directions, so it must not see a small column as one.
    spread = z.std(dim=0)
    spread = torch.where(spread > 0, spread, 1)
    # One-hot, or it erases one direction of several. Its default tolerance overlooks a rare value.
    eraser = LeaceEraser.fit(
        z / spread,
        one_hot(s).double(),
        shrinkage=False,
        constrain_cov_trace=False,
        svd_tol=_NEGLIGIBLE,
    )
    projection: Tensor = eraser.P.T / spread[:, None] * spread
    erased = z @ projection / spread
    gap = max(float(erased[s == value].mean(dim=0).abs().max()) for value in s.unique())
    if gap > _MOST_GAP:
        raise ArithmeticError(f"LEACE left the means {gap:.2g} standard deviations apart.")
    return projection


def fit_inlp(z: Tensor, s: Tensor, settings: InlpSettings) -> Tensor:
    """The projection (d, d) that removes what linear classifiers read. One direction stays."""
    z = z / (z.std() or 1)
    kept = torch.eye(z.shape[1], dtype=z.dtype)
    # One that does not beat chance by two standard errors would only remove what the task needs.
    guessing = 1 / len(s.unique()) + len(s) ** -0.5
    for _ in range(settings.rounds):
        x, y = (z @ kept).numpy(), s.numpy()
        classifier = LogisticRegression(C=0.1, class_weight="balanced", max_iter=1000).fit(x, y)
        if balanced_accuracy_score(y, classifier.predict(x)) <= guessing:
            break
        weights = torch.from_numpy(classifier.coef_)
        _, sizes, axes = torch.linalg.svd(weights)
        used = int((sizes > _NEGLIGIBLE * max(1, float(sizes[0]))).sum())
        kept = kept @ axes[min(used, len(axes) - 1) :].T
    return kept @ kept.T
