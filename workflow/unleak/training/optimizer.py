"""AdamW with a linear warm-up and gradient clipping."""

from collections.abc import Iterable

from torch import Tensor, nn

from unleak.networks import AdamW
from unleak.study.settings.training import TrainingSettings


class Optimizer:
    def __init__(
        self,
        parameters: Iterable[nn.Parameter],
        settings: TrainingSettings,
        learning_rate: float | None = None,
    ) -> None:
        self.adamw = AdamW(parameters, settings.weight_decay)
        self.settings = settings
        self.peak_rate = learning_rate or settings.learning_rate

    def learning_rate(self, step: int) -> float:
        """Steps count from 1."""
        return self.peak_rate * min(1.0, step / max(1, self.settings.warmup_steps))

    def descend(self, loss: Tensor, step: int) -> Tensor:
        """Move its own parameters, and no others, down `loss`. Return the gradient's norm."""
        parameters = self.adamw.parameters
        loss.backward(inputs=parameters)
        norm = nn.utils.get_total_norm([p.grad for p in parameters if p.grad is not None])
        if self.settings.max_gradient_norm is not None:
            nn.utils.clip_grads_with_norm_(parameters, self.settings.max_gradient_norm, norm)
        self.adamw.step(self.learning_rate(step))
        return norm
