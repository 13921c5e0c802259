"""Balanced codes: k-means whose borders are tilted until each code has the usual mix of values.

A code then says nothing of the attribute, to any probe. With the guide's estimate Δ(x) of a row's
signed weights, the least distortion under that constraint is reached by

    code(x) = argmin over k of  ‖x − c_k‖² + β · (1 − P(label of k | x)) + λ_k · Δ(x)

docs/concepts/erasers.md has the reasons for the constants.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from unleak.data.enough import codes_to_try
from unleak.erasers.base import Candidate, Material
from unleak.erasers.codes import codes_of_each_label
from unleak.erasers.guide import Guide, GuidedRows
from unleak.erasers.projection import in_blocks
from unleak.store.data_records import LEAST_PEOPLE
from unleak.store.embeddings import Matrix

_WRONG_LABEL = 5
"""β. All costs are in units of the rows' mean squared distance from their mean."""
_SOFTNESS, _LEAST_SOFTNESS, _MOST_SOFTNESS = 0.45, 0.01, 0.03
"""The softness as a share of the usual gap between a row's two cheapest codes, and its limits."""
_PEOPLE_FOR_TRUTH = 300
"""The true attribute corrects the guide's bias, but a tilt that chases its noise costs the label.
With so many people in a code, the two count alike."""
_STIFFNESS = 150
"""A code is left with mean weights of λ over this, so that no tilt grows without end where the
guide knows nothing."""
_PLAIN_ROUNDS, _ROUNDS, _STEPS, _LAST_STEPS = 3, 12, 6, 30
_MOST_TRIES, _SETTLED = 8, 0.003
_MOMENTUM, _LONGEST_STEP, _SLOWING_STEPS, _DAMPING = 0.6, 2, 4, 0.02
_WEAK = 0.02
"""A variance of Δ under which the guide knows too little to shift the first centres."""
_FAR = 1e9
_SEEDING_ROWS = 4000


@dataclass(frozen=True)
class BalancedCodes(Guide):
    """A guide and its codes. They are fitted once, and a row needs no attribute to get its code."""

    slopes: Tensor
    """The linear part of a row's nearness to each code, as (width, codes)."""
    tilts: Tensor
    """The guide's part of that nearness, as (the guide's outputs, codes)."""
    offsets: Tensor
    vectors: Tensor
    """The mean of each code's rows in their own space, as (codes, width)."""
    scores: Tensor
    """Each code's logits, as (codes, labels). Finer ones would tell more than the code does."""

    @classmethod
    def candidates(cls, material: Material) -> Iterator[Candidate]:
        """Name the rungs of a ladder over the number of codes."""

        def fit(count: int) -> BalancedCodes:
            codes = cls.fit(material.guided, count, material.seed)
            return codes.at_unit_length() if material.unit_length else codes

        rows = material.rows
        for count in codes_to_try(1, rows.shape[1], len(rows.values), material.other_rows):
            yield Candidate(count, cache(partial(fit, count)))

    @classmethod
    def fit(
        cls,
        guided: GuidedRows,
        codes: int,
        seed: int,
        favour: NDArray[np.float32] | None = None,
    ) -> Self:
        """Fit at most so many codes, none of few people. `favour` adds to the labels' logits."""
        fitting = _Fitting(guided, codes, seed, favour)
        fitting.start()
        for _ in range(_ROUNDS):
            fitting.tilt(_STEPS)
            fitting.move_centres()
        fitting.drop_rare()
        for _ in range(_MOST_TRIES):
            if fitting.tilt(_LAST_STEPS) < _SETTLED:
                break
        return cls(**vars(guided.guide), **fitting.tensors())

    def choose(self, vectors: Tensor, scores: Tensor | None = None) -> Tensor:
        """Each row's code. The `scores` of the model below play no part."""
        nearness = vectors.double() @ self.slopes + self.offsets
        return (nearness + self(vectors) @ self.tilts).argmax(dim=1)

    def erase(self, vectors: NDArray[np.floating]) -> Matrix:
        """The vectors of the rows' codes."""
        return in_blocks(lambda block: self.vectors[self.choose(block)], vectors)

    def round(self, vectors: Matrix, scores: Matrix) -> tuple[Matrix, Matrix]:
        """The embeddings and the scores of the rows' codes."""
        code = in_blocks(lambda block: self.choose(block)[:, None], vectors)[:, 0].astype(int)
        return self.vectors.numpy()[code], self.scores.numpy()[code]

    def before_whitening(self, mean: Tensor, projection: Tensor) -> Self:
        """The same codes for rows x, where these were fitted on (x − mean) @ projection."""
        hidden, slopes = projection @ self.hidden, projection @ self.slopes
        return replace(
            self,
            hidden=hidden,
            hidden_bias=self.hidden_bias - mean @ hidden,
            slopes=slopes,
            offsets=self.offsets - mean @ slopes,
            vectors=(mean + self.vectors.double() @ projection.pinverse()).float(),
        )

    def at_unit_length(self) -> Self:
        """The same codes, for an index that takes all vectors to have a length of 1."""
        return replace(self, vectors=torch.nn.functional.normalize(self.vectors))


class _Fitting:
    """Rows are shared softly among the codes near them, which makes the balance smooth in λ."""

    def __init__(
        self, guided: GuidedRows, codes: int, seed: int, favour: NDArray[np.float32] | None
    ) -> None:
        rows, estimates = guided.rows, guided.estimates
        x = torch.tensor(rows.vectors, dtype=torch.float64)
        self.mean = x.mean(dim=0)
        self.spread = float(x.sub_(self.mean).square().sum(dim=1).mean().sqrt()) or 1
        self.x, self.people = x.div_(self.spread).float(), rows.people

        self.contrasts = guided.contrasts()
        self.estimated = estimates @ self.contrasts
        is_known = rows.values >= 0
        people = len(np.unique(rows.people[is_known]))
        evidence = min(int(is_known.sum()) / codes, people / rows.label_count)
        truth = evidence / (evidence + _PEOPLE_FOR_TRUTH) * torch.tensor(is_known)[:, None]
        self.weights = self.estimated.lerp(rows.outcomes @ self.contrasts, truth)
        # Each row's Δ Δᵀ lies under this diagonal, which spares a matrix for each code.
        self.curvature = self.estimated.abs() * self.estimated.abs().sum(dim=1, keepdim=True)

        self.worth = torch.ones(rows.label_count) if favour is None else torch.tensor(favour).exp()
        self.worth /= self.worth @ estimates[:, : rows.label_count].mean(dim=0)
        self.gains = estimates[:, : rows.label_count] * self.worth
        # The part of a row that goes with Δ. Codes that start along it would merge once balanced.
        moments = self.estimated.T @ self.estimated + _WEAK * len(x) * torch.eye(
            len(self.contrasts.T)
        )
        self.shift = torch.linalg.solve(moments, self.estimated.T @ self.x)
        self.labels, self.centres = self._first_centres(codes, seed)
        self.softness = _LEAST_SOFTNESS / 10
        self.multipliers = 2 * self.centres @ self.shift.T

    def _first_centres(self, codes: int, seed: int) -> tuple[Tensor, Tensor]:
        from sklearn.cluster import kmeans_plusplus  # An exported model starts faster without it.

        predicted, labels, centres = self.gains.argmax(dim=1).numpy(), [], []
        for label, count in codes_of_each_label(predicted, codes).items():
            own = np.random.default_rng(seed).permutation(np.flatnonzero(predicted == label))
            own = own[:_SEEDING_ROWS]
            points = (self.x[own] - self.estimated[own] @ self.shift).numpy()
            found = kmeans_plusplus(points, min(count, len(points)), random_state=seed)[0]
            centres.append(torch.tensor(found).unique(dim=0))
            labels += [label] * len(centres[-1])
        return torch.tensor(labels), torch.cat(centres)

    def _nearness(self) -> Tensor:
        """(rows, codes): minus the cost without its tilt, up to a constant of each row."""
        gains = _WRONG_LABEL * self.gains[:, self.labels] - self.centres.square().sum(dim=1)
        return gains.addmm_(self.x, self.centres.T, alpha=2)

    def _merits(self, nearness: Tensor) -> Tensor:
        return torch.addmm(nearness, self.estimated, self.multipliers.T, alpha=-1)

    def _shares(self, nearness: Tensor) -> Tensor:
        merits = self._merits(nearness)
        # Tiny numbers are many times slower to multiply.
        merits.sub_(merits.amax(dim=1, keepdim=True)).div_(self.softness)
        shares = merits.clamp_(-30).exp_()
        return shares.div_(shares.sum(dim=1, keepdim=True))

    def start(self) -> None:
        """k-means on the rows less their shift, which is the same as these multipliers."""
        for _ in range(_PLAIN_ROUNDS):
            shares = self._members()
            sums = shares @ self.x - shares @ self.estimated @ self.shift
            self.centres = sums / shares.sum(dim=1, keepdim=True)
            self.multipliers = 2 * self.centres @ self.shift.T
        # Softer borders average over more rows, but say less of the sharp ones that are used.
        best = self._merits(self._nearness()).topk(min(2, len(self.centres))).values
        gap = float((best[:, 0] - best[:, -1]).median())
        self.softness = float(np.clip(_SOFTNESS * gap, _LEAST_SOFTNESS, _MOST_SOFTNESS))

    def move_centres(self) -> None:
        shares = self._members()
        self.centres = shares @ self.x / shares.sum(dim=1, keepdim=True)

    def _members(self) -> Tensor:
        """(codes, rows), within each predicted label. Else a code would leave it for outliers."""
        is_other = self.gains.argmax(dim=1, keepdim=True) != self.labels
        return self._shares(self._nearness().masked_fill_(is_other, -_FAR)).T

    def tilt(self, steps: int) -> float:
        """Move each λ_k by damped Newton steps, and return how far the codes are from balance."""
        nearness, step = self._nearness(), torch.zeros_like(self.multipliers)
        for done in range(steps):
            shares = self._shares(nearness).T
            slack = (shares.sum(dim=1, keepdim=True) + 1) / _STIFFNESS
            excess = shares @ self.weights - slack * self.multipliers
            # Only the rows near a border move with it.
            movable = shares.mul_(1 + _DAMPING - shares)
            curvature = (
                movable @ self.curvature + self.curvature.mean(dim=0) + self.softness * slack
            )
            step = (_MOMENTUM * step + excess / curvature).clamp(-_LONGEST_STEP, _LONGEST_STEP)
            self.multipliers += self.softness * step * min(1, (steps - done) / _SLOWING_STEPS)
        return float(excess.norm(dim=1).sum()) / len(self.x)

    def drop_rare(self) -> None:
        """The centre of a code that few people have would show their own vectors."""
        code = self._shares(self._nearness()).argmax(dim=1).numpy()
        pairs = np.unique(np.column_stack([code, self.people]), axis=0)
        people = np.bincount(pairs[:, 0], minlength=len(self.centres))
        kept = torch.tensor(people >= min(LEAST_PEOPLE, people.max()))
        self.labels, self.centres = self.labels[kept], self.centres[kept]
        self.multipliers = self.multipliers[kept]

    def tensors(self) -> dict[str, Tensor]:
        """The tensors of `BalancedCodes`, for vectors as they were given."""
        shares, centres = self._shares(self._nearness()).T, self.centres.double()
        slopes = 2 * centres.T / self.spread
        tilts = -self.contrasts @ self.multipliers.T
        tilts[self.labels, torch.arange(len(centres))] = _WRONG_LABEL * self.worth[self.labels]
        return {
            "slopes": slopes.contiguous(),
            "tilts": tilts.double(),
            "offsets": -centres.square().sum(dim=1) - self.mean @ slopes,
            "vectors": (self.mean + self.spread * centres).float(),
            "scores": _logits(shares @ self.gains, self.labels),
        }


def _logits(masses: Tensor, labels: Tensor) -> Tensor:
    """Each code's own label comes first, as the balance was reached with that prediction."""
    logits = masses.clamp(min=1e-30).log()
    logits[torch.arange(len(labels)), labels] = torch.maximum(
        logits[torch.arange(len(labels)), labels], logits.amax(dim=1) + 1e-4
    )
    return logits.log_softmax(dim=1)
