"""A record by which an audit knows the rows that a model or an eraser was fitted on.

It travels with a folder that is passed on, so it must prove nothing of any one person. It is a
Bloom filter that also claims one in sixteen of all other rows: only many rows together stand out.
"""

import hashlib
from base64 import b64decode, b64encode
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unleak.data.copies import plain_text
from unleak.reading.vectors import Numbers
from unleak.store.records import Record

Content = pd.Series | Numbers
"""Texts, or a matrix."""

_HASHES, _BITS_A_ROW = 4, 5.8
_STEPS = (2**6, 2**10, 2**14, 2**20)
"""A vector is known by four rounded sums. The coarsest steps that tell rows apart are taken, so
that saving it as text seldom changes its key."""
_STANDARD_ERRORS = 3.5
_SAMPLED_ROWS = 20_000


class FittedRows(Record):
    remedy = "Copy the whole folder again."

    bits: str
    """The filter's bits, in base64."""
    scales: tuple[float, ...]
    """The spread of each column of a matrix."""
    steps: int

    @classmethod
    def of(cls, content: Content, is_fitted: NDArray[np.bool_]) -> Self:
        """What held-out rows have too is common to many people, and is not recorded."""
        scales, steps = np.empty(0), _STEPS[0]
        if not isinstance(content, pd.Series):
            scales = content[:_SAMPLED_ROWS].std(axis=0, dtype=float)
            sums = _sums(content, scales)
            counts = [len(np.unique(np.round(step * sums), axis=0)) for step in _STEPS]
            steps = next(s for s, n in zip(_STEPS, counts, strict=True) if n > 0.995 * counts[-1])
        keys = _keys(content, scales, steps)
        own = keys[is_fitted & ~np.isin(keys, keys[~is_fitted])]
        bits = np.zeros(8 * (1 + int(_BITS_A_ROW * len(np.unique(own)) / 8)), bool)
        bits[_places(own, len(bits))] = True
        return cls(
            bits=b64encode(np.packbits(bits).tobytes()).decode(),
            scales=tuple(scales.tolist()),
            steps=steps,
        )

    def keys(self, content: Content) -> NDArray[np.uint64]:
        return _keys(content, np.array(self.scales), self.steps)

    def among(self, keys: NDArray[np.uint64]) -> NDArray[np.bool_]:
        """The rows that may have been fitted on. None, unless more are claimed than by chance."""
        bits = np.unpackbits(np.frombuffer(b64decode(self.bits), np.uint8)).astype(bool)
        distinct, place = np.unique(keys, return_inverse=True)
        claimed = np.asarray(bits[_places(distinct, len(bits))].all(axis=1))
        by_chance = len(distinct) * bits.mean() ** _HASHES
        stand_out = claimed.sum() > by_chance + _STANDARD_ERRORS * np.sqrt(by_chance)
        return np.asarray(claimed[place] & stand_out)


def _sums(matrix: Numbers, scales: Numbers) -> Numbers:
    # By a formula, as a later NumPy may draw other random numbers.
    angles = np.outer(np.arange(1, len(scales) + 1) ** 2, np.sqrt([2, 3, 5, 7]))
    weights = np.cos(angles) * np.sqrt(2 / len(scales)) / np.where(scales > 0, scales, 1)[:, None]
    parts = np.array_split(matrix, 1 + len(matrix) // _SAMPLED_ROWS)
    return np.concatenate([part @ weights for part in parts])


def _keys(content: Content, scales: Numbers, steps: int) -> NDArray[np.uint64]:
    if isinstance(content, pd.Series):
        rows = (plain_text(text).encode() for text in content)
    else:
        rows = (row.tobytes() for row in np.round(steps * _sums(content, scales)).astype("<i8"))
    digests = b"".join(hashlib.blake2b(row, digest_size=8).digest() for row in rows)
    return np.frombuffer(digests, "<u8")


def _places(keys: NDArray[np.uint64], size: int) -> NDArray[np.int64]:
    """(keys, hashes), from the two halves of each key."""
    first, second = ((half % size).astype(np.int64) for half in (keys >> 32, keys & 0xFFFFFFFF))
    turns = np.arange(_HASHES)
    return np.asarray((first[:, None] + turns * second[:, None] + turns**3) % size)
