"""Whitening, which undoes any shrinking of the embeddings or of a direction in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unleak.store.embeddings import Matrix

ROUNDING = 2 * 2.0**-23
"""Spread, relative to a column's size, that float32 rounding alone can cause."""


@dataclass(frozen=True)
class Whitening:
    mean: NDArray[np.float64]
    """(d,)"""
    projection: NDArray[np.float64]
    """(d, kept directions), largest first."""

    @classmethod
    def fit(cls, vectors: Matrix) -> Self:
        """Drop what is only rounding, and scale every other principal direction to 1.

        A ridge would lose a leak in a small direction. With no cut, rounding noise would be
        scaled up until it drowned the signal.
        """
        varies = vectors.max(axis=0) > vectors.min(axis=0)
        mean = vectors.mean(axis=0, dtype=np.float64)
        # QR then SVD: a covariance matrix would square the condition number and blur the cut.
        triangle = np.empty((0, varies.sum()))
        for block in blocks(vectors):
            stacked = np.vstack([triangle, (block - mean)[:, varies]])
            triangle = np.asarray(np.linalg.qr(stacked, "r"))
        triangle /= np.sqrt(len(vectors))
        # Rounding is relative to a value's size, so the columns are divided by the uncentred RMS.
        size = np.sqrt(np.square(triangle).sum(axis=0) + np.square(mean[varies]))
        _, spread, axes = np.linalg.svd(triangle / size, full_matrices=False)
        kept = spread >= ROUNDING
        projection = np.zeros((vectors.shape[1], kept.sum()))
        projection[varies] = axes[kept].T / spread[kept] / size[:, None]
        return cls(mean, projection)

    @property
    def dropped(self) -> int:
        return int(self.projection.shape[0] - self.projection.shape[1])

    def __call__(self, vectors: Matrix) -> Matrix:
        parts = ((block - self.mean) @ self.projection for block in blocks(vectors))
        return np.concatenate([part.astype(np.float32) for part in parts])


def blocks(vectors: Matrix) -> list[Matrix]:
    """Pieces whose float64 copies stay small."""
    return np.array_split(vectors, 1 + len(vectors) // 16_384)
