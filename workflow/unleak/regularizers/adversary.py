"""The adversarial baseline (Colombo et al. 2022, section 2.1)."""

from torch import Tensor
from torch.nn.functional import cross_entropy

from unleak.compute.networks import mlp
from unleak.regularizers.base import LearnedPenalty
from unleak.settings.regularizers import ReversalSettings


class Adversary(LearnedPenalty):
    """Minus the cross-entropy of a classifier that learns to read the attribute."""

    def __init__(self, settings: ReversalSettings, width: int, values: int) -> None:
        super().__init__()
        self.classifier = mlp([width, *settings.layers, values])

    def fitting_losses(self, z: Tensor, s: Tensor) -> dict[str, Tensor]:
        return {"adversary_loss": cross_entropy(self.classifier(z), s)}

    def forward(self, z: Tensor, s: Tensor, label: Tensor | None = None) -> Tensor:
        return -cross_entropy(self.classifier(z), s)
