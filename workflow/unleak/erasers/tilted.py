"""Tilted moments: the continuous form of balanced codes, for an index that must keep neighbours.

In the largest principal components, each row is shifted and stretched by its guide's estimate Δ(x),
until all attribute values have one mean and one covariance:

    z ← z − Σ over j of  Δ_j(x) · (shift_j + z · stretch_j)
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from unleak.erasers.base import Candidate, Material, lowest
from unleak.erasers.guide import Guide, GuidedRows
from unleak.erasers.projection import in_blocks
from unleak.store.embeddings import Matrix

_MOST_DIRECTIONS, _NEGLIGIBLE = 8, 1e-3
_ROUNDS, _DAMPING = 10, 0.6
_MOST_RANK = 512


@dataclass(frozen=True)
class TiltedMoments(Guide):
    """A guide, and what it does to the principal components."""

    contrasts: Tensor
    """The map (the guide's outputs, directions) that gives Δ."""
    mean: Tensor
    axes: Tensor
    """The principal components that are kept, as (width, rank)."""
    shifts: Tensor
    """The shift along each direction of Δ, as (directions, rank)."""
    stretches: Tensor
    """The stretch along each direction of Δ, as (directions, rank, rank)."""
    unit_length: Tensor

    @classmethod
    def candidates(cls, material: Material) -> Iterator[Candidate]:
        """Where neighbours are asked for, name the lowest rank that keeps them."""
        if keeps_enough := material.keeps_enough:
            fit = partial(cls.fit, material.guided, unit_length=material.unit_length)
            ranks = range(1, min(material.rows.vectors.shape[1], _MOST_RANK) + 1)
            for rank in lowest(ranks, lambda rank: keeps_enough(fit(rank))):
                yield Candidate(rank, partial(fit, rank))

    @classmethod
    def fit(cls, guided: GuidedRows, rank: int, unit_length: bool) -> Self:
        contrasts = _uncorrelated(guided)
        tilt = guided.estimates.double() @ contrasts
        centred = tilt - tilt.mean(dim=0)
        x = torch.tensor(guided.rows.vectors, dtype=torch.float64)
        mean = x.mean(dim=0)
        shifts = centred.T @ x.sub_(mean) / len(x)
        axes = torch.linalg.eigh(x.T @ x / len(x) - shifts.T @ shifts)[1][:, -rank:].contiguous()
        z, shifts = x @ axes, shifts @ axes
        stretches = z.new_zeros(len(shifts), rank, rank)
        for _ in range(_ROUNDS):
            moved = _moved(z, tilt, shifts, stretches)
            shifts = shifts + _DAMPING * centred.T @ moved / len(z)
            moved = moved - moved.mean(dim=0)
            for stretch, weights in zip(stretches, centred.T, strict=True):
                stretch += _DAMPING * _evening_stretch(moved, weights)
        return cls(
            **vars(guided.guide),
            contrasts=contrasts,
            mean=mean,
            axes=axes,
            shifts=shifts,
            stretches=stretches,
            unit_length=torch.tensor(unit_length),
        )

    def erase(self, vectors: NDArray[np.floating]) -> Matrix:
        def erased(x: Tensor) -> Tensor:
            z, tilt = (x - self.mean) @ self.axes, self(x) @ self.contrasts
            x = _moved(z, tilt, self.shifts, self.stretches) @ self.axes.T + self.mean
            return normalize(x, eps=1e-30) if self.unit_length else x

        return in_blocks(erased, vectors)


def _uncorrelated(guided: GuidedRows) -> Tensor:
    """Contrasts whose estimates have a variance of 1 and no correlation, so each is met alone."""
    contrasts = guided.contrasts().double()
    variances, axes = torch.linalg.eigh((guided.estimates.double() @ contrasts).T.cov())
    kept = (variances > _NEGLIGIBLE).nonzero()[-_MOST_DIRECTIONS:, 0]
    return torch.as_tensor(contrasts @ axes[:, kept] / variances[kept].sqrt())


def _moved(z: Tensor, tilt: Tensor, shifts: Tensor, stretches: Tensor) -> Tensor:
    z = z - tilt @ shifts
    return z - sum(own[:, None] * (z @ h) for own, h in zip(tilt.T, stretches, strict=True))


def _evening_stretch(z: Tensor, weights: Tensor) -> Tensor:
    """To first order, it takes the weighted covariance C to 0: it solves S H + H S = C."""
    sizes, axes = torch.linalg.eigh(z.T * weights.square() @ z)
    sums = (sizes[:, None] + sizes).clamp(min=1e-12 * float(sizes[-1]) + 1e-300)
    return torch.as_tensor(axes @ (axes.T @ (z.T * weights @ z) @ axes / sums) @ axes.T)
