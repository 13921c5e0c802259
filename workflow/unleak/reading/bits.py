"""Binary embeddings, which are stored eight bits to a byte."""

import numpy as np

from unleak.errors import InputError
from unleak.reading.vectors import Numbers

_SAMPLED_ROWS = 2000
_BITS, _QUANTITIES = 0.25, 0.4
"""How unlike the other bits a byte's highest two may be in packed bits, and are in quantities."""


def are_bytes(matrix: Numbers) -> bool:
    """Whether all are whole numbers that one type of byte holds, signed or not."""
    if not matrix.size or not (matrix[0] == matrix[0].round()).all():
        return False
    low, high = matrix.min(), matrix.max()
    fit = (low >= 0 and high <= 255) or (low >= -128 and high <= 127)
    return bool(fit and (matrix == matrix.round()).all())


def as_bits(matrix: Numbers) -> Numbers:
    """Signed bytes are those of sentence-transformers, which are 128 less than the unsigned."""
    unsigned = (matrix + 128 if matrix.min() < 0 else matrix).astype(np.uint8)
    return np.unpackbits(unsigned, axis=1).astype(np.float32)


def unpacked(matrix: Numbers) -> tuple[Numbers, tuple[str, ...]]:
    """The bits of packed bytes, and a note that says so. Any other matrix stays as it is.

    Read as a number, a byte hides all but its highest bits from a probe.
    """
    if not are_bytes(matrix) or np.ptp(matrix) < 128:
        return matrix, ()
    some = matrix[:: max(1, len(matrix) // _SAMPLED_ROWS)]
    unlikeness = _unlikeness(as_bits(some).reshape(len(some), -1, 8))
    if unlikeness >= _QUANTITIES:
        return matrix, ()
    if unlikeness > _BITS:
        raise InputError(
            "The embedding holds bytes, which may be numbers or packed bits. Unpack bits with "
            "numpy.unpackbits, or divide numbers by 256, and save the result."
        )
    width = matrix.shape[1]
    return as_bits(matrix), (f"The {width:,} bytes of a row were read as {8 * width:,} bits.",)


def _unlikeness(bits: Numbers) -> float:
    """From 0 to 1. In a quantity, the highest two bits go together, or the highest is rare."""
    first, second = (bits[..., place] - bits[..., place].mean(axis=0) for place in (0, 1))
    spread = first.std(axis=0) * second.std(axis=0)
    together = np.abs((first * second).mean(axis=0)) / spread.clip(min=1e-9)
    rarity = abs(bits[..., 0].mean() - bits[..., 4:].mean())
    return float(max(np.median(np.where(spread > 0, together, 1)), rarity))
