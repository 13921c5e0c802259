"""The Rényi upper bound on mutual information (Colombo, Piantanida and Clavel 2021).

For any classifier q(s|z) and α > 1, I(Z; S) ≤ H − CE + D_α. A second network estimates the ratio
p(s|z) / q(s|z) in D_α, so the value is an estimate: no sure bound, and sometimes negative.
"""

import math

import torch
from torch import Tensor
from torch.nn.functional import nll_loss, one_hot, softplus

from unleak.compute.networks import mlp
from unleak.regularizers.adversary import Adversary
from unleak.settings.regularizers import RenyiSettings


def renyi_bound(log_q: Tensor, log_ratio: Tensor, s: Tensor, alpha: float) -> Tensor:
    """H − CE + D_α, from log q(·|z) (n, K) and log p(s|z)/q(s|z) at the true values (n,)."""
    log_n = math.log(len(s))
    entropy = -(log_q.logsumexp(dim=0) - log_n)[s].mean()
    divergence = (((alpha - 1) * log_ratio).logsumexp(dim=0) - log_n) / (alpha - 1)
    return entropy - nll_loss(log_q, s) + divergence


class RenyiBound(Adversary):
    def __init__(self, settings: RenyiSettings, width: int, values: int) -> None:
        super().__init__(settings, width, values)
        self.alpha = settings.alpha
        self.values = values
        self.ratio = mlp([width + values, *settings.layers, 1])

    def log_ratio(self, z: Tensor, s: Tensor) -> Tensor:
        logit: Tensor = self.ratio(torch.cat([z, one_hot(s, self.values).to(z.dtype)], dim=1))
        return logit.squeeze(1)

    def fitting_losses(self, z: Tensor, s: Tensor) -> dict[str, Tensor]:
        # Telling true values from ones that q draws has the log ratio as its best logit.
        # The draw is by the Gumbel trick, as torch.multinomial would crash on a NaN.
        with torch.no_grad():
            logits = self.classifier(z)
            drawn = (logits - torch.empty_like(logits).exponential_().log()).argmax(dim=1)
        ratio_loss = softplus(-self.log_ratio(z, s)) + softplus(self.log_ratio(z, drawn))
        return super().fitting_losses(z, s) | {"ratio_loss": ratio_loss.mean() / 2}

    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        log_q = self.classifier(z).log_softmax(dim=1)
        return renyi_bound(log_q, self.log_ratio(z, s), s, self.alpha)
