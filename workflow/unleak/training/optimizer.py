"""Adam with a linear warm-up and cool-down, and gradient clipping."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from torch import Tensor, nn

from unleak.compute.networks import AdamW
from unleak.settings.training import TrainingSettings
from unleak.training.state import State


@dataclass(frozen=True)
class Group:
    """Parameters with a rate and a decay of their own. None means those of `training`."""

    parameters: Iterable[nn.Parameter]
    learning_rate: float | None = None
    weight_decay: float | None = None


class Optimizer:
    def __init__(self, groups: Sequence[Group], settings: TrainingSettings) -> None:
        self.settings = settings
        self.peak_rates = [group.learning_rate or settings.learning_rate for group in groups]
        self.adams = [
            AdamW(
                group.parameters,
                settings.weight_decay if group.weight_decay is None else group.weight_decay,
                decoupled=settings.optimizer == "adamw",
            )
            for group in groups
        ]
        self.parameters = [parameter for adam in self.adams for parameter in adam.parameters]

    def learning_rate(self, step: int, group: int = 0) -> float:
        """Steps count from 1."""
        settings = self.settings
        rising = step / max(1, settings.warmup_steps)
        falling = (settings.steps + 1 - step) / max(1, settings.cooldown * settings.steps)
        return self.peak_rates[group] * min(1.0, rising, falling)

    def descend(self, loss: Tensor, step: int) -> Tensor:
        """Move its own parameters, and no others, down `loss`. Return the gradient's norm."""
        parameters = self.parameters
        loss.backward(inputs=parameters)
        norm = nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None])
        if self.settings.max_gradient_norm is not None:
            nn.utils.clip_grads_with_norm_(parameters, self.settings.max_gradient_norm, norm)
        for group, adam in enumerate(self.adams):
            adam.step(self.learning_rate(step, group))
        return norm

    def state_dict(self) -> State:
        return {"groups": [adam.state_dict() for adam in self.adams]}

    def load_state_dict(self, state: State) -> None:
        for adam, saved in zip(self.adams, state["groups"], strict=True):
            adam.load_state_dict(saved)
