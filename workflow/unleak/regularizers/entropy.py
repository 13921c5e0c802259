"""The entropy term of the orthogonal method (Sarhan et al. 2020)."""

import math

from torch import Tensor, nn

from unleak.compute.networks import mlp
from unleak.regularizers.base import Penalty
from unleak.settings.regularizers import OrthogonalSettings


class Entropy(Penalty):
    """KL from the sensitive discriminator's guess to a uniform one: 0 when it cannot tell.

    That discriminator learns on another code, so a value of 0 does not show that z hides anything.
    """

    def __init__(self, settings: OrthogonalSettings, values: int) -> None:
        super().__init__()
        self.discriminator = mlp([settings.width, *settings.layers, values], activation=nn.ReLU)

    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        log_p: Tensor = self.discriminator(z).log_softmax(dim=1)
        return (log_p.exp() * log_p).sum(dim=1).mean() + math.log(log_p.shape[1])
