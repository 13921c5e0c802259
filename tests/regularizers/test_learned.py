import math

import pytest
import torch

import unleak
from unleak.regularizers.renyi import renyi_bound

# Ten rows with p(z, s) = [[.4, .1], [.1, .4]], whose mutual information is 0.19274.
Z = torch.tensor([0, 0, 0, 0, 0, 1, 1, 1, 1, 1])
S = torch.tensor([0, 0, 0, 0, 1, 0, 1, 1, 1, 1])


def conditional(agreement):
    return torch.tensor([[agreement, 1 - agreement], [1 - agreement, agreement]])[Z]


def fitted(name, z, s, steps=300):
    torch.manual_seed(0)
    penalty = unleak.regularizer(name, width=z.shape[1], values=int(s.max()) + 1, layers=[16])
    optimizer = torch.optim.Adam(penalty.parameters(), 0.01)
    for _ in range(steps):
        optimizer.zero_grad()
        sum(penalty.fitting_losses(z, s).values()).backward()
        optimizer.step()
    return penalty


@pytest.mark.parametrize(("agreement", "expected"), [(0.8, 0.19274), (0.6, 0.22752)])
def test_the_renyi_bound_has_its_reference_value(agreement, expected):
    q = conditional(agreement)
    log_ratio = (conditional(0.8) / q).log()[torch.arange(10), S]
    assert renyi_bound(q.log(), log_ratio, S, 1.5).item() == pytest.approx(expected, abs=1e-5)


def test_mi_learns_the_mutual_information():
    z, s = Z.repeat(200)[:, None].float(), S.repeat(200)
    assert fitted("mi", z, s)(z, s).item() == pytest.approx(0.19274, abs=0.02)


def test_the_ratio_network_corrects_a_poor_classifier():
    z, s = Z.repeat(400)[:, None].float(), S.repeat(400)
    torch.manual_seed(0)
    penalty = unleak.regularizer("mi", width=1, values=2, layers=[16])
    penalty.classifier.register_forward_hook(lambda *_: conditional(0.6).log().repeat(400, 1))
    optimizer = torch.optim.Adam(penalty.ratio.parameters(), 0.01)
    for _ in range(300):
        optimizer.zero_grad()
        penalty.fitting_losses(z, s)["ratio_loss"].backward()
        optimizer.step()
    assert penalty(z, s).item() == pytest.approx(0.22752, abs=0.025)


@pytest.mark.parametrize(
    ("name", "hidden", "revealed"), [("adv", -math.log(3), 0), ("mi", 0, math.log(3))]
)
def test_a_penalty_spans_hidden_to_revealed(name, hidden, revealed):
    s = torch.arange(600) % 3
    constant, telling = torch.ones(600, 3), torch.eye(3)[s]
    assert fitted(name, constant, s)(constant, s).item() == pytest.approx(hidden, abs=0.05)
    assert fitted(name, telling, s)(telling, s).item() == pytest.approx(revealed, abs=0.05)


@pytest.mark.parametrize("name", ["adv", "mi"])
@pytest.mark.parametrize("s", [[0, 0, 0, 0], [0, 0, 0, 1]])
def test_identical_points_and_lone_rows_stay_finite(name, s):
    z = torch.zeros(4, 3, requires_grad=True)
    value = unleak.regularizer(name, width=3, values=2)(z, torch.tensor(s))
    value.backward()
    assert value.isfinite()
    assert z.grad.isfinite().all()
