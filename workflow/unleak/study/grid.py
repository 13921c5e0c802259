"""From a study to its grid of models."""

from collections.abc import Iterator
from itertools import product
from typing import Literal

from unleak.study.fingerprint import Fingerprinted
from unleak.study.schema import Study
from unleak.study.settings.base import Settings
from unleak.study.settings.encoders import EncoderSettings
from unleak.study.settings.tasks import TaskSettings
from unleak.study.specs import (
    DataSpec,
    DownloadSpec,
    ModelSpec,
    PretrainedSpec,
    ProbeSpec,
    TokensSpec,
)


class GridEntry(Settings):
    """One model, under the names that the study gives it."""

    task: str
    encoder: str
    regularizer: str
    probe: ProbeSpec


class Grid(Fingerprinted):
    """All that decides a study's tables. Raise `version` when their code changes them."""

    version: Literal[1] = 1
    study: str
    entries: tuple[GridEntry, ...]
    max_accuracy_loss: float
    max_leakage: float | None


def expand(study: Study) -> Grid:
    # Once for each task, as supplied data is read to find its checksum.
    prepared = [_data(task) for task in study.tasks]
    entries = [
        GridEntry(
            task=data.task.name,
            encoder=encoder.name,
            regularizer=model.regularizer.name,
            probe=ProbeSpec(model=model, probes=study.probes),
        )
        for data, encoder in product(prepared, study.encoders)
        for model in _models(study, data, encoder)
    ]
    return Grid(
        study=study.name,
        entries=tuple(entries),
        max_accuracy_loss=study.max_accuracy_loss,
        max_leakage=study.max_leakage,
    )


def _models(study: Study, data: DataSpec, encoder: EncoderSettings) -> Iterator[ModelSpec]:
    tokens = _tokens(data, encoder)
    repository = encoder.pretrained
    pretrained = PretrainedSpec(repository=repository, part="weights") if repository else None
    training = study.training_of(encoder)
    # With no margin, selection takes the most accurate step.
    baseline_training = training.model_copy(update={"accuracy_margin": 0.0})
    for regularizer in study.regularizers:
        weights = (regularizer.weights or study.weights) if regularizer.has_weight else (0.0,)
        for weight, seed in product(sorted(weights), sorted(study.seeds)):
            yield ModelSpec(
                tokens=tokens,
                pretrained=pretrained,
                encoder=encoder,
                regularizer=regularizer,
                weight=weight,
                seed=seed,
                training=baseline_training if regularizer.kind == "none" else training,
            )


def _data(task: TaskSettings) -> DataSpec:
    downloads = tuple(DownloadSpec(source=source) for source in task.sources)
    return DataSpec(task=task, downloads=downloads)


def _tokens(data: DataSpec, encoder: EncoderSettings) -> TokensSpec:
    repository = encoder.tokenization.pretrained
    return TokensSpec(
        data=data,
        tokenizer=encoder.tokenization,
        pretrained=PretrainedSpec(repository=repository, part="tokenizer") if repository else None,
    )
