"""The grid of models that a study stands for."""

from collections.abc import Callable, Iterable, Iterator
from itertools import product
from pathlib import Path
from typing import Annotated, Literal, Self, cast

from pydantic import Field

from unleak.settings.base import STORED, AddedLater, Settings
from unleak.settings.encoders import EncoderSettings, Pretrained, TransformerSettings
from unleak.settings.fingerprint import Fingerprinted
from unleak.settings.registry import REGULARIZERS
from unleak.settings.regularizers import BalancedSettings, EraserSettings, RegularizerSettings
from unleak.settings.study import Study
from unleak.settings.tasks import TaskSettings
from unleak.study.specs import (
    DataSpec,
    DownloadSpec,
    EncodedSpec,
    ErasedSpec,
    GuideSpec,
    ModelSpec,
    PretrainedSpec,
    ProbeSpec,
    Spec,
    TokensSpec,
)


class GridEntry(Settings):
    """One model, under the names that the study gives it."""

    task: str
    encoder: str
    regularizer: str
    probe: ProbeSpec
    sweep: dict[str, float] = Field(default={})
    """The model's two settings, if it is a point of a sweep."""
    rung: Annotated[int | None, AddedLater(old=None)] = None


class Grid(Fingerprinted):
    """All that decides a study's tables, beside the code that makes them."""

    version: int = 1
    study: str
    entries: tuple[GridEntry, ...]
    max_accuracy_loss: float
    max_leakage: float | None
    certify: Annotated[bool, AddedLater(old=False)] = False

    @classmethod
    def stored(cls, content: object) -> Self:
        """Read a stored grid, with the folders that it had under the release that wrote it."""
        return cls.model_validate(content, context=STORED)


def artefacts_of(entries: Iterable[GridEntry]) -> dict[Path, Spec]:
    """All that those models and their audits are made from, by folder under the results."""
    return {spec.folder: spec for entry in entries for spec in entry.probe.lineage()}


def expand(study: Study, corrected: Callable[[DataSpec], DataSpec] = lambda data: data) -> Grid:
    return Grid(
        study=study.name,
        entries=tuple(entry for task in study.tasks for entry in _entries(study, task, corrected)),
        max_accuracy_loss=study.max_accuracy_loss,
        max_leakage=study.max_leakage,
        certify=study.certify,
    )


def _entries(
    study: Study, task: TaskSettings, corrected: Callable[[DataSpec], DataSpec]
) -> Iterator[GridEntry]:
    # Once for each task, as supplied data is read to find its checksum.
    downloads = tuple(DownloadSpec(source=source) for source in task.sources)
    data = {
        seed: corrected(DataSpec(task=task.for_seed(seed), downloads=downloads))
        for seed in study.seeds
    }
    probes = study.probes_of(task)
    for encoder, listed in product(study.encoders_of(task), study.regularizers_of(task)):
        for regularizer, point in listed.variants():
            for model in _models(study, data, encoder.changed(listed.encoder), regularizer):
                yield GridEntry(
                    task=task.name,
                    encoder=encoder.name,
                    regularizer=_name(listed.name, point),
                    probe=ProbeSpec(model=model, probes=probes),
                    sweep=point,
                    rung=regularizer.rung,
                )


def _name(name: str, point: dict[str, float]) -> str:
    settings = ", ".join(f"{setting} {value:g}" for setting, value in point.items())
    return f"{name} ({settings})" if point else name


def _models(
    study: Study,
    data: dict[int, DataSpec],
    encoder: EncoderSettings,
    regularizer: RegularizerSettings,
) -> Iterator[ModelSpec]:
    """`data` is by seed."""
    if isinstance(regularizer, BalancedSettings):
        for base in _models(study, data, encoder, REGULARIZERS.parse("none")):
            yield _derived(base, regularizer=regularizer, weight=regularizer.fixed_weight)
        return
    if regularizer.codes:
        for base in _models(study, data, encoder, regularizer.changed({"codes": None})):
            yield _derived(base, regularizer=regularizer)
        return
    if regularizer.is_eraser:
        for base in _models(study, data, encoder, REGULARIZERS.parse("none")):
            yield _erased(base, cast(EraserSettings, regularizer))
        return
    tokens = {seed: _tokens(prepared, encoder) for seed, prepared in data.items()}
    repository = encoder.pretrained
    pretrained = _pretrained(repository, "weights", encoder)
    training = study.training_of(encoder, regularizer)
    if regularizer.is_baseline:
        # With no margin, selection takes the most accurate step.
        training = training.model_copy(update={"accuracy_margin": 0.0})
    fixed = regularizer.fixed_weight
    weights = (regularizer.weights or study.weights) if fixed is None else (fixed,)
    for weight, seed in product(sorted(weights), sorted(study.seeds)):
        encoded = _encoded(tokens[seed], pretrained, encoder)
        guide = GuideSpec(tokens=tokens[seed], encoded=encoded)
        yield ModelSpec(
            tokens=tokens[seed],
            pretrained=pretrained,
            encoded=encoded,
            guide=guide if regularizer.needs_guide else None,
            encoder=encoder,
            regularizer=regularizer,
            weight=weight,
            seed=seed,
            training=training,
        )


def _encoded(
    tokens: TokensSpec, pretrained: PretrainedSpec | None, encoder: EncoderSettings
) -> EncodedSpec | None:
    if pretrained and isinstance(encoder, TransformerSettings) and encoder.frozen:
        return EncodedSpec(tokens=tokens, pretrained=pretrained, pooling=encoder.pooling)
    return None


def _erased(base: ModelSpec, eraser: EraserSettings) -> ErasedSpec:
    head = {"steps": eraser.head_steps, "learning_rate": 3e-3, "warmup_steps": 0, "cooldown": 0.5}
    training = base.training.model_copy(update=head | {"early_steps": (), "snapshots": 0})
    return _derived(base, regularizer=eraser, weight=eraser.fixed_weight, training=training)


def _derived(base: ModelSpec, **changes: object) -> ErasedSpec:
    same = {name: getattr(base, name) for name in ModelSpec.model_fields}
    return ErasedSpec.model_validate(same | changes | {"base": base})


def _tokens(data: DataSpec, encoder: EncoderSettings) -> TokensSpec:
    repository = encoder.tokenization.pretrained
    return TokensSpec(
        data=data,
        tokenizer=encoder.tokenization,
        pretrained=_pretrained(repository, "tokenizer", encoder),
    )


def _pretrained(
    repository: Pretrained | None, part: Literal["tokenizer", "weights"], encoder: EncoderSettings
) -> PretrainedSpec | None:
    if repository is None:
        return None
    return PretrainedSpec(repository=repository, part="whole" if encoder.has_modules else part)
