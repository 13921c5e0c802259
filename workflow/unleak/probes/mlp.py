"""MLP probes, stopped early on validation rows."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import islice
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy

from unleak.compute.networks import ADAM_EPSILON, AdamW
from unleak.errors import InputError
from unleak.probes.network import Dropout, Network
from unleak.probes.samples import Logits, Predictor, Sample, balancing_weights
from unleak.probes.workers import Workers
from unleak.settings.probes import ProbeSettings
from unleak.store.embeddings import Matrix

_MIN_STEPS_BETWEEN_CHECKS = 20
_COOLINGS = (2, 1, 0.5, 0.25, 0.1)


@dataclass(frozen=True)
class ProbeSetup:
    """What a probe is given beside its rows."""

    settings: ProbeSettings
    device: torch.device
    n_jobs: int = 1
    """How many probes may be fitted at once. −1 means as many as torch has threads."""
    workers: Workers = field(default_factory=Workers)


@dataclass(frozen=True)
class Recipe:
    batch_size: int
    learning_rate: float = 1e-2
    weight_decay: float = 0.3
    balanced: bool = True
    """Weigh all attribute values alike."""
    memory: int = 20
    """The probe is the running mean of the weights of about this many steps."""
    least_gain: float = 1e-3
    """What counts as a better validation loss or score, for stopping."""
    checks: float = 0.5
    """How long to wait for one, as a share of `patience`."""
    least_stretch: int = 0
    """The fewest steps between two checks."""
    epsilon: float = ADAM_EPSILON

    @classmethod
    def quick(cls, rows: int) -> Self:
        """Large batches and averaged weights. Few rows get smaller ones, to be checked in time."""
        return cls(batch_size=min(512, max(64, rows // _MIN_STEPS_BETWEEN_CHECKS)))


class Stopping:
    """Follows one probe from check to check."""

    def __init__(
        self, recipe: Recipe, settings: ProbeSettings, truth: Tensor, weights: Tensor
    ) -> None:
        self.least_gain, self.patience = recipe.least_gain, settings.patience * recipe.checks
        self.by_loss = recipe.balanced
        self.truth, self.weights = truth, weights
        self.coolings = self.weights.new_tensor(_COOLINGS if self.by_loss else (1,))[:, None, None]
        self.best_score, self.best_loss, self.waited = -math.inf, math.inf, 0
        self.done = False

    def is_best(self, logits: Tensor) -> bool:
        """Whether these guesses at the validation rows are the best so far.

        The paper's probe goes by accuracy. Ours go by their loss, once calibration has cooled them.
        """
        right = logits.argmax(dim=1) == self.truth
        score = float((self.weights * right).mean())
        # With the rows last, as torch is slow to sum over two or three values.
        cooled = self.coolings * logits.T.contiguous()
        losses = cross_entropy(cooled, self.truth.expand(len(cooled), -1), reduction="none")
        loss = float((self.weights * losses).mean(dim=1).min())
        gained = (
            score > self.best_score + self.least_gain or loss < self.best_loss - self.least_gain
        )
        self.waited = 0 if gained else self.waited + 1
        self.done = self.waited >= self.patience or bool(right.all())
        is_best = loss < self.best_loss if self.by_loss else score > self.best_score
        self.best_score, self.best_loss = max(self.best_score, score), min(self.best_loss, loss)
        return is_best

    def require_finite(self) -> None:
        if self.best_loss == math.inf:
            # Its guesses would be constant, and pass for an embedding that leaks nothing.
            raise InputError(
                "A probe's loss is not finite. Lower probes.learning_rate, or shrink the "
                "embeddings."
            )


def fit_mlp(
    fitting: Sample, validation: Sample, setup: ProbeSetup, *, width: int = 128
) -> Predictor:
    network = Network([fitting.vectors.shape[1], width, width, fitting.values])
    return fit_networks(network, [fitting], [validation], setup, Recipe.quick(len(fitting)))[0]


def fit_networks(
    network: Network,
    fitting: Sequence[Sample],
    validation: Sequence[Sample],
    setup: ProbeSetup,
    recipe: Recipe,
) -> list[Predictor]:
    """The best state of one network for each embedding of the same rows.

    Under one seed they would start alike, and draw the same batches and dropout. So they share
    those draws, and each ends as it would alone, but for rounding.
    """
    settings, device = setup.settings, setup.device
    generator = torch.Generator().manual_seed(settings.seed)
    most = recipe.batch_size * max(network.widths[1:])
    noise = Dropout(network.dropout, most, settings.seed, device) if network.dropout else None
    vectors = [torch.from_numpy(sample.vectors).to(device) for sample in fitting]
    s, shares = _targets(fitting[0], recipe.balanced, device)
    one_hot = torch.eye(network.widths[-1], dtype=torch.float32, device=device)
    held = [torch.from_numpy(sample.vectors).to(device) for sample in validation]
    targets = _targets(validation[0], recipe.balanced, device)
    stoppings = [Stopping(recipe, settings, *targets) for _ in validation]

    mean = network.first_weights(generator).to(device).repeat(len(fitting), 1)
    optimizer = AdamW([mean.clone().requires_grad_()], recipe.weight_decay, epsilon=recipe.epsilon)
    best, learning = mean.clone(), list(range(len(fitting)))
    for stretch in _stretches(len(s), recipe, setup, generator):
        setup.workers.pulse()
        [weights] = optimizer.parameters
        layers, latest = network.layers(weights.squeeze(0)), weights.detach()
        for step, rows in stretch:
            each = [vectors[i].index_select(0, rows) for i in learning]
            x = torch.stack(each) if len(each) > 1 else each[0]
            truth = one_hot.index_select(0, s.index_select(0, rows))
            share = shares.index_select(0, rows).div_(len(rows))[:, None]
            weights.grad = network.gradient(layers, x, truth, share, noise).view_as(weights)
            optimizer.step(recipe.learning_rate)
            mean = mean.lerp_(latest, 1 / min(step, recipe.memory)) if recipe.memory > 1 else latest
        for own, i in zip(mean, learning, strict=True):
            if stoppings[i].is_best(network.logits(network.layers(own), held[i])):
                best[i] = own
        if not all(going_on := [not stoppings[i].done for i in learning]):
            if not (learning := [i for i in learning if not stoppings[i].done]):
                break
            optimizer.keep(kept := torch.tensor(going_on, device=device))
            mean = mean[kept]
    for stopping in stoppings:
        stopping.require_finite()
    return [partial(_predict, network, weights) for weights in best]


def _predict(network: Network, weights: Tensor, vectors: Matrix) -> Logits:
    x = torch.from_numpy(vectors).to(weights.device)
    return network.logits(network.layers(weights), x).cpu().numpy()


def _targets(sample: Sample, balanced: bool, device: torch.device) -> tuple[Tensor, Tensor]:
    """Each row's attribute and weight."""
    weights = balancing_weights(sample.attribute) if balanced else np.ones(len(sample))
    return (
        torch.tensor(sample.attribute, device=device),
        torch.tensor(weights, dtype=torch.float32, device=device),
    )


def _stretches(
    rows: int, recipe: Recipe, setup: ProbeSetup, generator: torch.Generator
) -> Iterator[list[tuple[int, Tensor]]]:
    """From one check to the next: each step, and its rows."""
    batches = _batches(rows, recipe.batch_size, setup.device, generator)
    steps = enumerate(islice(batches, setup.settings.max_steps), 1)
    third_of_epoch = rows // (3 * recipe.batch_size)
    length = max(_MIN_STEPS_BETWEEN_CHECKS, recipe.least_stretch, third_of_epoch)
    while stretch := list(islice(steps, length)):
        yield stretch


def _batches(
    rows: int, size: int, device: torch.device, generator: torch.Generator
) -> Iterator[Tensor]:
    while True:
        order = torch.randperm(rows, generator=generator, device="cpu")
        yield from order.to(device).tensor_split(math.ceil(rows / size))
