"""The probe of Colombo et al. 2022, appendix D.1."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from unleak.probes.mlp import ProbeSetup, Recipe, fit_networks
from unleak.probes.network import Network
from unleak.probes.samples import Predictor, Sample
from unleak.settings.probes import DiagnosisSettings, ProbeSettings

_NARROW, _LOOKED_AT = 256, 4000
_STEPS_BETWEEN_CHECKS, _EPOCHS_BETWEEN_CHECKS = 100, 5
"""The least wait between checks. A probe of raw embeddings can stay at chance for hundreds of
steps."""


def paper_network(fitting: Sample, settings: ProbeSettings) -> Network:
    """128 wide on their 256-wide GRU, and 768 on BERT, which is their widest.

    An embedding of few codes spans no more dimensions than it has codes, however wide they are.
    """
    inputs = fitting.vectors.shape[1]
    is_wide = inputs > _NARROW and _has_many_values(fitting)
    width = settings.width or (min(inputs, 768) if is_wide else 128)
    hidden = width if isinstance(width, tuple) else (width,) * settings.layers
    return Network([inputs, *hidden, fitting.values], settings.dropout)


def _has_many_values(fitting: Sample) -> bool:
    distinct = len(set(map(bytes, np.ascontiguousarray(fitting.vectors[:_LOOKED_AT]))))
    return distinct > min(_NARROW, len(fitting) // 10)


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


def fit_brief(
    fitting: Sample, validation: Sample, setup: ProbeSetup, budget: DiagnosisSettings
) -> Predictor:
    """Fit the same network for a few epochs, with a large ε. It gives up on small embeddings."""
    steps = budget.epochs * math.ceil(len(fitting) / setup.settings.batch_size)
    settings = setup.settings.model_copy(update={"max_steps": steps})
    recipe = replace(paper_recipe(fitting, settings), epsilon=budget.epsilon)
    network, brief = paper_network(fitting, settings), replace(setup, settings=settings)
    return fit_networks(network, [fitting], [validation], brief, recipe)[0]


def fit_paper_mlps(
    fitting: Sequence[Sample], validation: Sequence[Sample], setup: ProbeSetup
) -> list[Predictor]:
    """A probe for each snapshot of the same rows."""
    first, settings = fitting[0], setup.settings
    network, recipe = paper_network(first, settings), paper_recipe(first, settings)
    return fit_networks(network, fitting, validation, setup, recipe)
