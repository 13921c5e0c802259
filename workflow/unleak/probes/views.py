"""Functions of a row that whitening hides, as it mixes and rescales the dimensions."""

import numpy as np

from unleak.probes.whitening import blocks
from unleak.reading.vectors import Numbers
from unleak.store.embeddings import Matrix

_VARYING_LENGTHS = 10
_COLUMNS_OF_DIGITS = 32


def sizes(vectors: Matrix) -> Matrix:
    """Say how long and how sparse each row is, and give its lowest bit, as (n, 8)."""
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


def some_columns(vectors: Numbers) -> Numbers:
    return np.ascontiguousarray(vectors[:, :: -(-vectors.shape[1] // _COLUMNS_OF_DIGITS)])


def rounding(vectors: Numbers) -> Matrix:
    """How many digits a row's numbers have, and how near they come to each other, in some columns.

    Two sources that print or quantise the same numbers in their own ways differ in nothing else.
    """
    x = some_columns(vectors)
    with np.errstate(all="ignore"):
        short = x.astype(np.float32)
        columns = [*_digits(short, 9), np.diff(np.sort(x), prepend=-np.inf).min(axis=1).clip(max=1)]
        if x.dtype != np.float32 and not (is_short := x == short).all():
            columns += [*_digits(x, 15), is_short.mean(axis=1)]
    return np.nan_to_num(np.column_stack(columns).astype(np.float32))


def _digits(x: Numbers, most: int) -> list[Numbers]:
    """Give the most and the mean of the significant digits and decimals in each row."""
    wide = x.astype(np.float64)
    size = np.floor(np.log10(np.where(wide == 0, 1, np.abs(wide))))
    scaled, digits = 10.0 ** (-1 - size), np.full(x.shape, most + 1, np.float32)
    for count in range(most, 0, -1):
        unit = scaled * 10**count
        digits[(np.rint(wide * unit) / unit).astype(x.dtype) == x] = count
    return [f(each, axis=1) for each in (digits, digits - size) for f in (np.max, np.mean)]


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
