"""The training loop."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch

from unleak.study.settings.training import TrainingSettings
from unleak.training.corpus import Batch
from unleak.training.objectives import Objective
from unleak.training.optimizer import Optimizer


class DivergedError(ArithmeticError):
    """A loss, a gradient or an embedding is no longer finite."""


@dataclass(frozen=True)
class Run:
    history: list[dict[str, float]]
    """One row for each step, with every loss term."""
    step_seconds: float
    diverged_at: int | None


def run_loop(
    objective: Objective,
    batches: Iterator[Batch],
    settings: TrainingSettings,
    after_step: Callable[[int], None],
) -> Run:
    optimizer = Optimizer(objective.parameters(), settings)
    history: list[dict[str, float]] = []
    seconds = 0.0
    for step in range(1, settings.steps + 1):
        started = time.perf_counter()
        objective.model.train()
        terms = objective.inner_steps(step) | objective.terms(next(batches))
        terms["gradient_norm"] = optimizer.descend(terms["loss"], step)
        values = dict(zip(terms, torch.stack(list(terms.values())).tolist(), strict=True))
        history.append({"step": step, "learning_rate": optimizer.learning_rate(step), **values})
        seconds += time.perf_counter() - started
        try:
            if not all(map(math.isfinite, values.values())):
                raise DivergedError
            after_step(step)
        except DivergedError:
            return Run(history, seconds / step, diverged_at=step)
    return Run(history, seconds / settings.steps, diverged_at=None)
