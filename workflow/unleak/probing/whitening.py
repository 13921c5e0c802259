"""Whitening, which undoes any shrinking of the embeddings or of a direction in them."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unleak.storage.embeddings import Matrix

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
        x = vectors.astype(np.float64)
        mean = x.mean(axis=0)
        varies = np.ptp(x, axis=0) > 0
        # Rounding is relative to a value's size, so the columns are divided by the uncentred RMS.
        size = np.sqrt(np.mean(np.square(x[:, varies]), axis=0))
        scaled = (x - mean)[:, varies] / size
        # QR then SVD: a covariance matrix would square the condition number and blur the cut.
        _, singular_values, axes = np.linalg.svd(np.linalg.qr(scaled, "r"), full_matrices=False)
        spread = singular_values / np.sqrt(len(x))
        kept = spread >= ROUNDING
        projection = np.zeros((x.shape[1], kept.sum()))
        projection[varies] = axes[kept].T / spread[kept] / size[:, None]
        return cls(mean, projection)

    @property
    def dropped(self) -> int:
        return int(self.projection.shape[0] - self.projection.shape[1])

    def __call__(self, vectors: Matrix) -> Matrix:
        return ((vectors - self.mean) @ self.projection).astype(np.float32)
