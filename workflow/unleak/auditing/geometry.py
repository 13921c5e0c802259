"""The size and shape of a set of embeddings."""

import numpy as np
from scipy.special import entr

from unleak.probes.whitening import blocks
from unleak.store.embeddings import Matrix


class Spread:
    """What the covariance matrix C of some rows says of them."""

    def __init__(self, vectors: Matrix) -> None:
        mean, count = vectors.mean(axis=0, dtype=np.float64), len(vectors)
        if count < len(mean):
            # The rows' products with each other are fewer, and have the eigenvalues of C.
            centred = vectors - mean
            self._products, self._variances = centred @ centred.T / count, centred.var(axis=0)
        else:
            parts = (block - mean for block in blocks(vectors))
            self._products = np.sum([part.T @ part for part in parts], axis=0) / count
            self._variances = self._products.diagonal()

    def scale(self) -> float:
        """The mean standard deviation of a dimension."""
        return float(np.sqrt(self._variances).mean())

    def effective_rank(self) -> float:
        """The exponential of the entropy of the singular values (Roy and Vetterli 2007)."""
        spread = np.sqrt(np.linalg.eigvalsh(self._products).clip(min=0))
        return float(np.exp(entr(spread / spread.sum()).sum())) if spread.any() else 0.0

    def off_diagonal(self) -> float | None:
        """‖C − diag C‖ / ‖C‖ in the Frobenius norm (Colombo et al. 2022, appendix C.2)."""
        whole = np.square(self._products).sum()
        return float(max(0, 1 - np.square(self._variances).sum() / whole) ** 0.5) if whole else None
