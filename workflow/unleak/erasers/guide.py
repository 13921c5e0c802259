"""The guide of an eraser: a small network that says how likely each attribute value is.

An eraser is not told the attribute when it is applied, so it acts on this estimate.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, one_hot

from unleak.compute.networks import AdamW
from unleak.store.embeddings import Matrix

Codes = NDArray[np.int64]

_FOLDS, _WIDTH, _DROPOUT = 4, 128, 0.2
_BATCH, _EPOCHS, _STEPS = 256, 10, (300, 800)
_LEARNING_RATE, _WEIGHT_DECAY = 6e-3, 0.5
_CALIBRATION_STEPS = 60


@dataclass(frozen=True)
class FittingRows:
    """What an eraser learns from. All codes count from 0."""

    vectors: Matrix
    values: Codes
    """Each row's attribute value, or its combination of several. It is −1 where none is known."""
    people: Codes
    labels: Codes
    """Each row's label. All are 0 where there is none."""
    label_count: int = 1

    @classmethod
    def of(
        cls,
        vectors: Matrix,
        attributes: pd.DataFrame,
        people: pd.Series,
        labels: Codes | None = None,
        label_count: int = 1,
    ) -> Self:
        """What hides each combination of `attributes` hides each of them too.

        Lacking one of several counts as a value, so that the row's others are still hidden.
        """
        known = attributes.notna().any(axis=1).to_numpy()
        values = np.full(len(known), -1)
        columns = [pd.factorize(column[known], sort=True)[0] for _, column in attributes.items()]
        values[known] = np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1].ravel()
        labels = np.zeros_like(values) if labels is None else labels
        return cls(vectors, values, people.to_numpy(np.int64), labels, label_count)

    def with_attribute(self) -> tuple[Matrix, Codes]:
        """The vectors and the values of the rows that have a value."""
        known = slice(None) if self.values.min() >= 0 else self.values >= 0
        return self.vectors[known], self.values[known]

    @property
    def shape(self) -> tuple[int, int]:
        """The numbers of labels and of attribute values."""
        return self.label_count, int(self.values.max()) + 1

    @property
    def outcomes(self) -> Tensor:
        """Indicators of the label, and of it with the value, as (rows, labels + labels ×
        values)."""
        labels, values = self.shape
        label, value = torch.tensor(self.labels), torch.tensor(self.values)
        cells = (
            one_hot(label * values + value.clamp(min=0), labels * values) * (value >= 0)[:, None]
        )
        return torch.cat([one_hot(label, labels), cells], dim=1).float()


@dataclass(frozen=True)
class Guide:
    """A network that gives the probability of each of `FittingRows.outcomes`, by a sigmoid of its
    own.

    It is in float64, so that all runtimes agree on a row's code.
    """

    hidden: Tensor
    hidden_bias: Tensor
    output: Tensor
    output_bias: Tensor

    def __call__(self, vectors: Tensor) -> Tensor:
        units = (vectors.double() @ self.hidden + self.hidden_bias).relu()
        return (units @ self.output + self.output_bias).sigmoid()


@dataclass(frozen=True)
class GuidedRows:
    rows: FittingRows
    guide: Guide
    estimates: Tensor
    """The guide's outputs for these rows, each from a network that never saw its person. They are
    thus as uncertain as those of a new row, which gets the mean of all networks."""

    @classmethod
    def of(cls, rows: FittingRows, seed: int) -> Self:
        """Fit the guide."""
        random = torch.Generator().manual_seed(seed)
        x = torch.tensor(rows.vectors, dtype=torch.float64)
        mean = x.mean(dim=0)
        spread = float(x.sub_(mean).square().mean().sqrt()) or 1
        x = x.div_(spread).float()
        people = torch.tensor(rows.people).unique(return_inverse=True)[1]
        fold = (torch.randperm(int(people.max()) + 1, generator=random) % _FOLDS)[people]
        outcomes = rows.outcomes
        is_known = torch.ones_like(outcomes)
        is_known[torch.tensor(rows.values < 0), rows.label_count :] = 0

        networks = _Networks(x.shape[1], outcomes, is_known, random)
        networks.train(x, outcomes, is_known, fold)
        with torch.no_grad():
            logits = networks(x)[torch.arange(len(x)), fold]
        slopes, offsets = _calibration(logits, outcomes, is_known)
        hidden, hidden_bias, output, bias = (p.detach().double() for p in networks.parameters)
        guide = Guide(
            hidden / spread,
            hidden_bias - mean @ hidden / spread,
            output.flatten(0, 1) * slopes / _FOLDS,
            bias.mean(dim=0) * slopes + offsets,
        )
        return cls(rows, guide, (logits * slopes + offsets).sigmoid())

    def contrasts(self) -> Tensor:
        """The map (outcomes, labels × values) from outcomes or their probabilities to signed
        weights.

        A weight is a value's excess over its usual share of its label, in standard deviations.
        Some rows say nothing of the attribute, beyond their label, if their mean weights are 0.
        """
        labels, values = self.rows.shape
        shares = self.rows.outcomes[:, labels:].sum(dim=0).view(labels, values)
        shares /= shares.sum()
        usual = shares / shares.sum(dim=1, keepdim=True).clamp(min=1e-12)
        scales = torch.where(shares > 0, shares.rsqrt(), 0)
        blocks = (torch.eye(values) - usual[:, None]) * scales[:, None]
        return torch.cat([torch.zeros(labels, labels * values), torch.block_diag(*blocks)])


class _Networks:
    """One network for each fold, which learns from all other folds. They train as one."""

    def __init__(
        self, width: int, outcomes: Tensor, is_known: Tensor, random: torch.Generator
    ) -> None:
        self.random = random
        rates = (outcomes.sum(dim=0) + 0.5) / (is_known.sum(dim=0) + 1)
        self.parameters = [
            torch.randn(width, _FOLDS * _WIDTH, generator=random) / (4 * width) ** 0.5,
            torch.zeros(_FOLDS * _WIDTH),
            torch.zeros(_FOLDS, _WIDTH, len(rates)),
            rates.logit().repeat(_FOLDS, 1),
        ]
        for parameter in self.parameters:
            parameter.requires_grad_()

    def __call__(self, x: Tensor, dropout: float = 0) -> Tensor:
        """(rows, folds, outcomes): the logits."""
        hidden, hidden_bias, output, output_bias = self.parameters
        units = torch.addmm(hidden_bias, x, hidden).relu()
        if dropout:
            is_kept = torch.rand(units.shape, generator=self.random) > dropout
            units = units * (is_kept / (1 - dropout))
        return torch.einsum("nfh,fho->nfo", units.view(len(x), _FOLDS, -1), output) + output_bias

    def train(self, x: Tensor, outcomes: Tensor, is_known: Tensor, fold: Tensor) -> None:
        optimizers = AdamW(self.parameters[::2], _WEIGHT_DECAY), AdamW(self.parameters[1::2])
        steps = int(np.clip(_EPOCHS * len(x) // _BATCH, *_STEPS))
        # A few rows are learned by rote long before the last step, unless the steps are small.
        rate = _LEARNING_RATE * min(1, _EPOCHS * len(x) / (_BATCH * steps))
        for step in range(steps):
            batch = torch.randint(len(x), (_BATCH,), generator=self.random)
            logits = self(x[batch], _DROPOUT)
            counts = is_known[batch, None] * (fold[batch, None] != torch.arange(_FOLDS))[..., None]
            truth = outcomes[batch, None].expand_as(logits)
            loss = binary_cross_entropy_with_logits(logits, truth, counts, reduction="sum")
            (loss / _BATCH).backward()
            for optimizer in optimizers:
                optimizer.step(rate * min(1, 2 - 2 * step / steps))


def _calibration(logits: Tensor, outcomes: Tensor, is_known: Tensor) -> tuple[Tensor, Tensor]:
    """Slopes and offsets that make the logits as sure as they are right. No slope is negative."""
    middle = logits.mean(dim=0)
    log_slopes, shifts = (torch.zeros_like(middle, requires_grad=True) for _ in range(2))
    optimizer = AdamW([log_slopes, shifts])
    for step in range(_CALIBRATION_STEPS):
        calibrated = (logits - middle) * log_slopes.exp() + middle + shifts
        binary_cross_entropy_with_logits(calibrated, outcomes, is_known).backward()
        optimizer.step(0.1 * (1 - step / _CALIBRATION_STEPS))
    slopes = log_slopes.detach().exp()
    return slopes, middle * (1 - slopes) + shifts.detach()
