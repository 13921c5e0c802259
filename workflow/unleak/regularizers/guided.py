"""`guided`: the embedding against a guide's estimate of the attribute, in each label.

An embedding z hides the attribute exactly when the mean of η(x) = P(s | x, y) is the same at every
z. Comparing z with η in place of s takes the attribute's coin-flip noise out of every batch, and
leaves the encoder no such noise to learn by rote.
"""

import torch
from torch import Tensor
from torch.nn.functional import one_hot

from unleak.compute.devices import full_precision, send
from unleak.errors import InputError
from unleak.regularizers.base import Penalty
from unleak.regularizers.whitened import gaussian_kernels, normal_kernel_mean, whiten
from unleak.settings.regularizers import GuidedSettings

_FEWEST_ROWS = 4
_AMPLE_ROWS = 100
"""The audit judges the worst label, so all count alike, but for those too small to measure well."""
_SPREAD = 2
"""At this length, residuals of a balanced attribute itself give the MMD of `wmmd`."""


class Guided(Penalty):
    """The penalty of `guided`.

    `s` is the guide's probabilities (n, values), those of the second of two values (n,), or the
    attribute itself as integers. Several attributes' probabilities stand side by side.
    """

    sorts_rows_on_host = True

    def __init__(self, settings: GuidedSettings) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        settings, estimate = self.settings, _as_probabilities(s.detach().cpu(), z)
        if label is None or not settings.within_label:
            label = torch.zeros(len(z))
        label = label.cpu()
        strata = [(label == value).nonzero()[:, 0] for value in label.unique()]
        strata = [places for places in strata if len(places) >= _FEWEST_ROWS]
        if not (compared := sum(map(len, strata))):
            self.skipped += 1
            return (z * 0).sum()
        self.partial += compared < len(z)
        shares = [min(len(places), _AMPLE_ROWS) for places in strata]
        with full_precision(z.device):
            whitened = whiten(z).to(torch.promote_types(z.dtype, torch.float32))
            terms = [
                share * self._dependence(whitened[send(places, z.device)], estimate[places])
                for share, places in zip(shares, strata, strict=True)
            ]
        pull = settings.compactness * normal_kernel_mean(whitened.shape[1], settings.bandwidths)
        return torch.stack(terms).sum() / sum(shares) + pull

    def _dependence(self, rows: Tensor, estimate: Tensor) -> Tensor:
        """The mean of r_i·r_j k(w_i, w_j) over i ≠ j, less the reward for compactness."""
        n, r = len(rows), residuals(estimate)
        # Centring on the batch makes two rows' residuals differ, on average, by this much.
        products = (r @ r.T + r.square().sum() / (n * (n - 1))) / (n * (n - 1))
        weights = send(products.fill_diagonal_(0).to(rows.dtype), rows.device)
        linear = (weights @ rows * rows).sum() / rows.shape[1]
        weights = (weights - self.settings.compactness / (n * (n - 1))).fill_diagonal_(0)
        return (
            gaussian_kernels(rows, weights, self.settings.bandwidths)
            + self.settings.linear * linear
        )


def residuals(estimate: Tensor) -> Tensor:
    """Centred, and scaled so that a rare value counts as much as a common one."""
    mean = estimate.mean(dim=0)
    centred = (estimate - mean) / (mean + 1 / len(estimate)).sqrt()
    return _SPREAD * centred / centred.square().sum(dim=1).mean().sqrt().clamp_min(1e-4)


def _as_probabilities(s: Tensor, z: Tensor) -> Tensor:
    if z.ndim != 2 or s.shape[:1] != z.shape[:1] or s.ndim > 1 + s.is_floating_point():
        raise InputError(
            "guided takes embeddings (n, d) and a guide's probabilities (n, values), "
            f"not {tuple(z.shape)} and {tuple(s.shape)}."
        )
    if not s.is_floating_point():
        return one_hot(s.unique(return_inverse=True)[1]).float()
    if not ((s >= 0) & (s <= 1)).all():
        raise InputError("guided takes probabilities from 0 to 1. Apply softmax to logits first.")
    return (s if s.ndim == 2 else torch.stack([1 - s, s], dim=1)).float()
