import numpy as np
import torch

from unleak.auditing.probes.mlp import ProbeSetup, fit_network
from unleak.auditing.probes.paper import fit_paper_mlps, paper_network, paper_recipe
from unleak.auditing.probes.samples import Sample
from unleak.settings.probes import ProbeSettings


def test_batched_probes_end_as_plain_ones_do_alone():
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
    setup = ProbeSetup(ProbeSettings(width=(16, 9), patience=2, max_steps=250), torch.device("cpu"))
    recipe = paper_recipe(fitting[0], setup.settings)

    batched = fit_paper_mlps(fitting, validation, setup)
    for together, rows, held in zip(batched, fitting, validation, strict=True):
        alone = fit_network(paper_network(rows, setup.settings), rows, held, setup, recipe)
        np.testing.assert_allclose(together(held.vectors), alone(held.vectors), atol=1e-4)
