"""The objective of orthogonal disentangled representations (Sarhan et al. 2020)."""

import math
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unleak.encoders.classifier import Classifier
from unleak.encoders.gaussian import GaussianBranch, GaussianEncoder
from unleak.regularizers.entropy import Entropy
from unleak.settings.regularizers import OrthogonalSettings
from unleak.study.specs import ModelSpec
from unleak.training.corpus import Batch, Corpus
from unleak.training.objectives import Objective, Terms, Weight
from unleak.training.optimizer import Group
from unleak.training.state import Stateful


class OrthogonalObjective(Objective):
    """L_T + L_S + λ_E L_E + λ_OD (L_zT + L_zS), in one step on each batch.

    The model is the trunk, the target branch and its discriminator. The sensitive branch and its
    discriminator serve training alone.
    """

    penalty: Entropy

    def __init__(
        self, model: Classifier, settings: OrthogonalSettings, values: int, epoch_steps: int
    ) -> None:
        assert isinstance(model.encoder, GaussianEncoder)
        device = next(model.parameters()).device
        super().__init__(model, Entropy(settings, values).to(device), Weight(1))
        self.encoder = model.encoder
        self.settings = settings
        self.epoch_steps = epoch_steps
        self.sensitive_branch = GaussianBranch(self.encoder.trunk.width, settings).to(device)
        axes = torch.eye(settings.width, device=device)
        self.target_prior = axes[1]
        self.sensitive_prior = axes[1 if settings.priors == "same" else 0]

    @classmethod
    def of(cls, spec: ModelSpec, model: Classifier, corpus: Corpus) -> Objective:
        values = len(corpus.record.data.attribute_values)
        epoch_steps = math.ceil(len(corpus.split("train")) / spec.training.batch_size)
        return cls(model, cast(OrthogonalSettings, spec.regularizer), values, epoch_steps)

    def networks(self) -> list[nn.Module]:
        return [*super().networks(), self.sensitive_branch]

    def groups(self) -> list[Group]:
        discriminators = [*self.model.head.parameters(), *self.penalty.parameters()]
        return [
            Group([*self.encoder.parameters(), *self.sensitive_branch.parameters()]),
            Group(discriminators, self.settings.learning_rate, self.settings.weight_decay),
        ]

    def parts(self) -> dict[str, Stateful]:
        return super().parts() | {"sensitive_branch": self.sensitive_branch}

    def weights(self, step: int) -> tuple[float, float]:
        """λ_E and λ_OD: λ(0) · γ^(t / `growth_epochs`) in epoch t, which counts from 0."""
        settings = self.settings
        progress = (step - 1) // self.epoch_steps / settings.growth_epochs
        return (
            settings.entropy_weight * settings.entropy_growth**progress * settings.entropy,
            settings.prior_weight * settings.prior_growth**progress * (settings.priors != "none"),
        )

    def terms(self, batch: Batch, step: int) -> Terms:
        shared: Tensor = self.encoder.trunk(batch.inputs)
        target = self.encoder.branch(shared)
        z_target = target.sample()
        # Run a second time on a detached input, so that L_S never reaches the trunk.
        z_sensitive = self.sensitive_branch(shared.detach()).sample()
        task_loss = cross_entropy(self.model.head(z_target), batch.label)
        guesses = self.penalty.discriminator(z_sensitive)
        sensitive_loss = cross_entropy(*batch.with_attribute(guesses)[:2])
        entropy = self.penalty(*batch.with_attribute(z_target))
        target_prior = target.divergence_from(self.target_prior)
        sensitive_prior = self.sensitive_branch(shared).divergence_from(self.sensitive_prior)
        entropy_weight, prior_weight = self.weights(step)
        penalties = entropy_weight * entropy + prior_weight * (target_prior + sensitive_prior)
        return {
            "loss": task_loss + sensitive_loss + penalties,
            "task_loss": task_loss,
            "penalty": entropy,
            "sensitive_loss": sensitive_loss,
            "target_prior_loss": target_prior,
            "sensitive_prior_loss": sensitive_prior,
        }
