"""The training loop."""

import math
import time
from collections.abc import Callable

import torch

from unleak.study.settings.training import TrainingSettings
from unleak.training.objectives import Objective
from unleak.training.optimizer import Optimizer
from unleak.training.sampler import Batches
from unleak.training.state import RandomState, State, Stateful, gather, restore


class DivergedError(ArithmeticError):
    """A loss, a gradient or an embedding is no longer finite."""


class Loop:
    def __init__(self, objective: Objective, batches: Batches, settings: TrainingSettings) -> None:
        self.objective = objective
        self.batches = batches
        self.steps = settings.steps
        self.optimizer = Optimizer(objective.groups(), settings)
        self.history: list[dict[str, float]] = []
        """One row for each step, with every loss term."""
        self.seconds = 0.0
        """Spent on the steps in `history`, whichever process took them."""

    @property
    def step(self) -> int:
        """The last step taken. It decides the learning rate, so the schedule has no other state."""
        return len(self.history)

    def run(self, after_step: Callable[[int], None], stop: Callable[[], bool]) -> int | None:
        """Take the remaining steps. Return the one at which training diverged, if it did."""
        try:
            while self.step < self.steps and not stop():
                self._take(self.step + 1)
                after_step(self.step)
        except DivergedError:
            return self.step
        return None

    def _take(self, step: int) -> None:
        started = time.perf_counter()
        self.objective.model.train()
        terms = self.objective.inner_steps(step) | self.objective.terms(next(self.batches), step)
        terms["gradient_norm"] = self.optimizer.descend(terms["loss"], step)
        values = dict(zip(terms, torch.stack(list(terms.values())).tolist(), strict=True))
        rate = self.optimizer.learning_rate(step)
        self.history.append({"step": step, "learning_rate": rate, **values})
        self.seconds += time.perf_counter() - started
        if not all(map(math.isfinite, values.values())):
            raise DivergedError

    def _parts(self) -> dict[str, Stateful]:
        return {
            "objective": self.objective,
            "optimizer": self.optimizer,
            "sampler": self.batches.sampler,
            "random": RandomState(self.batches.corpus.device),
        }

    def state_dict(self) -> State:
        return gather(self._parts()) | {"history": self.history, "seconds": self.seconds}

    def load_state_dict(self, state: State) -> None:
        restore(self._parts(), state)
        self.history, self.seconds = state["history"], state["seconds"]
