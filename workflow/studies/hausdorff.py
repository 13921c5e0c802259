"""A regulariser in a file of its own: a study names it as `hausdorff.py:Hausdorff`."""

import math

import torch
from pydantic import PositiveFloat
from torch import Tensor

from unleak.regularizers.measure import SimilarityMeasure


class Hausdorff(SimilarityMeasure):
    """The mean distance to the other side's nearest point as ε → 0; an energy distance as ε → ∞."""

    def __init__(self, settings, epsilon: PositiveFloat = 0.05):
        super().__init__(settings)
        self.epsilon = epsilon

    def between(self, p: Tensor, q: Tensor) -> Tensor:
        return (self.reach(p, q) - self.reach(p, p) + self.reach(q, p) - self.reach(q, q)) / 2

    def reach(self, points: Tensor, cloud: Tensor) -> Tensor:
        """The mean, over `points`, of the soft minimum of their distances to `cloud`."""
        distances = torch.cdist(points, cloud, compute_mode="donot_use_mm_for_euclid_dist")
        log_mean = (-distances / self.epsilon).logsumexp(dim=1) - math.log(len(cloud))
        return -self.epsilon * log_mean.mean()
