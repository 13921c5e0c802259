"""What training and probing share: the MLP and the optimiser."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

ADAM_EPSILON = 1e-8


def mlp(
    widths: Sequence[int], dropout: float = 0.0, activation: type[nn.Module] = nn.LeakyReLU
) -> nn.Sequential:
    """Linear layers from `widths[0]` to `widths[-1]`, with `activation` and dropout between."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        if layers:
            layers += [activation(), nn.Dropout(dropout)]
        layers.append(nn.Linear(inputs, outputs))
    return nn.Sequential(*layers)


class AdamW:
    """torch's fused AdamW, as a function: its optimiser class takes seconds to load a compiler."""

    def __init__(
        self,
        parameters: Iterable[Tensor],
        weight_decay: float = 0.0,
        *,
        decoupled: bool = True,
        epsilon: float = ADAM_EPSILON,
    ) -> None:
        """Unless `decoupled`, it is plain Adam with an L2 penalty."""
        self.decoupled, self.epsilon = decoupled, epsilon
        self.parameters = [parameter for parameter in parameters if parameter.requires_grad]
        self.weight_decay = weight_decay
        self.means = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in self.parameters]
        self.steps = [torch.zeros((), device=parameter.device) for parameter in self.parameters]

    def step(self, learning_rate: float) -> None:
        """Apply the gradients, and clear them."""
        moved = [i for i, parameter in enumerate(self.parameters) if parameter.grad is not None]
        parameters, means, squares, steps = (
            [tensors[i] for i in moved]
            for tensors in (self.parameters, self.means, self.squares, self.steps)
        )
        gradients = [parameter.grad for parameter in parameters if parameter.grad is not None]
        with torch.no_grad():
            adam(
                parameters,
                gradients,
                means,
                squares,
                [],
                steps,
                fused=True,
                decoupled_weight_decay=self.decoupled,
                lr=learning_rate,
                weight_decay=self.weight_decay,
                beta1=0.9,
                beta2=0.999,
                eps=self.epsilon,
                amsgrad=False,
                maximize=False,
            )
        for parameter in parameters:
            parameter.grad = None

    def keep(self, members: Tensor) -> None:
        """Go on with some networks only, where the parameters' first dimension counts them."""
        self.parameters = [p.detach()[members].requires_grad_() for p in self.parameters]
        self.means = [mean[members] for mean in self.means]
        self.squares = [square[members] for square in self.squares]

    def state_dict(self) -> dict[str, list[Tensor]]:
        return {"means": self.means, "squares": self.squares, "steps": self.steps}

    def load_state_dict(self, state: dict[str, list[Tensor]]) -> None:
        for name, tensors in self.state_dict().items():
            for tensor, saved in zip(tensors, state[name], strict=True):
                tensor.copy_(saved)
