"""The variants that appendix D.2 rejects."""

import numpy as np
import pytest
import torch
from scipy.spatial.distance import cdist
from scipy.stats import norm

import unleak
from unleak.compute.networks import AdamW
from unleak.regularizers.mine import donsker_varadhan
from unleak.study.loading import BUILT_IN

HAUSDORFF = f"{BUILT_IN}/hausdorff.py:Hausdorff"
P, Q = np.array([[0.0, 0], [1, 0], [0, 2], [2, 1]]), np.array([[1.0, 1], [3, 0], [2, 4]])
Z, S = torch.tensor(np.concatenate([P, Q])), torch.tensor([0] * len(P) + [1] * len(Q))


def test_the_laplacian_mmd_has_its_reference_value():
    value = unleak.regularizer("mmd-laplacian", bandwidth=1)(Z, S)
    assert value.item() == pytest.approx(-0.069357655773, abs=1e-11)


def test_the_closed_form_mmd_agrees_with_numerical_integration():
    def mean_kernel(a, b, h=1.5):
        def in_one_dimension(x, y):
            grid = np.linspace(-20, 20, 801)
            p, q = (norm.pdf(grid, side.mean(), side.std(ddof=1)) * 0.05 for side in (x, y))
            return p @ np.exp(-(np.subtract.outer(grid, grid) ** 2) / (2 * h**2)) @ q

        return np.prod([in_one_dimension(x, y) for x, y in zip(a.T, b.T, strict=True)])

    expected = mean_kernel(P, P) + mean_kernel(Q, Q) - 2 * mean_kernel(P, Q)
    value = unleak.regularizer("mmd-closed-form", bandwidth=1.5)(Z, S)
    assert value.item() == pytest.approx(expected, abs=1e-9)


def test_shrinking_does_not_lower_the_closed_form_mmd():
    penalty = unleak.regularizer("mmd-closed-form")
    torch.testing.assert_close(penalty(Z / 1000, S), penalty(Z, S))


def test_hausdorff_runs_from_nearest_points_to_the_energy_distance():
    across = cdist(P, Q)
    nearest = (across.min(axis=0).mean() + across.min(axis=1).mean()) / 2
    energy = across.mean() - (cdist(P, P).mean() + cdist(Q, Q).mean()) / 2
    values = [unleak.regularizer(HAUSDORFF, options={"epsilon": e})(Z, S) for e in (1e-7, 1e7)]
    assert values == pytest.approx([nearest, energy], abs=1e-5)


@pytest.mark.parametrize("name", ["mmd-closed-form", HAUSDORFF], ids=["closed form", "hausdorff"])
def test_gradients_are_right_and_stay_finite_on_identical_points(name):
    penalty = unleak.regularizer(name)
    z = Z + torch.rand(Z.shape, generator=torch.Generator().manual_seed(0))
    assert torch.autograd.gradcheck(lambda z: penalty(z, S), z.requires_grad_())
    same = torch.ones(7, 3, requires_grad=True)
    penalty(same, S).backward()
    assert same.grad.isfinite().all()


def test_mine_learns_the_mutual_information_and_never_exceeds_it():
    # p(z, s) = [[.4, .1], [.1, .4]]
    z, s = torch.tensor([0] * 5 + [1] * 5), torch.tensor([0, 0, 0, 0, 1, 0, 1, 1, 1, 1])
    best = torch.tensor([[0.8, 0.2], [0.2, 0.8]]).log()[z]
    assert donsker_varadhan(best, s).item() == pytest.approx(0.19274, abs=1e-5)
    torch.manual_seed(0)
    penalty, z = unleak.regularizer("mine", width=1, values=2, layers=[16]), z[:, None].float()
    optimizer = AdamW(penalty.parameters())
    for _ in range(200):
        assert penalty(z, s) < 0.19275
        sum(penalty.fitting_losses(z, s).values()).backward()
        optimizer.step(0.01)
    assert penalty(z, s).item() == pytest.approx(0.19274, abs=1e-3)
