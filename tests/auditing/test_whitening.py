import numpy as np
import pytest
from scipy.stats import entropy

from unleak.auditing.geometry import Spread
from unleak.probes.quick import quick_leakage
from unleak.probes.samples import Sample, accuracy, balanced_accuracy
from unleak.probes.whitening import Whitening


def gaussian(rows, width, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, width))


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_whitened_rows_have_no_mean_and_unit_covariance(scale):
    x = (scale * (gaussian(2000, 8) @ gaussian(8, 8, seed=1) + 3)).astype(np.float32)
    white = Whitening.fit(x)(x)
    np.testing.assert_allclose(white.mean(axis=0), 0, atol=1e-4)
    np.testing.assert_allclose(np.cov(white.T, ddof=0), np.eye(8), atol=1e-4)


def test_rounding_noise_and_constant_columns_are_dropped():
    x = gaussian(3000, 8) @ gaussian(8, 64, seed=1)
    x[:, 0], x[:, 1] = 0, 0.7
    assert Whitening.fit(x.astype(np.float32)).dropped == 56


def test_a_small_direction_is_kept():
    rotation = np.linalg.qr(gaussian(16, 16, seed=1))[0]
    x = (gaussian(3000, 16) * [1e-5, *[1] * 15]) @ rotation
    assert Whitening.fit(x.astype(np.float32)).dropped == 0


def test_fewer_rows_than_columns_keep_their_span():
    assert Whitening.fit(gaussian(10, 40).astype(np.float32)).dropped == 31


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_quick_probe_finds_a_shift_at_any_scale(scale):
    s = np.arange(4000) % 2
    x = gaussian(4000, 8)
    x[:, 0] = 1e-3 * (x[:, 0] + 2 * s)
    x = (scale * x).astype(np.float32)
    leakage = quick_leakage(Sample(x[:2000], s[:2000]), Sample(x[2000:], s[2000:]))
    assert leakage == pytest.approx(0.841, abs=0.02)


def test_the_quick_probe_scores_chance_on_a_constant_embedding():
    sample = Sample(np.ones((90, 4), np.float32), np.arange(90) % 3)
    assert quick_leakage(sample, sample) == pytest.approx(1 / 3)


def test_balanced_accuracy_gives_no_credit_for_the_majority():
    truth, guess = np.array([0] * 9 + [2]), np.zeros(10, int)
    assert accuracy(truth, guess) == pytest.approx(0.9)
    assert balanced_accuracy(truth, guess) == pytest.approx(0.5)


@pytest.mark.parametrize("shape", [(300, 500), (700, 300)])
def test_many_directions_are_cut_where_few_are(shape):
    """Of 280, from 1 down to 1e-5. The product of the rows with themselves blurs the smallest."""
    axes = np.linalg.qr(gaussian(shape[1], 280, seed=1))[0].T
    x = ((gaussian(shape[0], 280) * np.geomspace(1, 1e-5, 280)) @ axes).astype(np.float32)
    white = Whitening.fit(x)(x)
    np.testing.assert_allclose(np.cov(white.T, ddof=0), np.eye(280), atol=1e-4)


@pytest.mark.parametrize("rows", [20, 200])
def test_the_shape_of_few_rows_or_many_is_that_of_their_covariance(rows):
    x = (gaussian(rows, 50) @ gaussian(50, 50, seed=1)).astype(np.float32)
    spread, covariance = Spread(x), np.cov(x.T, ddof=0)
    beside = covariance - np.diag(covariance.diagonal())
    sizes = np.linalg.svd(x - x.mean(axis=0), compute_uv=False)
    assert spread.scale() == pytest.approx(x.std(axis=0).mean(), rel=1e-5)
    assert spread.off_diagonal() == pytest.approx(
        np.linalg.norm(beside) / np.linalg.norm(covariance)
    )
    assert spread.effective_rank() == pytest.approx(np.exp(entropy(sizes)), rel=1e-4)
