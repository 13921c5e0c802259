"""Erasing without a task: keep the subspace in which all values have one mean and one covariance.

LEACE equalises the means, and a probe then reads the attribute from the covariances. Of the
subspaces of one rank in which those agree too, this finds the one that keeps most of the variance.
"""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import one_hot

from unleak.erasers.linear import fit_leace
from unleak.erasers.projection import Projection
from unleak.errors import InputError
from unleak.networks import AdamW
from unleak.settings.regularizers import EraserSettings
from unleak.store.embeddings import Matrix

_MOST_COMPONENTS, _ROWS_TO_A_COMPONENT = 512, 4
_NEGLIGIBLE = 1e-10
_MOST_COMPARED = 12
"""Only the commonest values' covariances are compared. Each costs as much time as the first."""
_STEPS, _LEARNING_RATE = 200, 0.02


class TooNarrowError(InputError):
    """No projection can erase so many values from so few directions."""


class Moments:
    """Of the fitting rows. Every projection is fitted on these alone."""

    def __init__(self, vectors: Matrix, values: NDArray[np.int64], unit_length: bool) -> None:
        x, self.values = torch.tensor(vectors, dtype=torch.float64), torch.tensor(values)
        self.unit_length, self.mean = unit_length, x.mean(dim=0)
        x.sub_(self.mean)
        covariance = x.T @ x / len(x)
        variances, axes = torch.linalg.eigh(covariance)
        real = int((variances > _NEGLIGIBLE * variances[-1]).sum())
        count = min(real, _MOST_COMPONENTS, len(x) // _ROWS_TO_A_COMPONENT)
        members = one_hot(self.values).double()
        shares = members.mean(dim=0)
        if count < len(shares):
            raise TooNarrowError(
                f"Erasing {len(shares)} attribute values takes {len(shares) - 1} directions, and "
                f"these vectors offer {count}, so nothing would be left. Merge some values."
            )
        self._leace = fit_leace(x, self.values, EraserSettings(kind="leace"))
        variances, whitening = variances[-count:], axes[:, -count:] / variances[-count:].sqrt()
        # A rare value counts as much as a common one.
        residuals = (members - shares) / shares.sqrt()
        free = torch.linalg.svd(residuals.T @ x @ whitening)[2][len(shares) - 1 :].T
        kept, order = torch.linalg.eigh(free.T * variances @ free)
        self.basis = whitening @ free @ order.flip(1)
        """(width, directions): white, with one mean for all values, and the largest first."""
        self.rebuilding = self.basis.T @ covariance
        self.shares = (kept.flip(0) / covariance.trace()).float()
        white = (x @ self.basis).float()
        compared = residuals.T[shares.argsort(descending=True)[:_MOST_COMPARED]].float()
        self.gaps = torch.stack([white.T * r @ white / len(x) for r in compared])
        """(values, directions, directions): each value's covariance, less that of all."""

    @property
    def directions(self) -> int:
        return len(self.shares)

    def leace(self) -> Projection:
        return Projection.around(self.mean, self._leace, self.unit_length)

    def matched(self, rank: int, weight: float) -> Projection:
        """`weight` is that of the covariances' mean squared gap, against the share of variance."""
        spanning = torch.eye(self.directions, rank, requires_grad=True)
        optimizer = AdamW([spanning])
        for step in range(_STEPS):
            kept = _orthonormal(spanning)
            gap = (kept.T @ self.gaps @ kept).square().mean(dim=(1, 2)).sum()
            # At its full weight from the start, the gap would settle for small directions.
            ramp, cooling = min(1, 2 * step / _STEPS) ** 3, min(1, 2 - 2 * step / _STEPS)
            (weight * ramp * gap - (self.shares @ kept.square()).sum()).backward()
            optimizer.step(_LEARNING_RATE * cooling)
        kept = _orthonormal(spanning.detach().double())
        matrix = (self.basis @ kept) @ (kept.T @ self.rebuilding)
        return Projection.around(self.mean, matrix, self.unit_length)


def _orthonormal(columns: Tensor) -> Tensor:
    root = torch.linalg.cholesky(columns.T @ columns)
    result: Tensor = torch.linalg.solve_triangular(root.T, columns, upper=True, left=False)
    return result
