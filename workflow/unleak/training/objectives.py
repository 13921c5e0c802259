"""Objectives: what the loop minimises on a batch, and what must learn before each of its steps."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unleak.encoders.classifier import Classifier
from unleak.probes.samples import count_pairs
from unleak.regularizers.base import LearnedPenalty, Penalty
from unleak.regularizers.factory import build_penalty
from unleak.settings.regularizers import AdversarySettings, ReversalSettings
from unleak.settings.training import TrainingSettings
from unleak.study.specs import ModelSpec
from unleak.training.corpus import Batch, Corpus
from unleak.training.optimizer import Group, Optimizer
from unleak.training.sampler import INNER_STREAM, PENALTY_STREAM, Batches
from unleak.training.state import State, Stateful, gather, restore

Terms = dict[str, Tensor]


@dataclass(frozen=True)
class Weight:
    """λ, which rises from 0 over the first `ramp_steps`."""

    full: float
    ramp_steps: float = 0

    def at(self, step: int) -> float:
        # A straight ramp is too fast: a young embedding is small, and whitening magnifies the
        # penalty's gradient until the task is never learned.
        return self.full * min(1, step / max(1, self.ramp_steps)) ** 3


class Objective:
    """Cross-entropy + λ · penalty, in a single loop (Colombo et al. 2022, algorithm 1)."""

    def __init__(self, model: Classifier, penalty: Penalty, weight: Weight) -> None:
        self.model = model
        self.penalty = penalty
        self.weight = weight

    @classmethod
    def of(cls, spec: ModelSpec, model: Classifier, corpus: Corpus) -> "Objective":
        """Build the objective of a model's spec.

        A method's settings name the class that this is called on.
        """
        values = len(corpus.record.data.attribute_values)
        penalty = build_penalty(spec.regularizer, model.encoder.width, values).to(corpus.device)
        weight = Weight(spec.weight, spec.regularizer.ramp * spec.training.steps)
        if not spec.regularizer.own_rows:
            return Objective(model, penalty, weight)
        drawn = spec.regularizer.batches(spec.training)
        batches = Batches(corpus, "train", drawn, [spec.seed, PENALTY_STREAM])
        return SeparateRowsObjective(model, penalty, weight, batches)

    def networks(self) -> list[nn.Module]:
        return [self.model, self.penalty]

    def groups(self) -> list[Group]:
        """What the loop's own step moves."""
        return [Group(self.model.parameters())]

    def inner_steps(self, step: int) -> Terms:
        return {}

    def terms(self, batch: Batch, step: int) -> Terms:
        """Each term of the loss, and their total as `loss`."""
        z = self.model.encoder(batch.inputs)
        task_loss = cross_entropy(self.model.head(z), batch.label)
        penalty = self.penalised(batch, z)
        loss = task_loss + self.weight.at(step) * penalty
        return {"loss": loss, "task_loss": task_loss, "penalty": penalty}

    def penalised(self, batch: Batch, z: Tensor) -> Tensor:
        """The penalty of a step whose batch has the embeddings `z`."""
        return batch.penalised(self.penalty, z)

    def parts(self) -> dict[str, Stateful]:
        """What training changes beside the model."""
        return {"penalty": self.penalty}

    def state_dict(self) -> State:
        counts = [self.penalty.skipped, self.penalty.partial]
        return gather(self.parts()) | {"model": self.model.trained_weights(), "counts": counts}

    def load_state_dict(self, state: State) -> None:
        restore(self.parts(), state)
        self.model.load_state_dict(state["model"], strict=False)
        self.penalty.skipped, self.penalty.partial = state["counts"]


class SeparateRowsObjective(Objective):
    """The measure sees training rows of its own, which may be more than the task's batch has."""

    def __init__(
        self, model: Classifier, penalty: Penalty, weight: Weight, batches: Batches
    ) -> None:
        super().__init__(model, penalty, weight)
        self.batches = batches

    def penalised(self, batch: Batch, z: Tensor) -> Tensor:
        own = next(self.batches)
        return own.penalised(self.penalty, self.model.encoder(own.inputs))

    def parts(self) -> dict[str, Stateful]:
        return super().parts() | {"sampler": self.batches.sampler}


class ReweightedObjective(Objective):
    """Rows count by p(y) p(s) / p(y, s), so that the label says nothing of the attribute."""

    def __init__(self, model: Classifier, penalty: Penalty, corpus: Corpus) -> None:
        super().__init__(model, penalty, Weight(0))
        data, rows = corpus.record.data, corpus.known(corpus.split("train"))
        shape = len(data.labels), len(data.attribute_values)
        cells = count_pairs(corpus.label[rows], corpus.attribute[rows], shape)
        independent = np.outer(cells.sum(axis=1), cells.sum(axis=0)) / cells.sum()
        # The last column is for the rows without an attribute.
        weights = np.column_stack([independent / cells.clip(min=1), np.ones(len(cells))])
        self.cell_weights = torch.tensor(weights, dtype=torch.float32, device=corpus.device)

    @classmethod
    def of(cls, spec: ModelSpec, model: Classifier, corpus: Corpus) -> Objective:
        return cls(model, super().of(spec, model, corpus).penalty, corpus)

    def terms(self, batch: Batch, step: int) -> Terms:
        losses = cross_entropy(
            self.model.head(self.model.encoder(batch.inputs)), batch.label, reduction="none"
        )
        loss = (self.cell_weights[batch.label, batch.attribute] * losses).mean()
        return {"loss": loss, "task_loss": loss, "penalty": torch.zeros_like(loss)}


class ReversalObjective(Objective):
    """Gradient reversal (Ganin and Lempitsky 2015): all networks learn in one step on a batch."""

    def __init__(
        self, model: Classifier, penalty: Penalty, weight: Weight, settings: ReversalSettings
    ) -> None:
        super().__init__(model, penalty, weight)
        self.learning_rate = settings.learning_rate

    @classmethod
    def of(cls, spec: ModelSpec, model: Classifier, corpus: Corpus) -> Objective:
        plain = super().of(spec, model, corpus)
        return cls(model, plain.penalty, plain.weight, cast(ReversalSettings, spec.regularizer))

    def groups(self) -> list[Group]:
        return [*super().groups(), Group(self.penalty.parameters(), self.learning_rate)]

    def terms(self, batch: Batch, step: int) -> Terms:
        z = self.model.encoder(batch.inputs)
        task_loss = cross_entropy(self.model.head(z), batch.label)
        # The same values, and −λ times the gradient.
        reversed_z = z.detach() - self.weight.at(step) * (z - z.detach())
        penalty = self.penalty(*batch.with_attribute(reversed_z))
        return {"loss": task_loss - penalty, "task_loss": task_loss, "penalty": penalty}


class NestedObjective(Objective):
    """Algorithm 2: the head and the penalty's networks learn on other rows than the encoder."""

    penalty: LearnedPenalty

    def __init__(
        self,
        model: Classifier,
        penalty: LearnedPenalty,
        weight: Weight,
        *,
        batches: Batches,
        settings: AdversarySettings,
        training: TrainingSettings,
    ) -> None:
        super().__init__(model, penalty, weight)
        self.batches = batches
        self.unroll = settings.inner_steps
        self.head_optimizer = Optimizer([Group(model.head.parameters())], training)
        self.penalty_optimizer = Optimizer(
            [Group(penalty.parameters(), settings.learning_rate)], training
        )

    @classmethod
    def of(cls, spec: ModelSpec, model: Classifier, corpus: Corpus) -> Objective:
        plain = super().of(spec, model, corpus)
        # Only its class tells whether a user's own regulariser has networks to fit.
        if not isinstance(plain.penalty, LearnedPenalty):
            return plain
        seed = [spec.seed, INNER_STREAM]
        return cls(
            model,
            plain.penalty,
            plain.weight,
            batches=Batches(corpus, corpus.auxiliary_split, spec.training, seed),
            settings=cast(AdversarySettings, spec.regularizer),
            training=spec.training,
        )

    def groups(self) -> list[Group]:
        return [Group(self.model.encoder.parameters())]

    def parts(self) -> dict[str, Stateful]:
        return super().parts() | {
            "sampler": self.batches.sampler,
            "head_optimizer": self.head_optimizer,
            "penalty_optimizer": self.penalty_optimizer,
        }

    def inner_steps(self, step: int) -> Terms:
        losses = defaultdict(list)
        for batch in islice(self.batches, self.unroll):
            z = self._embed_without_learning(batch)
            head_loss = cross_entropy(self.model.head(z), batch.label)
            self.head_optimizer.descend(head_loss, step)
            fitting = self.penalty.fitting_losses(*batch.with_attribute(z)[:2])
            self.penalty_optimizer.descend(torch.stack(list(fitting.values())).sum(), step)
            for name, loss in ({"head_loss": head_loss} | fitting).items():
                losses[name].append(loss.detach())
        return {name: torch.stack(values).mean() for name, values in losses.items()}

    @torch.no_grad()
    def _embed_without_learning(self, batch: Batch) -> Tensor:
        """Batch normalisation would keep the statistics of these rows."""
        buffers = [(buffer, buffer.clone()) for buffer in self.model.encoder.buffers()]
        z: Tensor = self.model.encoder(batch.inputs)
        for buffer, before in buffers:
            buffer.copy_(before)
        return z
