"""Whitening, which undoes any shrinking of the embeddings or of a direction in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unleak.store.embeddings import Matrix

ROUNDING = 2 * 2.0**-23
"""Spread, relative to a column's size, that float32 rounding alone can cause."""
_FEW = 256
_TRUSTED = 1e-8
"""The share of the largest eigenvalue down to which a product with itself leaves eight digits."""

Precise = NDArray[np.float64]


@dataclass(frozen=True)
class Whitening:
    mean: Precise
    """The mean of the rows, as (d,)."""
    projection: Precise
    """The map (d, kept directions) that whitens centred rows, the largest direction first."""

    @classmethod
    def fit(cls, vectors: Matrix) -> Self:
        """Drop what is only rounding, and scale every other principal direction to 1.

        A ridge would lose a leak in a small direction. With no cut, rounding noise would be
        scaled up until it drowned the signal.
        """
        varies = vectors.max(axis=0) > vectors.min(axis=0)
        mean = vectors.mean(axis=0, dtype=np.float64)
        # A covariance matrix would square the condition number and blur the cut. QR does not.
        triangle = np.empty((0, varies.sum()))
        for block in blocks(vectors):
            triangle = np.vstack([triangle, (block - mean)[:, varies]])
            if len(triangle) > triangle.shape[1]:
                triangle = np.asarray(np.linalg.qr(triangle, "r"))
        triangle /= np.sqrt(len(vectors))
        # Rounding is relative to a value's size, so the columns are divided by the uncentred RMS.
        size = np.sqrt(np.square(triangle).sum(axis=0) + np.square(mean[varies]))
        spread, axes = principal_axes(triangle / size, ROUNDING**2)
        projection = np.zeros((vectors.shape[1], len(spread)))
        projection[varies] = axes.T / spread / size[:, None]
        return cls(mean, projection)

    @property
    def dropped(self) -> int:
        return int(self.projection.shape[0] - self.projection.shape[1])

    def __call__(self, vectors: Matrix) -> Matrix:
        whitened = np.empty((len(vectors), self.projection.shape[1]), np.float32)
        for part, block in zip(blocks(whitened), blocks(vectors), strict=True):
            part[:] = (block - self.mean) @ self.projection
        return whitened


def principal_axes(rows: Precise, least: float) -> tuple[Precise, Precise]:
    """The singular values whose square is `least` or more, largest first, and their axes as rows.

    The eigenvectors of the smaller product of `rows` with itself take a third of the time of an
    SVD. That product blurs the small directions, so the SVD is taken of those.
    """
    if len(rows) > rows.shape[1]:
        rows = np.asarray(np.linalg.qr(rows, "r"))
    large, axes = np.empty(0), rows[:0]
    if len(rows) > _FEW and rows.any():
        squares, turn = np.linalg.eigh(rows @ rows.T)
        rows, trusted = turn.T[::-1].copy() @ rows, np.sum(squares > _TRUSTED * squares[-1])
        large = np.linalg.norm(rows[:trusted], axis=1)
        axes, rows = rows[:trusted] / large[:, None], rows[trusted:]
        rows -= rows @ axes.T @ axes
    _, small, small_axes = np.linalg.svd(rows, full_matrices=False)
    spread = np.append(large, small)
    kept = spread**2 >= least
    return spread[kept], np.vstack([axes, small_axes])[kept]


def blocks(vectors: Matrix) -> list[Matrix]:
    """Pieces whose float64 copies stay small."""
    return np.array_split(vectors, 1 + len(vectors) // 16_384)
