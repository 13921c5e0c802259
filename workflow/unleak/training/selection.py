"""Choosing the step whose weights a model keeps.

The paper takes the least leaky step, which an untrained encoder would win. We take the least
leaky of those whose validation accuracy is within a margin of the run's best.
"""

from collections.abc import Callable
from typing import Generic, TypeVar

from unleak.study.settings.training import Selection
from unleak.training.evaluation import Evaluation

State = TypeVar("State")


class Selector(Generic[State]):
    """Holds the state of only those steps that can still be selected."""

    def __init__(self, accuracy_margin: float, selection: Selection = "validation") -> None:
        self.selection = selection
        self.accuracy_margin = accuracy_margin
        self.evaluations: list[Evaluation] = []
        self.states: dict[Evaluation, State] = {}

    def offer(self, evaluation: Evaluation, state: Callable[[], State]) -> None:
        self.evaluations.append(evaluation)
        self.states = {
            contender: state() if contender is evaluation else self.states[contender]
            for contender in self._contenders()
        }

    def selected(self) -> tuple[Evaluation, State]:
        return next(iter(self.states.items()))

    def waited(self) -> int:
        """Evaluations since the last that became the selected or the most accurate one."""
        if not self.states:
            return 0
        contenders = list(self.states)
        latest = max(contenders[0].step, contenders[-1].step)
        return sum(evaluation.step > latest for evaluation in self.evaluations)

    def _contenders(self) -> list[Evaluation]:
        """The preferred first. Another step stays only if it is more accurate than all before."""
        if self.selection == "last":
            return self.evaluations[-1:]
        best = max(evaluation.validation_accuracy for evaluation in self.evaluations)
        contenders: list[Evaluation] = []
        for e in sorted(self.evaluations, key=self._rank):
            beaten = contenders and e.validation_accuracy <= contenders[-1].validation_accuracy
            if e.validation_accuracy >= best - self.accuracy_margin and not beaten:
                contenders.append(e)
        return contenders

    def _rank(self, e: Evaluation) -> tuple[float, float]:
        return -e.step if self.selection == "latest" else e.quick_leakage, -e.validation_accuracy
