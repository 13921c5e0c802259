"""The objective of `guided`: its penalty on the guide's estimates, and a decoder of the input."""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, mse_loss

from unleak.encoders.classifier import Classifier
from unleak.regularizers.base import Penalty
from unleak.settings.regularizers import GuidedSettings
from unleak.study.specs import ModelSpec
from unleak.training.content import Content
from unleak.training.corpus import Batch, Corpus
from unleak.training.objectives import Objective, Terms, Weight
from unleak.training.optimizer import Group
from unleak.training.state import Stateful


class GuidedObjective(Objective):
    """The guide has an estimate for rows without an attribute too, so every row is penalised."""

    def __init__(
        self,
        model: Classifier,
        penalty: Penalty,
        weight: Weight,
        corpus: Corpus,
        reconstruction: float,
    ) -> None:
        super().__init__(model, penalty, weight)
        assert corpus.guide is not None
        self.estimates: Tensor = corpus.guide
        self.label = torch.tensor(corpus.label)
        self.reconstruction, self.content = reconstruction, Content(corpus)
        decoders = [nn.Linear(model.encoder.width, self.content.width)] if reconstruction else []
        self.decoders = nn.ModuleList(decoders).to(corpus.device)

    @classmethod
    def of(cls, spec: ModelSpec, model: Classifier, corpus: Corpus) -> Objective:
        plain, settings = super().of(spec, model, corpus), cast(GuidedSettings, spec.regularizer)
        return cls(model, plain.penalty, plain.weight, corpus, settings.reconstruction)

    def networks(self) -> list[nn.Module]:
        return [*super().networks(), self.decoders]

    def groups(self) -> list[Group]:
        return [Group([*self.model.parameters(), *self.decoders.parameters()])]

    def parts(self) -> dict[str, Stateful]:
        return super().parts() | {"decoders": self.decoders}

    def terms(self, batch: Batch, step: int) -> Terms:
        z = self.model.encoder(batch.inputs)
        task_loss = cross_entropy(self.model.head(z), batch.label)
        penalty = self.penalty(z, self.estimates[batch.rows], self.label[batch.rows])
        terms = {"task_loss": task_loss, "penalty": penalty}
        loss = task_loss + self.weight.at(step) * penalty
        for decoder in self.decoders:
            terms["reconstruction"] = mse_loss(decoder(z), self.content.of(batch.inputs))
            loss = loss + self.reconstruction * terms["reconstruction"]
        return {"loss": loss} | terms
