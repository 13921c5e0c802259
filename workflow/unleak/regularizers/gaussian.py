"""Closed forms between Gaussians with diagonal covariance (Colombo et al. 2022, section 3.2)."""

from typing import NamedTuple

import torch
from torch import Tensor

from unleak.regularizers.measure import SimilarityMeasure


class DiagonalGaussian(NamedTuple):
    mean: Tensor
    std: Tensor


def fit_sides(p: Tensor, q: Tensor) -> tuple[DiagonalGaussian, DiagonalGaussian]:
    """Mean and unbiased standard deviation (d,) of two samples, kept away from zero.

    The floor follows each unit's spread. It bounds the ratios of a unit that is dead on one side,
    and leaves embeddings that are merely small alone.
    """
    p_variance, p_mean = torch.var_mean(p, dim=0)
    q_variance, q_mean = torch.var_mean(q, dim=0)
    floor = 1e-6 * (p_variance + q_variance + (p_mean - q_mean).square()) + 1e-16
    return (
        DiagonalGaussian(p_mean, p_variance.maximum(floor).sqrt()),
        DiagonalGaussian(q_mean, q_variance.maximum(floor).sqrt()),
    )


def wasserstein(p: DiagonalGaussian, q: DiagonalGaussian) -> Tensor:
    """Squared 2-Wasserstein distance."""
    return ((p.mean - q.mean).square() + (p.std - q.std).square()).sum()


def jeffrey(p: DiagonalGaussian, q: DiagonalGaussian) -> Tensor:
    """½ [KL(p ‖ q) + KL(q ‖ p)]. The paper's KL lacks its factor ½, which only doubles λ."""
    shift = p.mean - q.mean
    # σp²/σq² + σq²/σp² − 2 as a square, which rounding cannot make negative.
    spread = (p.std / q.std - q.std / p.std).square()
    return (spread + (shift / p.std).square() + (shift / q.std).square()).sum() / 4


def fisher_rao(p: DiagonalGaussian, q: DiagonalGaussian) -> Tensor:
    """√Σ d², with d = 2√2 atanh √[(Δ²/2 + (σp − σq)²) / (Δ²/2 + (σp + σq)²)].

    Computed as the equal asinh form, as the argument of atanh rounds to 1 for distant sides.
    """
    gap = (p.mean - q.mean).square() / 2 + (p.std - q.std).square()
    distances = 8**0.5 * _safe_sqrt(gap / (4 * p.std * q.std)).asinh()
    return _safe_sqrt(distances.square().sum())


def _safe_sqrt(x: Tensor) -> Tensor:
    """A square root whose gradient at 0 is 0, not infinite."""
    return x.clamp_min(1e-24).sqrt()


class Wasserstein(SimilarityMeasure):
    def between(self, p: Tensor, q: Tensor) -> Tensor:
        return wasserstein(*fit_sides(p, q))


class Jeffrey(SimilarityMeasure):
    def between(self, p: Tensor, q: Tensor) -> Tensor:
        return jeffrey(*fit_sides(p, q))


class FisherRao(SimilarityMeasure):
    def between(self, p: Tensor, q: Tensor) -> Tensor:
        return fisher_rao(*fit_sides(p, q))
