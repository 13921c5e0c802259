"""`wmmd`: an MMD with several bandwidths, on a batch that is whitened first.

The gradient flows through the whitening, so shrinking the embedding, or any direction of it, gains
nothing. There is no learned parameter and no inner loop.
"""

from collections.abc import Sequence

import torch
from torch import Tensor

from unleak.compute.devices import full_precision, send
from unleak.regularizers.base import Penalty
from unleak.regularizers.measure import MIN_ROWS, require_batch
from unleak.settings.regularizers import WhitenedMmdSettings

_RIDGE = 1e-12
"""On the correlations, for dead and repeated units. It hides no more than float32 rounding does."""


class WhitenedMmd(Penalty):
    """MMD between whitened rows. Without labels, it compares the values over the whole batch."""

    sorts_rows_on_host = True

    def __init__(self, settings: WhitenedMmdSettings) -> None:
        super().__init__()
        self.settings = settings

    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        require_batch(z, s)
        if label is None or not self.settings.within_label:
            label = torch.zeros_like(s)
        weights, compared = contrast(s.cpu(), label.cpu())
        if not compared:
            self.skipped += 1
            return (z * 0).sum()
        self.partial += compared < len(z)
        pull = self.settings.compactness
        with full_precision(z.device):
            rows = whiten(z).to(torch.promote_types(z.dtype, torch.float32))
            weights = (weights - pull / (len(z) * (len(z) - 1))).fill_diagonal_(0)
            weights = send(weights.to(rows.dtype), rows.device)
            total = gaussian_kernels(rows, weights, self.settings.bandwidths)
        # So that normal rows score 0 with or without the pull.
        return total + pull * normal_kernel_mean(rows.shape[1], self.settings.bandwidths)


def _scales(width: int, bandwidths: Sequence[float]) -> list[float]:
    """Two whitened rows of width d are 2d apart, squared, on average."""
    return [-1 / (2 * width * share) for share in bandwidths]


def gaussian_kernels(rows: Tensor, weights: Tensor, bandwidths: Sequence[float]) -> Tensor:
    """The sum of each kernel between all pairs of whitened `rows`, under `weights` (n, n)."""
    lengths = rows.square().sum(dim=1)
    squared = torch.addmm(lengths + lengths[:, None], rows, rows.T, alpha=-2)
    # An exponential that underflows takes a CPU a hundred times as long.
    kernels = ((c * squared).clamp_min(-30).exp() for c in _scales(rows.shape[1], bandwidths))
    return torch.stack([kernel.flatten() @ weights.flatten() for kernel in kernels]).sum()


def normal_kernel_mean(width: int, bandwidths: Sequence[float]) -> float:
    """What those kernels sum to, on average, between two standard normal rows."""
    return float(sum((1 - 4 * scale) ** (-width / 2) for scale in _scales(width, bandwidths)))


def whiten(z: Tensor) -> Tensor:
    """Rows (n, d) with a mean of 0 and a covariance of I, in float64.

    With d near n, whitening would set all rows equally far apart, and the penalty would see
    nothing. So a wider batch is first cut down to n / 4 random directions.
    """
    variance, mean = torch.var_mean(z.double(), dim=0)
    rows = (z - mean) / torch.where(variance > 0, variance, 1).sqrt()
    if 2 * rows.shape[1] > len(rows):
        shape = rows.shape[1], max(1, len(rows) // 4)
        rows = rows @ torch.randn(shape, dtype=rows.dtype, device=rows.device) / shape[0] ** 0.5
    ridge = _RIDGE * torch.eye(rows.shape[1], dtype=rows.dtype, device=rows.device)
    # This form gives NaN for NaN, where the other would raise.
    root, _ = torch.linalg.cholesky_ex(rows.T @ rows / (len(rows) - 1) + ridge)
    whitened: Tensor = torch.linalg.solve_triangular(root.T, rows, upper=True, left=False)
    return whitened


def contrast(s: Tensor, label: Tensor) -> tuple[Tensor, int]:
    """Weights (n, n) under which a kernel sums to the unbiased MMD, and how many rows have any.

    It is the mean over the pairs of values in each label, and labels count by their rows.
    """
    labels = label.unique(return_inverse=True)[1]
    values = s.unique(return_inverse=True)[1]
    codes, cell, rows = (labels * len(s) + values).unique(return_inverse=True, return_counts=True)
    together = (codes // len(s) == codes[:, None] // len(s)) & (rows >= MIN_ROWS)
    together &= (rows >= MIN_ROWS)[:, None] & (together.sum(dim=1, keepdim=True) > 1)
    sides, sizes = together.sum(dim=1).double(), rows.double()
    compared = int(rows[sides > 0].sum())
    share = 2 * (together * sizes).sum(dim=1) / max(1, compared) / sides
    weights = -(share / (sides - 1) / sizes)[:, None] / sizes
    weights.diagonal().copy_(share / (sizes * (sizes - 1)))
    by_cell = torch.where(together, weights, 0)
    return by_cell[cell].index_select(1, cell).fill_diagonal_(0), compared
