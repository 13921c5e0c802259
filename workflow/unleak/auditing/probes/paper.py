"""The probe of Colombo et al. 2022, appendix D.1, for several snapshots as one batched model.

Under one seed, the snapshots' probes start alike and draw the same batches and dropout. So they
share those draws here, and each ends as it would alone, but for rounding.
"""

import math
from collections.abc import Sequence
from copy import deepcopy

import torch
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, dropout, leaky_relu_

from unleak.auditing.probes.mlp import (
    ProbeSetup,
    Recipe,
    Stopping,
    as_tensors,
    predictor,
    stretches,
)
from unleak.auditing.probes.samples import Predictor, Sample
from unleak.networks import AdamW, mlp
from unleak.settings.probes import ProbeSettings

_STEPS_BETWEEN_CHECKS, _EPOCHS_BETWEEN_CHECKS = 100, 5
"""On raw embeddings, a probe can stay at chance for hundreds of steps before it finds a leak."""


def paper_network(fitting: Sample, settings: ProbeSettings) -> nn.Sequential:
    """128 wide on the 256-wide GRU, and 768 on BERT."""
    inputs = fitting.vectors.shape[1]
    width = settings.width or (inputs if inputs > 256 else 128)
    hidden = width if isinstance(width, tuple) else (width,) * settings.layers
    torch.manual_seed(settings.seed)
    return mlp([inputs, *hidden, fitting.values], settings.dropout)


def paper_recipe(fitting: Sample, settings: ProbeSettings) -> Recipe:
    epoch = math.ceil(len(fitting) / settings.batch_size)
    return Recipe(
        settings.batch_size,
        settings.learning_rate,
        weight_decay=0,
        balanced=False,
        memory=1,
        least_gain=0,
        checks=1,
        least_stretch=min(_STEPS_BETWEEN_CHECKS, _EPOCHS_BETWEEN_CHECKS * epoch),
    )


def fit_paper_mlp(fitting: Sample, validation: Sample, setup: ProbeSetup) -> Predictor:
    return fit_paper_mlps([fitting], [validation], setup)[0]


def fit_paper_mlps(
    fitting: Sequence[Sample], validation: Sequence[Sample], setup: ProbeSetup
) -> list[Predictor]:
    """A probe for each snapshot of the same rows."""
    settings, device = setup.settings, setup.device
    recipe, start = paper_recipe(fitting[0], settings), paper_network(fitting[0], settings)
    networks = [deepcopy(start).to(device) for _ in fitting]
    vectors = [torch.from_numpy(sample.vectors).to(device) for sample in fitting]
    s = torch.tensor(fitting[0].attribute, device=device)
    held = [as_tensors(sample, recipe.balanced, device) for sample in validation]
    stoppings = [Stopping(recipe, settings, rows) for rows in held]
    # Each weight is (probes, inputs, outputs), and each bias (probes, 1, outputs).
    layers = (p.detach().to(device).t().reshape(-1, len(p)) for p in start.parameters())
    optimizer = AdamW(layer.repeat(len(fitting), 1, 1).requires_grad_() for layer in layers)
    learning = list(range(len(fitting)))
    for stretch in stretches(len(s), recipe, setup):
        for _, rows in stretch:
            x = torch.stack([vectors[i].index_select(0, rows) for i in learning])
            logits = _forward(optimizer.parameters, x, settings.dropout)
            truth = s[rows].expand(len(learning), -1)
            (len(learning) * cross_entropy(logits.mT, truth)).backward()
            optimizer.step(recipe.learning_rate)
        with torch.no_grad():
            for place, i in enumerate(learning):
                own = [parameter[place : place + 1] for parameter in optimizer.parameters]
                logits = torch.cat([_forward(own, x[None], 0)[0] for x in held[i][0].split(1024)])
                if stoppings[i].is_best(logits):
                    for kept, layer in zip(networks[i].parameters(), own, strict=True):
                        kept.copy_(layer[0].t().reshape(kept.shape))
        optimizer.keep(torch.tensor([not stoppings[i].done for i in learning], device=device))
        if not (learning := [i for i in learning if not stoppings[i].done]):
            break
    for stopping in stoppings:
        stopping.require_finite()
    return [predictor(network, device) for network in networks]


def _forward(parameters: Sequence[Tensor], x: Tensor, rate: float) -> Tensor:
    for layer, (weight, bias) in enumerate(zip(parameters[::2], parameters[1::2], strict=True)):
        if layer:
            x = leaky_relu_(x)
            x = x * dropout(x.new_ones(x.shape[1:]), rate) if rate else x
        x = torch.baddbmm(bias, x, weight)
    return x
