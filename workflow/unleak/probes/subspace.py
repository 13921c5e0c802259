"""A small MLP that starts in the few directions where the attribute values differ most.

Among many directions that hold nothing, an MLP from a random start overfits before it finds them.
"""

import numpy as np
import torch

from unleak.probes.mlp import ProbeSetup, Recipe, fit_networks
from unleak.probes.network import Network
from unleak.probes.samples import Predictor, Sample
from unleak.store.embeddings import Matrix


def fit_subspace(fitting: Sample, validation: Sample, setup: ProbeSetup, *, rank: int) -> Predictor:
    directions = torch.tensor(differing_directions(fitting, rank).T.copy(), dtype=torch.float32)
    widths = [len(directions), 32, 32, fitting.values]
    network = Network(widths, directions=directions.to(setup.device))
    return fit_networks(network, [fitting], [validation], setup, Recipe.quick(len(fitting)))[0]


def differing_directions(sample: Sample, rank: int) -> Matrix:
    """Give the differences of means and the `rank` largest differences of covariance, as (d, r).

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
        differences += len(side) * (gap @ gap.T)
    return np.hstack([shifts.T, np.linalg.eigh(differences)[1][:, -rank:]])
