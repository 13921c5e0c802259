"""A small MLP that starts in the few directions where the attribute values differ most.

Among many directions that hold nothing, an MLP from a random start overfits before it finds them.
"""

import numpy as np
import torch
from torch import Tensor, nn

from unleak.auditing.probes.mlp import ProbeSetup, Recipe, fit_network
from unleak.auditing.probes.samples import Predictor, Sample
from unleak.networks import mlp
from unleak.store.embeddings import Matrix

_DRIFT = 0.1
"""How fast the directions learn, relative to the layers above them."""


class _Projection(nn.Module):
    start: Tensor

    def __init__(self, directions: Matrix) -> None:
        super().__init__()
        self.register_buffer("start", torch.tensor(directions, dtype=torch.float32))
        self.change = nn.Parameter(torch.zeros_like(self.start))

    def forward(self, x: Tensor) -> Tensor:
        return x @ (self.start + _DRIFT * self.change)


def fit_subspace(fitting: Sample, validation: Sample, setup: ProbeSetup, *, rank: int) -> Predictor:
    directions = differing_directions(fitting, rank)
    torch.manual_seed(setup.settings.seed)
    top = mlp([directions.shape[1], 32, 32, fitting.values])
    network = nn.Sequential(_Projection(directions), top)
    return fit_network(network, fitting, validation, setup, Recipe.quick(len(fitting)))


def differing_directions(sample: Sample, rank: int) -> Matrix:
    """(d, r): the differences of means, and the `rank` largest differences of covariance.

    With two values, those are the eigenvectors of C1 − C0 of largest absolute eigenvalue.
    """
    x = sample.vectors
    means = np.stack([side.mean(axis=0) for side in sample.sides()])
    shifts = np.linalg.svd(means - means.mean(axis=0), full_matrices=False)[2][: len(means) - 1]
    pooled = (x.T @ x - (means.T * np.bincount(sample.attribute)) @ means) / len(x)
    differences = np.zeros_like(pooled)
    for side, mean in zip(sample.sides(), means, strict=True):
        centred = side - mean
        gap = centred.T @ centred / len(side) - pooled
        differences += len(side) * gap @ gap
    return np.hstack([shifts.T, np.linalg.eigh(differences)[1][:, -rank:]])
