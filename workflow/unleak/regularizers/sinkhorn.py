"""The Sinkhorn divergence with the cost ‖a − b‖ (Colombo et al. 2022, section 3.2.2)."""

import math

import torch
from geomloss import SamplesLoss
from torch import Tensor

from unleak.regularizers.measure import SimilarityMeasure
from unleak.settings.regularizers import SinkhornSettings


class Sinkhorn(SimilarityMeasure):
    def __init__(self, settings: SinkhornSettings) -> None:
        super().__init__(settings)
        self.settings = settings

    def between(self, p: Tensor, q: Tensor) -> Tensor:
        points = torch.cat([p, q]).detach()
        diameter = float((points.amax(dim=0) - points.amin(dim=0)).norm())
        # geomloss crashes unless the diameter is finite and positive.
        if not math.isfinite(diameter):
            return (p.sum() + q.sum()) * math.nan
        divergence = SamplesLoss(
            "sinkhorn",
            p=1,
            blur=self.settings.epsilon,
            scaling=self.settings.scaling,
            diameter=max(diameter, self.settings.epsilon),
            backend="tensorized",
        )
        # It expands squared distances, which cancel badly far from the origin.
        centre = points.mean(dim=0)
        # It also switches gradients on and leaves them so. Leaving this block restores the mode.
        with torch.set_grad_enabled(torch.is_grad_enabled()):
            value: Tensor = divergence(p - centre, q - centre)
        return value
