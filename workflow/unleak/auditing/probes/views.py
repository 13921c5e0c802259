"""Functions of a row that whitening hides, as it mixes and rescales the dimensions."""

import numpy as np

from unleak.auditing.probes.whitening import blocks
from unleak.store.embeddings import Matrix

_VARYING_LENGTHS = 10


def sizes(vectors: Matrix) -> Matrix:
    """(n, 8): how long, how sparse and how finely rounded each row is."""
    return np.concatenate([_sizes(block) for block in blocks(vectors)])


def _sizes(x: Matrix) -> Matrix:
    # Rows that went through float16 or a short text on their way have no low bits.
    bits = np.bitwise_or.reduce(np.ascontiguousarray(x, np.float32).view(np.int32), axis=1)
    wide = x.astype(np.float64)
    norms = (np.linalg.norm(wide, order, axis=1) for order in (1, 2, np.inf))
    counts = (x == 0).sum(axis=1), (x > 0).sum(axis=1), bits & -bits
    columns = np.column_stack([*norms, wide.mean(axis=1), wide.std(axis=1), *counts])
    # The root keeps the order, which is all that trees see, and fits any sum into float32.
    return np.asarray(np.cbrt(columns), np.float32)


def _lengths(vectors: Matrix) -> Matrix:
    return np.asarray(np.sqrt(np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64)))


def lengths_vary(vectors: Matrix) -> bool:
    """Whether a few long rows would decide the whitening, and drown all others."""
    short, usual, longest = np.quantile(_lengths(vectors), [0.1, 0.5, 1])
    return bool(longest > _VARYING_LENGTHS * usual or usual > _VARYING_LENGTHS * short)


def at_unit_length(vectors: Matrix) -> Matrix:
    lengths = _lengths(vectors)
    unit = np.empty_like(vectors, np.float32)  # Or all rows would first be copied in float64.
    return np.divide(vectors, np.where(lengths > 0, lengths, 1)[:, None], out=unit)
