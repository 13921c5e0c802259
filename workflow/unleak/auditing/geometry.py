"""The size and shape of a set of embeddings."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr

from unleak.auditing.probes.whitening import blocks
from unleak.store.embeddings import Matrix

Covariance = NDArray[np.float64]


def covariance(vectors: Matrix) -> Covariance:
    mean = vectors.mean(axis=0, dtype=np.float64)
    centred = (block - mean for block in blocks(vectors))
    total: Covariance = np.sum([block.T @ block for block in centred], axis=0)
    return total / len(vectors)


def scale(matrix: Covariance) -> float:
    """The mean standard deviation of a dimension."""
    return float(np.sqrt(matrix.diagonal()).mean())


def effective_rank(matrix: Covariance) -> float:
    """The exponential of the entropy of the singular values (Roy and Vetterli 2007)."""
    spread = np.sqrt(np.linalg.eigvalsh(matrix).clip(min=0))
    return float(np.exp(entr(spread / spread.sum()).sum())) if spread.any() else 0.0


def off_diagonal(matrix: Covariance) -> float | None:
    """‖C − diag C‖ / ‖C‖ in the Frobenius norm (Colombo et al. 2022, appendix C.2)."""
    whole = np.linalg.norm(matrix)
    return float(np.linalg.norm(matrix - np.diag(matrix.diagonal())) / whole) if whole else None
