"""Judging a model on validation rows while it trains, and choosing the step that it keeps.

Colombo et al. take the least leaky step, which an untrained encoder would win. We take the least
leaky of those whose validation accuracy is within a margin of the run's best.
"""

import math
from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from itertools import islice
from typing import Generic, TypeVar

import numpy as np
import torch

from unleak.encoders.classifier import Classifier
from unleak.encoders.inputs import Indices
from unleak.probes.quick import quick_leakage
from unleak.probes.samples import Sample, accuracy, balanced_accuracy
from unleak.regularizers.base import NoPenalty, Penalty
from unleak.settings.training import Selection, TrainingSettings
from unleak.store.embeddings import Embeddings, Matrix
from unleak.training.corpus import Corpus
from unleak.training.loop import DivergedError
from unleak.training.rare_labels import offsets
from unleak.training.sampler import Sampler

_PENALTY_BATCHES = 50


@dataclass(frozen=True)
class Evaluation:
    step: int
    validation_accuracy: float
    quick_leakage: float
    regularizer_value: float | None
    favoured_accuracy: float | None = None
    """The balanced accuracy with rare labels favoured, if they are."""

    @property
    def skill(self) -> float:
        return self.favoured_accuracy or self.validation_accuracy


def embed_finite(model: Classifier, corpus: Corpus, rows: Indices) -> Embeddings:
    embeddings = corpus.embedded(model, rows)
    matrices = embeddings.vectors, embeddings.scores, embeddings.sampled
    if not all(matrix is None or np.isfinite(matrix).all() for matrix in matrices):
        raise DivergedError
    return embeddings


class Evaluator:
    def __init__(
        self, model: Classifier, penalty: Penalty, corpus: Corpus, settings: TrainingSettings
    ) -> None:
        self.model = model
        self.penalty = penalty
        self.corpus = corpus
        self.favours_rare_labels = settings.favour_rare_labels
        self.validation = corpus.sample("validation", settings.snapshot_rows)
        self.fitting = corpus.known(corpus.sample(corpus.auxiliary_split, settings.snapshot_rows))
        # The same batches for every step and model, so that values differ by the model alone.
        self.known = np.flatnonzero(corpus.attribute[self.validation] >= 0)
        batches = Sampler(self.known, corpus.attribute[self.validation], settings, seed=[0])
        self.batches = list(islice(batches, _PENALTY_BATCHES))

    def __call__(self, step: int, snapshot: Embeddings | None = None) -> Evaluation:
        """A `snapshot` of this step has the rows embedded already."""
        vectors, scores = self._embedded(self.validation, snapshot)
        attribute = self.corpus.attribute
        return Evaluation(
            step=step,
            validation_accuracy=accuracy(self.corpus.label[self.validation], scores.argmax(axis=1)),
            quick_leakage=quick_leakage(
                Sample(self._embedded(self.fitting, snapshot)[0], attribute[self.fitting]),
                Sample(vectors[self.known], attribute[self.validation[self.known]]),
            ),
            regularizer_value=self._regularizer_value(vectors),
            favoured_accuracy=self._favoured_accuracy(scores),
        )

    def _embedded(self, rows: Indices, snapshot: Embeddings | None) -> tuple[Matrix, Matrix]:
        found = snapshot or embed_finite(self.model, self.corpus, rows)
        places = found.rows.index.get_indexer(self.corpus.rows.index[rows])
        return found.vectors[places], found.scores[places]

    def _favoured_accuracy(self, scores: Matrix) -> float | None:
        if not self.favours_rare_labels:
            return None
        labels = self.corpus.label[self.validation]
        return balanced_accuracy(labels, (scores + offsets(scores, labels)).argmax(axis=1))

    @torch.no_grad()
    def _regularizer_value(self, vectors: Matrix) -> float | None:
        """At its batch size in training, since a measure's sampling bias depends on that."""
        if isinstance(self.penalty, NoPenalty):
            return None
        # A shallow copy shares the networks, and leaves training's counts of skips alone.
        penalty = copy(self.penalty)
        penalty.skipped = 0
        z = torch.from_numpy(vectors).to(self.corpus.device)
        s = self.corpus.tensor(self.corpus.attribute[self.validation])
        label = self.corpus.tensor(self.corpus.label[self.validation])
        total = sum(float(penalty(z[rows], s[rows], label[rows])) for rows in self.batches)
        if not math.isfinite(total):
            raise DivergedError
        measured = len(self.batches) - penalty.skipped
        return total / measured if measured else None


State = TypeVar("State")


class Selector(Generic[State]):
    """The choice of a run's step. It holds the state of only those that can still be selected."""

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
        best = max(evaluation.skill for evaluation in self.evaluations)
        contenders: list[Evaluation] = []
        for e in sorted(self.evaluations, key=self._rank):
            beaten = contenders and e.skill <= contenders[-1].skill
            if e.skill >= best - self.accuracy_margin and not beaten:
                contenders.append(e)
        return contenders

    def _rank(self, e: Evaluation) -> tuple[float, float]:
        return -e.step if self.selection == "latest" else e.quick_leakage, -e.skill
