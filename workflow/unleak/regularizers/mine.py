"""MINE (Belghazi et al. 2018): a lower bound on mutual information, so low values prove nothing."""

import math

from torch import Tensor

from unleak.compute.networks import mlp
from unleak.regularizers.base import LearnedPenalty
from unleak.settings.regularizers import AdversarySettings


def donsker_varadhan(scores: Tensor, s: Tensor) -> Tensor:
    """E T(z, s) − log E exp T(z, an independent s), from T(z, ·) (n, K).

    The attribute is discrete, so the second mean is over all n² pairs, not over one shuffle.
    """
    pairs = scores[:, s]
    return pairs.diagonal().mean() - pairs.logsumexp(dim=(0, 1)) + 2 * math.log(len(s))


class Mine(LearnedPenalty):
    def __init__(self, settings: AdversarySettings, width: int, values: int) -> None:
        super().__init__()
        self.critic = mlp([width, *settings.layers, values])

    def fitting_losses(self, z: Tensor, s: Tensor) -> dict[str, Tensor]:
        return {"critic_loss": -donsker_varadhan(self.critic(z), s)}

    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        return donsker_varadhan(self.critic(z), s)
