"""A fitted eraser of any vectors: one matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from unleak.store.embeddings import Matrix

_BLOCK_CELLS = 2**22
_WIDEST_BETWEEN = 1024
"""The most numbers that an eraser holds for one row on the way, such as one for each code."""


@dataclass(frozen=True)
class Projection:
    """A linear eraser.

    It is in float64, as float32 rounding keeps a trace that whitening brings back.
    """

    matrix: Tensor
    offset: Tensor
    unit_length: Tensor

    @classmethod
    def around(cls, mean: Tensor, matrix: Tensor, unit_length: bool) -> Self:
        return cls(matrix.contiguous(), mean - mean @ matrix, torch.tensor(unit_length))

    def erase(self, vectors: NDArray[np.floating]) -> Matrix:
        def erased(x: Tensor) -> Tensor:
            x = x @ self.matrix + self.offset
            return normalize(x, eps=1e-30) if self.unit_length else x

        return in_blocks(erased, vectors)


def in_blocks(apply: Callable[[Tensor], Tensor], vectors: NDArray[np.floating]) -> Matrix:
    """Apply it to a few MB of rows at a time, in float64."""
    step = max(1, _BLOCK_CELLS // max(vectors.shape[1], _WIDEST_BETWEEN))
    result = np.empty(0, np.float32)
    for start in range(0, max(1, len(vectors)), step):
        block = apply(torch.from_numpy(np.array(vectors[start : start + step], np.float64)))
        if not start:
            result = np.empty((len(vectors), block.shape[1]), np.float32)
        result[start : start + step] = block.numpy()
    return result
