"""A diagonal Gaussian on top of any encoder (Sarhan et al. 2020)."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

from unleak.compute.networks import mlp
from unleak.encoders.base import Encoder
from unleak.settings.regularizers import OrthogonalSettings


@dataclass(frozen=True)
class Gaussian:
    mean: Tensor
    log_variance: Tensor
    """The mean and the log-variance are both (n, d)."""

    def sample(self, generator: torch.Generator | None = None) -> Tensor:
        noise = torch.empty_like(self.mean).normal_(generator=generator)
        return self.mean + (self.log_variance / 2).exp() * noise

    def divergence_from(self, prior_mean: Tensor) -> Tensor:
        """KL to N(`prior_mean`, I), as a mean over the rows."""
        terms = self.log_variance.exp() + (self.mean - prior_mean).square() - 1 - self.log_variance
        return terms.sum(dim=1).mean() / 2


class GaussianBranch(nn.Module):
    def __init__(self, inputs: int, settings: OrthogonalSettings) -> None:
        super().__init__()
        widths = [inputs, settings.branch_width, 2 * settings.width]
        self.layers = mlp(widths, activation=nn.Identity if settings.linear else nn.ReLU)
        self.offset = 2 * math.log(settings.initial_std)

    def forward(self, shared: Tensor) -> Gaussian:
        mean, log_variance = self.layers(shared).chunk(2, dim=1)
        return Gaussian(mean, log_variance + self.offset)


class GaussianEncoder(Encoder):
    """A stochastic encoder. Its embedding is the mean, which is what a model in use gives out."""

    def __init__(self, trunk: Encoder, settings: OrthogonalSettings) -> None:
        super().__init__()
        self.trunk = trunk
        self.branch = GaussianBranch(trunk.width, settings)
        self.width = settings.width

    def distribution(self, inputs: Any) -> Gaussian:
        gaussian: Gaussian = self.branch(self.trunk(inputs))
        return gaussian

    def forward(self, inputs: Any) -> Tensor:
        return self.distribution(inputs).mean
