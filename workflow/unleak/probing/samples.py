"""Rows as probes see them, and how a guess at their attribute is scored."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from unleak.storage.embeddings import Matrix

Codes = NDArray[np.int64]


@dataclass(frozen=True)
class Sample:
    vectors: Matrix
    attribute: Codes

    def __len__(self) -> int:
        return len(self.attribute)

    def __add__(self, other: Self) -> Self:
        return type(self)(
            np.concatenate([self.vectors, other.vectors]),
            np.concatenate([self.attribute, other.attribute]),
        )


def balancing_weights(codes: Codes) -> NDArray[np.float64]:
    """Row weights of mean 1, under which every value that occurs counts alike."""
    counts = np.bincount(codes)
    weights: NDArray[np.float64] = len(codes) / (np.count_nonzero(counts) * counts[codes])
    return weights


def accuracy(truth: Codes, guess: Codes) -> float:
    return float(np.mean(truth == guess))


def balanced_accuracy(truth: Codes, guess: Codes) -> float:
    """Mean recall over the values that occur."""
    return float(np.average(truth == guess, weights=balancing_weights(truth)))
