"""MLP probes, stopped early on validation rows."""

import math
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy

from unleak.errors import InputError
from unleak.networks import AdamW, mlp
from unleak.probing.samples import Logits, Predictor, Sample, balancing_weights
from unleak.storage.embeddings import Matrix
from unleak.study.settings.probes import ProbeSettings

_MIN_STEPS_BETWEEN_CHECKS = 20
_RAW_STEPS_BETWEEN_CHECKS, _RAW_EPOCHS_BETWEEN_CHECKS = 100, 5
"""On raw embeddings, a probe can stay at chance for hundreds of steps before it finds a leak."""


@dataclass(frozen=True)
class Kit:
    """What a probe is given beside its rows."""

    settings: ProbeSettings
    device: torch.device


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

    @classmethod
    def quick(cls, rows: int) -> Self:
        """Large batches and averaged weights. Few rows get smaller ones, to be checked in time."""
        return cls(batch_size=min(512, max(64, rows // _MIN_STEPS_BETWEEN_CHECKS)))


def fit_paper_mlp(fitting: Sample, validation: Sample, kit: Kit) -> Predictor:
    """Colombo et al. 2022, appendix D.1: 128 wide on the 256-wide GRU, and 768 on BERT."""
    settings, inputs = kit.settings, fitting.vectors.shape[1]
    width = settings.width or (inputs if inputs > 256 else 128)
    hidden = width if isinstance(width, tuple) else (width,) * settings.layers
    torch.manual_seed(settings.seed)
    network = mlp([inputs, *hidden, fitting.values], settings.dropout)
    epoch = math.ceil(len(fitting) / settings.batch_size)
    plain = Recipe(
        settings.batch_size,
        settings.learning_rate,
        weight_decay=0,
        balanced=False,
        memory=1,
        least_gain=0,
        checks=1,
        least_stretch=min(_RAW_STEPS_BETWEEN_CHECKS, _RAW_EPOCHS_BETWEEN_CHECKS * epoch),
    )
    return fit_network(network, fitting, validation, kit, plain)


def fit_mlp(fitting: Sample, validation: Sample, kit: Kit, *, width: int = 128) -> Predictor:
    torch.manual_seed(kit.settings.seed)
    network = mlp([fitting.vectors.shape[1], width, width, fitting.values])
    return fit_network(network, fitting, validation, kit, Recipe.quick(len(fitting)))


def fit_network(
    learner: nn.Module, fitting: Sample, validation: Sample, kit: Kit, recipe: Recipe
) -> Predictor:
    """Train `learner`, and keep its most accurate state."""
    settings, device = kit.settings, kit.device
    x, s, weights = _tensors(fitting, recipe.balanced, device)
    held_x, held_s, held_weights = _tensors(validation, recipe.balanced, device)
    optimizer = AdamW(learner.to(device).parameters(), recipe.weight_decay)
    network = deepcopy(learner).requires_grad_(False) if recipe.memory > 1 else learner
    averaged = [] if network is learner else list(network.parameters())

    batches = enumerate(islice(_batches(len(x), recipe.batch_size, device), settings.max_steps), 1)
    third_of_epoch = len(x) // (3 * recipe.batch_size)
    check_every = max(_MIN_STEPS_BETWEEN_CHECKS, recipe.least_stretch, third_of_epoch)
    patience = settings.patience * recipe.checks
    best_state, best_score, best_loss, waited = network.state_dict(), -math.inf, math.inf, 0
    while waited < patience and (stretch := list(islice(batches, check_every))):
        learner.train()
        for step, rows in stretch:
            _loss(learner(x[rows]), s[rows], weights[rows]).backward()
            optimizer.step(recipe.learning_rate)
            for mean, latest in zip(averaged, optimizer.parameters, strict=False):
                mean.lerp_(latest.detach(), 1 / min(step, recipe.memory))
        logits = _logits(network, held_x)
        score = float((held_weights * (logits.argmax(dim=1) == held_s)).mean())
        loss = float(_loss(logits, held_s, held_weights))
        gained = score > best_score + recipe.least_gain or loss < best_loss - recipe.least_gain
        waited = 0 if gained else waited + 1
        if score > best_score:
            best_state, best_score = deepcopy(network.state_dict()), score
        best_loss = min(best_loss, loss)
        if (logits.argmax(dim=1) == held_s).all():
            break
    if best_loss == math.inf:
        # Its guesses would be constant, and pass for an embedding that leaks nothing.
        raise InputError(
            "A probe's loss is not finite. Lower probes.learning_rate, or shrink the embeddings."
        )
    network.load_state_dict(best_state)

    def predict(vectors: Matrix) -> Logits:
        return _logits(network, torch.from_numpy(vectors).to(device)).cpu().numpy()

    return predict


def _tensors(sample: Sample, balanced: bool, device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    weights = balancing_weights(sample.attribute) if balanced else np.ones(len(sample))
    return (
        torch.from_numpy(sample.vectors).to(device),
        torch.tensor(sample.attribute, device=device),
        torch.tensor(weights, dtype=torch.float32, device=device),
    )


def _batches(rows: int, size: int, device: torch.device) -> Iterator[Tensor]:
    while True:
        yield from torch.randperm(rows).to(device).tensor_split(math.ceil(rows / size))


def _loss(logits: Tensor, s: Tensor, weights: Tensor) -> Tensor:
    return (weights * cross_entropy(logits, s, reduction="none")).mean()


@torch.no_grad()
def _logits(network: nn.Module, x: Tensor) -> Tensor:
    network.eval()
    return torch.cat([network(part) for part in x.split(4096)])
