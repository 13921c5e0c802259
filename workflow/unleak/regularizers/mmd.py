"""The unbiased maximum mean discrepancy (Colombo et al. 2022, appendix A.2).

Not geomloss's kernel loss: that is half the biased statistic, and at its default bandwidth its
gradient is exactly zero on wide embeddings.
"""

import torch
from torch import Tensor

from unleak.compute.devices import send
from unleak.regularizers.gaussian import DiagonalGaussian, fit_sides
from unleak.regularizers.measure import SimilarityMeasure
from unleak.settings.regularizers import KernelSettings, MmdSettings


class Mmd(SimilarityMeasure):
    """The squared MMD. It can be negative, as it is unbiased."""

    def __init__(self, settings: MmdSettings) -> None:
        super().__init__(settings)
        self.settings = settings

    def between(self, p: Tensor, q: Tensor) -> Tensor:
        m, n = len(p), len(q)
        # pdist subtracts rows, so equal rows are exactly 0 apart and get a zero gradient.
        distances = torch.pdist(torch.cat([p, q]))
        ratios = distances / (self.settings.bandwidth or _median_bandwidth(distances))
        kernel = torch.exp(-ratios.square() / 2 if self.settings.kernel == "gaussian" else -ratios)
        first, second = torch.triu_indices(m + n, m + n, offset=1)
        in_p, in_q = second < m, first >= m
        sums = torch.stack([in_p, in_q, ~in_p & ~in_q]).to(kernel.dtype)
        in_p, in_q, across = send(sums, kernel.device) @ kernel
        value: Tensor = 2 * (in_p / (m * (m - 1)) + in_q / (n * (n - 1)) - across / (m * n))
        return value


class ClosedFormMmd(SimilarityMeasure):
    """The squared MMD between diagonal Gaussians fitted to the sides (appendix D.2)."""

    def __init__(self, settings: KernelSettings) -> None:
        super().__init__(settings)
        self.bandwidth = settings.bandwidth

    def between(self, p: Tensor, q: Tensor) -> Tensor:
        h = self.bandwidth or _median_bandwidth(torch.pdist(torch.cat([p, q])))
        a, b = fit_sides(p, q)
        return _mean_kernel(a, a, h) + _mean_kernel(b, b, h) - 2 * _mean_kernel(a, b, h)


def _mean_kernel(p: DiagonalGaussian, q: DiagonalGaussian, h: Tensor | float) -> Tensor:
    """E exp(−‖a − b‖² / 2h²) for independent a ~ p and b ~ q."""
    spread = (p.std / h).square() + (q.std / h).square()
    return torch.exp(-(spread.log1p() + ((p.mean - q.mean) / h).square() / (1 + spread)).sum() / 2)


def _median_bandwidth(distances: Tensor) -> Tensor:
    """The median distance between rows that differ.

    The gradient flows through it. Held fixed, it would reward shrinking the embeddings, which
    does not lower the value.
    """
    values = distances.detach()
    # Without `dim`, a GPU's median sends its position to the host.
    median = torch.where(values > 1e-12, values, torch.nan).nanmedian(dim=0).values
    # Exactly 0, and shares the gradient evenly among the distances that equal the median.
    is_median = values == median
    carrier = torch.where(is_median, distances - values, 0).sum() / is_median.sum().clamp_min(1)
    return median.nan_to_num(1) + carrier
