"""The training loop."""

import math
import time
from collections.abc import Callable
from contextlib import suppress

import torch
from torch import Tensor

from unleak.settings.training import TrainingSettings
from unleak.training.objectives import Objective
from unleak.training.optimizer import Optimizer
from unleak.training.sampler import Batches
from unleak.training.state import RandomState, State, Stateful, gather, restore

_STEPS_BETWEEN_READINGS = 50
"""On a GPU, where reading a loss makes the host wait."""


class DivergedError(ArithmeticError):
    """A loss, a gradient or an embedding is no longer finite."""


class Loop:
    def __init__(self, objective: Objective, batches: Batches, settings: TrainingSettings) -> None:
        self.objective = objective
        self.batches = batches
        self.steps = settings.steps
        self.optimizer = Optimizer(objective.groups(), settings)
        self.history: list[dict[str, float]] = []
        """One row for each step that has been read, with every loss term."""
        self._unread: list[tuple[list[str], Tensor]] = []
        self.seconds = 0.0
        """Spent on the steps in `history`, whichever process took them."""

    @property
    def step(self) -> int:
        """The last step taken. It decides the learning rate, so the schedule has no other state."""
        return len(self.history) + len(self._unread)

    def run(self, after_step: Callable[[int], None], stop: Callable[[], bool]) -> int | None:
        """Take the remaining steps. Return the one at which training diverged, if it did."""
        try:
            while self.step < self.steps and not stop():
                self.take_step()
                after_step(self.step)
            self._read_losses()
        except DivergedError:
            # An embedding may have shown it before the loss of an earlier step was read.
            with suppress(DivergedError):
                self._read_losses()
            return self.step
        return None

    def take_step(self) -> None:
        started, step = time.perf_counter(), self.step + 1
        if not self.objective.model.training:
            self.objective.model.train()
        terms = self.objective.inner_steps(step) | self.objective.terms(next(self.batches), step)
        terms["gradient_norm"] = self.optimizer.descend(terms["loss"], step)
        values = torch.stack(list(terms.values())).detach()
        self._unread.append((list(terms), values))
        try:
            if values.is_cpu or len(self._unread) >= _STEPS_BETWEEN_READINGS:
                self._read_losses()
        finally:
            self.seconds += time.perf_counter() - started

    def _read_losses(self) -> None:
        """Steps after one that diverged are forgotten."""
        unread, self._unread = self._unread, []
        for names, tensor in unread:
            step, values = self.step + 1, dict(zip(names, tensor.tolist(), strict=True))
            rate = self.optimizer.learning_rate(step)
            self.history.append({"step": step, "learning_rate": rate, **values})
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
        self._read_losses()
        return gather(self._parts()) | {"history": self.history, "seconds": self.seconds}

    def load_state_dict(self, state: State) -> None:
        restore(self._parts(), state)
        self.history, self.seconds = state["history"], state["seconds"]
