"""Erasing without a task: keep the subspace in which all values have one mean and one covariance.

LEACE equalises the means, and a probe then reads the attribute from the covariances. Of the
subspaces of one rank in which those agree too, this finds the one that keeps most of the variance.
"""

from collections.abc import Iterator
from functools import partial
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import one_hot

from unleak.compute.networks import AdamW
from unleak.erasers.base import Candidate, Material, lowest
from unleak.erasers.projection import Projection
from unleak.errors import InputError
from unleak.settings.regularizers import EraserSettings
from unleak.store.embeddings import Matrix

_MOST_COMPONENTS, _ROWS_TO_A_COMPONENT = 512, 4
_NEGLIGIBLE = 1e-10
_MOST_COMPARED = 12
"""Only the commonest values' covariances are compared. Each costs as much time as the first."""
_STEPS, _LEARNING_RATE = 200, 0.02
_GENTLE, _FIRM = (60, 400), 2000
_RANKS = (1 / 2, 1 / 3, 1 / 4, 1 / 6, 1 / 9, 1 / 16, 1 / 32, 1 / 96)
"""The ranks to try, as shares of the directions. Two covariances can agree in half at most."""


class TooNarrowError(InputError):
    """No projection can erase so many values from so few directions."""


class Moments:
    """The means and covariances of the fitting rows. Every projection is fitted on these alone."""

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
        variances, whitening = variances[-count:], axes[:, -count:] / variances[-count:].sqrt()
        # A rare value counts as much as a common one.
        residuals = (members - shares) / shares.sqrt()
        free = torch.linalg.svd(residuals.T @ x @ whitening)[2][len(shares) - 1 :].T
        kept, order = torch.linalg.eigh(free.T * variances @ free)
        self.basis = whitening @ free @ order.flip(1)
        """White directions (width, directions) with one mean for all values, the largest first."""
        self.rebuilding = self.basis.T @ covariance
        self.shares = (kept.flip(0) / covariance.trace()).float()
        white = (x @ self.basis).float()
        compared = residuals.T[shares.argsort(descending=True)[:_MOST_COMPARED]].float()
        self.gaps = torch.stack([white.T * r @ white / len(x) for r in compared])
        """Each value's covariance less that of all, as (values, directions, directions)."""

    @property
    def directions(self) -> int:
        return len(self.shares)

    def matched(self, rank: int, weight: float) -> "Matched":
        """Fit the subspace of one rank.

        `weight` is that of the covariances' mean squared gap, against the share of variance.
        """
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
        return Matched.around(self.mean, matrix, self.unit_length)


class Leace(Projection):
    """LEACE, which gives all values one mean and changes the vectors least."""

    @classmethod
    def candidates(cls, material: Material) -> Iterator[Candidate]:
        vectors, values = material.rows.with_attribute()
        if (rank := vectors.shape[1] - int(values.max())) > 0:
            yield Candidate(rank, partial(cls.fit, vectors, values, material.unit_length))

    @classmethod
    def fit(cls, vectors: Matrix, values: NDArray[np.int64], unit_length: bool) -> Self:
        from unleak.erasers.linear import fit_leace  # Applying an eraser starts faster without it.

        x = torch.tensor(vectors, dtype=torch.float64)
        mean = x.mean(dim=0)
        matrix = fit_leace(x.sub_(mean), torch.tensor(values), EraserSettings(kind="leace"))
        return cls.around(mean, matrix, unit_length)


class Matched(Projection):
    """A subspace in which all values have one mean and nearly one covariance."""

    @classmethod
    def candidates(cls, material: Material) -> Iterator[Candidate]:
        try:
            moments = Moments(*material.rows.with_attribute(), material.unit_length)
        except TooNarrowError:
            if material.keeps_enough:
                raise
            return
        ranks = {max(1, round(share * moments.directions)) for share in _RANKS}
        half, rich = max(ranks), max(1, 3 * moments.directions // 4)

        def weight(rank: int) -> float:
            return _FIRM if rank <= half else _GENTLE[rank < rich]

        if keeps_enough := material.keeps_enough:

            def is_enough(rank: int) -> bool:
                return keeps_enough(moments.matched(rank, weight(rank)))

            low, high = (1, half) if is_enough(half) else (half + 1, moments.directions - 1)
            ranks |= set(lowest(range(low, high + 1, max(1, half // 64)), is_enough))
        plan = {(rich, _GENTLE[0]), (half, _GENTLE[1]), *((rank, weight(rank)) for rank in ranks)}
        for rank, strength in sorted(plan, key=lambda eraser: (-eraser[0], eraser[1])):
            yield Candidate(rank, partial(moments.matched, rank, strength), strength)


def _orthonormal(columns: Tensor) -> Tensor:
    root = torch.linalg.cholesky(columns.T @ columns)
    result: Tensor = torch.linalg.solve_triangular(root.T, columns, upper=True, left=False)
    return result
