from functools import partial

import numpy as np
import pytest
import torch
from torch.nn.functional import cross_entropy, leaky_relu, one_hot
from torch.nn.utils import parameters_to_vector

from unleak.compute.networks import mlp
from unleak.probes.mlp import ProbeSetup
from unleak.probes.network import DRIFT, Dropout, Network
from unleak.probes.paper import fit_paper_mlp, fit_paper_mlps, paper_network
from unleak.probes.samples import Sample
from unleak.settings.probes import ProbeSettings

CPU = torch.device("cpu")


def seeded(seed=0):
    return torch.Generator().manual_seed(seed)


def test_batched_probes_end_as_each_does_alone():
    """The first snapshot is solved at the first check, and the others learn on without it."""
    rng = np.random.default_rng(0)
    s = rng.integers(3, size=900)
    noises = rng.normal(size=(3, 900, 7))
    snapshots = [
        (x + leak * np.eye(7)[s]).astype(np.float32)
        for x, leak in zip(noises, (20, 0, 1), strict=True)
    ]
    fitting = [Sample(x[:600], s[:600]) for x in snapshots]
    validation = [Sample(x[600:], s[600:]) for x in snapshots]
    setup = ProbeSetup(ProbeSettings(width=(16, 9), patience=2, max_steps=250), CPU)

    batched = fit_paper_mlps(fitting, validation, setup)
    for together, rows, held in zip(batched, fitting, validation, strict=True):
        alone = fit_paper_mlp(rows, held, setup)
        np.testing.assert_allclose(together(held.vectors), alone(held.vectors), atol=1e-4)


def test_a_network_starts_and_guesses_as_torchs_own():
    torch.manual_seed(3)
    theirs, ours, x = mlp([5, 7, 6, 3]), Network([5, 7, 6, 3]), torch.randn(1500, 5)
    weights = ours.first_weights(seeded(3))
    torch.testing.assert_close(weights, parameters_to_vector(theirs.parameters()))
    torch.testing.assert_close(ours.logits(ours.layers(weights), x), theirs(x))


def test_each_unit_is_dropped_at_the_rate_and_apart_from_the_others():
    dropout = Dropout(0.25, 64, 0, CPU)
    masks = torch.stack([dropout.mask((8, 8)).flatten() for _ in range(4000)])
    assert masks.unique().tolist() == pytest.approx([0, 1 / 0.75])
    assert masks.mean(dim=0).tolist() == pytest.approx([1] * 64, abs=0.04)
    assert (masks.T.corrcoef() - torch.eye(64)).abs().max() < 0.08


@pytest.mark.parametrize("batch", [(), (2,)])
@pytest.mark.parametrize(("dropout", "directions"), [(0, False), (0.3, False), (0, True)])
def test_the_written_gradient_is_that_of_autograd(batch, dropout, directions):
    torch.manual_seed(0)
    start = torch.randn(5, 9) if directions else None
    network = Network([5, 7, 6, 3], dropout, start)
    weights = torch.randn(*batch, len(network.first_weights(seeded()))) / 2
    x, s, shares = (
        torch.randn(*batch, 20, 9 if directions else 5),
        torch.arange(20) % 3,
        torch.rand(20),
    )
    layers, masks = network.layers(weights), partial(Dropout, dropout, 140, 0, CPU)
    found = network.gradient(layers, x, one_hot(s).float(), shares[:, None], masks())

    leaves, noise = [layer.clone().requires_grad_() for layer in layers], masks()
    z = x @ (start + DRIFT * leaves[-1]).mT if directions else x
    for place in range(3):
        if place:
            z = leaky_relu(z) * noise.mask(z.shape[-2:])
        z = z @ leaves[2 * place].mT + leaves[2 * place + 1].unsqueeze(-2)
    losses = (shares @ cross_entropy(each, s, reduction="none") for each in z.view(-1, 20, 3))
    expected = [part.reshape(*batch, -1) for part in torch.autograd.grad(sum(losses), leaves)]
    torch.testing.assert_close(found, torch.cat(expected, dim=-1), atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(("inputs", "hidden"), [(16, 128), (256, 128), (384, 384), (4096, 768)])
def test_the_papers_probe_is_as_wide_as_theirs(inputs, hidden):
    sample = Sample(np.zeros((2, inputs), np.float32), np.arange(2))
    assert paper_network(sample, ProbeSettings()).widths == [inputs, hidden, hidden, hidden, 2]


def test_a_few_codes_get_the_narrow_probe_however_wide_they_are():
    codes = np.eye(384, dtype=np.float32)[np.arange(400) % 8]
    assert paper_network(Sample(codes, np.arange(400) % 2), ProbeSettings()).widths[1] == 128
