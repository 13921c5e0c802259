import math
from itertools import combinations

import numpy as np
import ot
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import unleak
from unleak.errors import InputError

MEASURES = ["w", "j", "fr", "mmd", "sd"]
POINTS = torch.tensor([[0, 0], [1, 0], [0, 2], [2, 1], [1, 1], [3, 0], [2, 4]], dtype=torch.float64)
SIDES = torch.tensor([0, 0, 0, 0, 1, 1, 1])
seeds = st.integers(0, 2**16)
sizes = st.integers(2, 12)
every_measure = pytest.mark.parametrize("name", MEASURES)


def batch(seed, counts, width=5, dtype=torch.float64):
    s = torch.repeat_interleave(torch.tensor(counts))
    z = torch.randn(len(s), width, generator=torch.Generator().manual_seed(seed), dtype=dtype)
    return z + 0.5 * s[:, None], s


def value_and_gradient(penalty, z, *columns):
    z = z.clone().requires_grad_()
    value = penalty(z, *columns)
    value.backward()
    return value.detach(), z.grad


@pytest.mark.parametrize(
    ("name", "options", "expected", "tolerance"),
    [
        ("w", {}, 3.668503314565, 1e-11),
        ("j", {}, 1.831002331002, 1e-11),
        ("fr", {}, 1.765727626642, 1e-11),
        ("mmd", {"bandwidth": 1}, -0.160044609609, 1e-11),
        ("mmd", {"bandwidth": 1, "kernel": "laplacian"}, -0.069357655773, 1e-11),
        # geomloss anneals ε and then stops, a little short of the converged value.
        ("sd", {"epsilon": 0.5}, 1.648602825, 1e-3),
        ("sd", {"epsilon": 0.5, "scaling": 0.99}, 1.648602825, 1e-4),
    ],
)
def test_reference_value(name, options, expected, tolerance):
    value = unleak.regularizer(name, **options)(POINTS, SIDES)
    assert value.item() == pytest.approx(expected, abs=tolerance)


@given(seeds, sizes, sizes)
def test_w_is_the_squared_bures_wasserstein_distance(seed, m, n):
    z, s = batch(seed, [m + 2, n + 2])
    p, q = z[s == 0].numpy(), z[s == 1].numpy()
    covariances = [np.diag(side.var(axis=0, ddof=1)) for side in (p, q)]
    distance = ot.gaussian.bures_wasserstein_distance(p.mean(axis=0), q.mean(axis=0), *covariances)
    assert unleak.regularizer("w")(z, s).item() == pytest.approx(float(distance) ** 2)


@settings(max_examples=5)
@given(seeds, sizes, sizes)
def test_sd_agrees_with_a_converged_solver(seed, m, n):
    def transport(a, b, epsilon=0.5):
        cost = ot.dist(a, b, metric="euclidean")
        plan = ot.sinkhorn(
            ot.unif(len(a)), ot.unif(len(b)), cost, epsilon, numItermax=10**5, stopThr=1e-7
        )
        return (plan * (cost + epsilon * np.log(plan * plan.size))).sum()

    z, s = batch(seed, [m, n], width=3)
    p, q = z[s == 0].numpy(), z[s == 1].numpy()
    expected = transport(p, q) - (transport(p, p) + transport(q, q)) / 2
    value = unleak.regularizer("sd", epsilon=0.5, scaling=0.99)(z, s)
    assert value.item() == pytest.approx(expected, abs=2e-3)


@every_measure
@given(seeds, sizes, sizes)
def test_swapping_the_sides_changes_nothing(name, seed, m, n):
    z, s = batch(seed, [m, n])
    penalty = unleak.regularizer(name)
    torch.testing.assert_close(penalty(z, s), penalty(z, 1 - s))


@every_measure
@given(seeds, st.lists(sizes, min_size=2, max_size=4))
def test_row_order_changes_nothing(name, seed, counts):
    z, s = batch(seed, counts)
    order = torch.randperm(len(s), generator=torch.Generator().manual_seed(seed))
    penalty = unleak.regularizer(name)
    torch.testing.assert_close(penalty(z, s), penalty(z[order], s[order]))


@pytest.mark.parametrize(
    ("name", "options"),
    [("w", {}), ("j", {}), ("fr", {}), ("mmd", {}), ("mmd", {"kernel": "laplacian"})],
)
@given(seeds, st.lists(st.integers(3, 6), min_size=2, max_size=3))
def test_gradients_match_finite_differences(name, options, seed, counts):
    z, s = batch(seed, counts, width=3)
    penalty = unleak.regularizer(name, **options)
    assert torch.autograd.gradcheck(lambda z: penalty(z, s), z.requires_grad_())


@settings(max_examples=5)
@given(seeds)
def test_sd_gradients_match_finite_differences(seed):
    # geomloss gives the gradient of the converged value, so the solver must get close to it.
    z, s = batch(seed, [4, 3], width=2)
    penalty = unleak.regularizer("sd", epsilon=1, scaling=0.99)
    assert torch.autograd.gradcheck(lambda z: penalty(z, s), z.requires_grad_(), atol=2e-3)


@every_measure
@pytest.mark.parametrize("width", [256, 768])
@settings(max_examples=5)
@given(seeds)
def test_the_gradient_of_wide_embeddings_leads_downhill(name, width, seed):
    z, s = batch(seed, [32, 32], width, torch.float32)
    penalty = unleak.regularizer(name)
    value, gradient = value_and_gradient(penalty, z, s)
    assert gradient.norm() > 1e-4
    assert penalty(z - 0.5 * gradient / gradient.norm(), s) < value


def degenerate_batches():
    z, s = batch(0, [8, 8], dtype=torch.float32)
    dead, dead_on_one_side = z.clone(), z.clone()
    dead[:, 0] = 0
    dead_on_one_side[:8, 0] = 0
    return {
        "all zero": (torch.zeros_like(z), s),
        "identical points": (torch.full_like(z, 0.3), s),
        "one point a side": (s[:, None].float().expand_as(z), s),
        "equal sides": (z[:8].repeat(2, 1), s),
        "dead unit": (dead, s),
        "unit dead on one side": (dead_on_one_side, s),
        "tiny": (z * 1e-20, s),
        "far apart": (z + 1e6 * s[:, None], s),
        "one row of a side": (z[:9], s[:9]),
        "one side": (z[:8], s[:8]),
    }


@every_measure
@pytest.mark.parametrize("case", degenerate_batches())
def test_degenerate_batches_stay_finite(name, case):
    value, gradient = value_and_gradient(unleak.regularizer(name), *degenerate_batches()[case])
    assert value.isfinite()
    assert gradient.isfinite().all()


@every_measure
def test_skipped_and_partial_batches_are_counted(name):
    penalty = unleak.regularizer(name)
    z, s = batch(0, [6, 6, 1])
    whole = penalty(z[:12], s[:12])
    assert (penalty.skipped, penalty.partial) == (0, 0)
    assert penalty(z, s) == whole
    assert (penalty.skipped, penalty.partial) == (0, 1)
    assert penalty(z[:7], s[:7]) == 0
    assert (penalty.skipped, penalty.partial) == (1, 1)


@every_measure
@pytest.mark.parametrize("bad", [math.nan, math.inf])
def test_a_broken_embedding_shows_in_the_value(name, bad):
    z, s = batch(0, [6, 6])
    z[0, 0] = bad
    assert not unleak.regularizer(name)(z, s).isfinite()


@every_measure
def test_more_values_give_the_mean_over_pairs(name):
    z, s = batch(0, [5, 6, 7, 4])
    penalty = unleak.regularizer(name)
    masks = [(s == a) | (s == b) for a, b in combinations(range(4), 2)]
    expected = torch.stack([penalty(z[mask], s[mask]) for mask in masks]).mean()
    torch.testing.assert_close(penalty(z, s), expected)


@every_measure
def test_matching_within_labels_spares_a_correlated_label(name):
    label = torch.repeat_interleave(torch.tensor([200, 200]))
    s = torch.where(torch.arange(400) % 5 == 0, 1 - label, label)
    z = 0.1 * batch(0, [400], width=2)[0] + 5 * label[:, None]
    across = unleak.regularizer(name)(z, s)
    within = unleak.regularizer(name, within_label=True)(z, s, label)
    assert within.abs() < across / 5


@pytest.mark.parametrize("name", ["j", "fr", "mmd"])
def test_scale_free_measures_gain_nothing_from_shrinking(name):
    z, s = batch(0, [16, 16], dtype=torch.float32)
    penalty = unleak.regularizer(name)
    value, gradient = value_and_gradient(penalty, z, s)
    torch.testing.assert_close(penalty(z * 1e-4, s), value)
    assert (gradient * z).sum().abs() < 1e-5


@every_measure
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_half_precision_is_computed_in_float32(name, dtype):
    z, s = batch(0, [32, 32], 64, dtype)
    penalty = unleak.regularizer(name)
    with torch.autocast("cpu", dtype=dtype):
        value = penalty(z, s)
    torch.testing.assert_close(value, penalty(z.float(), s))


@every_measure
def test_no_grad_stays_in_force(name):
    with torch.no_grad():
        value = unleak.regularizer(name)(POINTS.clone().requires_grad_(), SIDES)
        assert not torch.is_grad_enabled()
    assert not value.requires_grad


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: unleak.regularizer("mdd"), 'Did you mean "mmd"'),
        (lambda: unleak.regularizer("sd", epsilom=1), 'Did you mean "epsilon"'),
        (lambda: unleak.regularizer("adv"), "needs width= and values="),
        (lambda: unleak.regularizer("w")(POINTS, SIDES[:3]), r"not \(7, 2\) and \(3,\)"),
        (lambda: unleak.regularizer("w", within_label=True)(POINTS, SIDES), "label"),
    ],
)
def test_misuse_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()
