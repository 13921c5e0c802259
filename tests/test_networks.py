from copy import deepcopy
from functools import partial

import pytest
import torch

from unleak.compute import products
from unleak.compute.networks import AdamW, mlp


def test_adamw_takes_the_steps_of_torchs_own():
    torch.manual_seed(0)
    ours = torch.nn.ModuleList([mlp([3, 5, 1]), mlp([2, 2])])
    theirs = deepcopy(ours)
    our_optimizer = AdamW(ours.parameters(), weight_decay=0.1)
    their_optimizer = torch.optim.AdamW(theirs.parameters(), 0.05, weight_decay=0.1)
    for x in torch.randn(20, 8, 3):
        # The second network gets no gradient, like a transformer's unused pooler.
        ours[0](x).square().mean().backward()
        our_optimizer.step(0.05)
        their_optimizer.zero_grad()
        theirs[0](x).square().mean().backward()
        their_optimizer.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="needs oneDNN")
@pytest.mark.parametrize("onednn", [False, True])
def test_either_library_multiplies_in_true_float32(onednn, monkeypatch):
    monkeypatch.setattr(products, "prefers_onednn", lambda: onednn)
    torch.manual_seed(0)
    x, weight, bias = torch.randn(2, 200, 300).mT, torch.randn(2, 200, 90).mT, torch.randn(2, 90)
    expected = (x.double() @ weight.double().mT + bias[:, None]).float()
    close = partial(torch.testing.assert_close, atol=1e-4, rtol=0)
    close(products.linear(x, weight, bias), expected)
    close(products.linear(x[0], weight[0]), expected[0] - bias[0])

    def value_and_gradients():
        value = network(x.requires_grad_())
        return value, *torch.autograd.grad(value.square().mean(), [x, *network.parameters()])

    network = mlp([200, 90, 3])
    before = value_and_gradients()
    products.multiply_faster(network)
    torch.testing.assert_close(value_and_gradients(), before, atol=1e-6, rtol=1e-4)
