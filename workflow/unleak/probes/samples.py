"""Rows as probes see them, and how a guess at their attribute is scored."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from unleak.store.embeddings import Matrix

Codes = NDArray[np.int64]
Logits = NDArray[np.floating]
"""A probe's outputs (n, attribute values), of which the largest in a row is the guess."""
Predictor = Callable[[Matrix], Logits]


@dataclass(frozen=True)
class Sample:
    vectors: Matrix
    attribute: Codes

    def __len__(self) -> int:
        return len(self.attribute)

    @property
    def values(self) -> int:
        return int(self.attribute.max()) + 1

    def sides(self) -> Iterator[Matrix]:
        """The vectors of each attribute value."""
        return (self.vectors[self.attribute == value] for value in range(self.values))


def balancing_weights(codes: Codes) -> NDArray[np.float64]:
    """Row weights of mean 1, under which every value that occurs counts alike."""
    counts = np.bincount(codes)
    weights: NDArray[np.float64] = len(codes) / (np.count_nonzero(counts) * counts[codes])
    return weights


def accuracy(truth: Codes, guess: Codes) -> float:
    return float(np.mean(truth == guess))


def majority_rate(codes: Codes) -> float:
    """The accuracy of always guessing the commonest value."""
    return float(np.bincount(codes).max() / len(codes))


def balanced_accuracy(truth: Codes, guess: Codes) -> float:
    """Mean recall over the values that occur."""
    return float(np.average(truth == guess, weights=balancing_weights(truth)))


def count_pairs(first: Codes, second: Codes, shape: tuple[int, int]) -> Codes:
    """How many rows have each pair of codes."""
    return np.bincount(first * shape[1] + second, minlength=shape[0] * shape[1]).reshape(shape)


def renumbered(codes: Codes) -> Codes:
    """The same order, from 0 and without gaps."""
    return np.unique(codes, return_inverse=True)[1]
