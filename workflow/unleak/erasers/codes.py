"""Rounding an embedding to a few codes, which leaves no fine detail for a probe to find."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor

from unleak.errors import InputError
from unleak.store.embeddings import Matrix


def codes_of_each_label(predicted: np.ndarray, codes: int) -> dict[int, int]:
    """Share out the codes among the predicted labels, by their rows. Each gets one at least."""
    labels, rows = np.unique(predicted, return_counts=True)
    if codes < len(labels):
        raise InputError(
            f"The model predicts {len(labels)} labels, and each needs a code. Raise codes."
        )
    shares = np.ones(len(labels), int)
    for _ in range(codes - len(labels)):
        shares[np.argmax(rows / (shares + 0.5))] += 1
    return dict(zip(labels.tolist(), shares.tolist(), strict=True))


@dataclass(frozen=True)
class Codebook:
    """Codes that change no prediction, as a row gets the nearest code of its predicted label."""

    vectors: Tensor
    """The mean embedding of each code's training rows, as (codes, width)."""
    scores: Tensor
    """The mean scores of each code's training rows, as (codes, labels). Finer ones would tell more
    than the code does."""
    whitening: Tensor
    """The map (width, directions) into the space where distances are measured."""

    @classmethod
    def fit(
        cls, vectors: Matrix, scores: Matrix, whitening: np.ndarray, codes: int, seed: int
    ) -> Self:
        from sklearn.cluster import KMeans  # An exported model starts faster without it.

        predicted = scores.argmax(axis=1)
        members = []
        for label, share in codes_of_each_label(predicted, codes).items():
            own = np.flatnonzero(predicted == label)
            points = vectors[own] @ whitening
            count = min(share, len(np.unique(points, axis=0)))
            nearest = np.zeros(len(own))
            if count > 1:
                nearest = KMeans(count, n_init=3, random_state=seed).fit_predict(points)
            members += [own[nearest == code] for code in np.unique(nearest)]
        means = (
            [x[own].mean(axis=0, dtype=np.float64) for own in members] for x in (vectors, scores)
        )
        centres, logits = (torch.tensor(np.stack(mean), dtype=torch.float32) for mean in means)
        return cls(centres, logits, torch.tensor(whitening))

    def round(self, vectors: Matrix, scores: Matrix) -> tuple[Matrix, Matrix]:
        """The embeddings and the scores of the rows' codes."""
        code = self.choose(torch.tensor(vectors), torch.tensor(scores))
        return self.vectors[code].numpy(), self.scores[code].numpy()

    def choose(self, vectors: Tensor, scores: Tensor) -> Tensor:
        """Each row's code."""
        labels, (slopes, offsets) = self.labels, self.nearness()
        # A label that no training row was given has no code, and yields to the next likeliest.
        predicted = labels[scores[:, labels].argmax(dim=1)]
        nearness = vectors.double() @ slopes.T + offsets
        return nearness.masked_fill(labels != predicted[:, None], -torch.inf).argmax(dim=1)

    @property
    def labels(self) -> Tensor:
        return self.scores.argmax(dim=1)

    def nearness(self) -> tuple[Tensor, Tensor]:
        """Slopes (codes, width) and offsets of a linear map that is largest at the nearest code."""
        middle = self.vectors.double().mean(dim=0)
        centres = (self.vectors - middle) @ self.whitening
        slopes = centres @ self.whitening.T
        return slopes, -centres.square().sum(dim=1) / 2 - slopes @ middle
