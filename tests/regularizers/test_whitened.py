from itertools import combinations

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import unleak

seeds = st.integers(0, 2**16)


def batch(seed, rows=60, width=4, values=2, labels=2):
    torch.manual_seed(seed)
    s, label = torch.randint(values, (rows,)), torch.randint(labels, (rows,))
    return torch.randn(rows, width, dtype=torch.float64) + 0.5 * s[:, None], s, label


@given(seeds, st.integers(2, 4), st.integers(1, 6))
def test_it_is_the_papers_mmd_on_whitened_rows_within_each_label(seed, values, labels):
    z, s, label = batch(seed, values=values, labels=labels)
    variances, axes = torch.linalg.eigh(torch.cov(z.T))
    white = z @ axes / variances.sqrt()
    kernels = [unleak.regularizer("mmd", bandwidth=(4 * share) ** 0.5) for share in (0.2, 0.6)]
    total = compared = 0
    for y in range(labels):
        sides = [white[(label == y) & (s == value)] for value in range(values)]
        sides = [side for side in sides if len(side) > 1]
        if pairs := list(combinations(sides, 2)):
            rows = sum(map(len, sides))
            total += rows * sum(k.between(*pair) for k in kernels for pair in pairs) / len(pairs)
            compared += rows
    penalty = unleak.regularizer("wmmd", bandwidths=[0.2, 0.6], compactness=0)
    assert penalty(z, s, label).item() == pytest.approx(total.item() / compared, abs=1e-9)
    assert penalty.partial == (compared < len(z))


@given(seeds, st.floats(-6, 6))
def test_no_linear_map_changes_it(seed, exponent):
    z, s, label = batch(seed)
    rotation = torch.linalg.qr(torch.randn(4, 4, dtype=z.dtype))[0]
    squeezed = z * torch.tensor([1, 1e-3, 1, 1]) @ rotation * 10**exponent + 10**exponent
    penalty = unleak.regularizer("wmmd")
    assert abs(penalty(squeezed, s, label) - penalty(z, s, label)) < 1e-5


def test_its_gradient_is_right_and_does_not_shrink_the_embedding():
    z, s, label = batch(0, rows=20)
    penalty = unleak.regularizer("wmmd")
    assert torch.autograd.gradcheck(lambda z: penalty(z, s, label), z.requires_grad_())
    penalty(z, s, label).backward()
    assert z.grad.norm() > 0.01
    assert (z.detach().T @ z.grad).abs().max() < 1e-9


def test_a_leak_that_the_label_explains_costs_nothing():
    torch.manual_seed(0)
    label = torch.arange(600) % 2
    s = torch.where(torch.rand(600) < 0.8, label, 1 - label)
    z = torch.randn(600, 2) + 5 * label[:, None]
    penalty = unleak.regularizer("wmmd")
    assert abs(penalty(z, s, label)) < 0.03 < 0.1 < penalty(z, s)


def test_a_batch_narrower_than_the_embedding_still_shows_a_leak():
    torch.manual_seed(0)
    s, penalty = torch.arange(32) % 2, unleak.regularizer("wmmd")

    def mean_value(shift):
        return sum(penalty(torch.randn(32, 768) + shift * s[:, None], s) for _ in range(50)) / 50

    assert abs(mean_value(0)) < 0.005 < 0.02 < mean_value(1)


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("kept", [[1, 0, 1, 0], [0, 0, 0, 0]])
def test_dead_and_repeated_units_give_finite_gradients(dtype, kept):
    z, s, label = batch(0)
    z = (z * torch.tensor(kept)).repeat(1, 2).to(dtype).requires_grad_()
    value = unleak.regularizer("wmmd")(z, s, label)
    value.backward()
    assert value.dtype == torch.float32
    assert value.isfinite()
    assert z.grad.isfinite().all()


def test_a_broken_row_shows_and_a_batch_of_one_value_is_skipped():
    z, s, _ = batch(0)
    penalty = unleak.regularizer("wmmd")
    assert (penalty(z, s * 0).item(), penalty.skipped) == (0, 1)
    z[3, 1] = torch.nan
    assert penalty(z, s).isnan()


def test_compactness_costs_normal_rows_nothing_and_rewards_clusters():
    torch.manual_seed(0)
    s, normal = torch.arange(1000) % 2, torch.randn(1000, 2)

    def reward(z):
        plain, compact = (unleak.regularizer("wmmd", compactness=c)(z, s) for c in (0, 1))
        return plain - compact

    assert abs(reward(normal)) < 0.02 < 0.2 < reward(normal.sign() + 0.01 * normal)
