"""Specs: all that decides the content of an artefact in the store.

Raise a spec's `version` when a change in the code changes what its stage produces. A stored spec
keeps the version that it was written with, and so its folder.
"""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import SerializeAsAny

from unleak.settings.base import AddedLater
from unleak.settings.encoders import FeatureSettings, Pooling, Pretrained, TokenizerSettings
from unleak.settings.fingerprint import Fingerprinted
from unleak.settings.probes import ProbeSettings
from unleak.settings.registry import Encoder, Regularizer, Task
from unleak.settings.tasks import Source
from unleak.settings.training import TrainingSettings
from unleak.settings.user_code import USER_ERASER, USER_KIND
from unleak.store.paths import STORE, format_weight


class Spec(Fingerprinted):
    rule: ClassVar[str]
    stage_folder: ClassVar[Path]
    """The folder that holds all artefacts of this stage."""

    version: int

    @property
    def is_current(self) -> bool:
        """Whether today's code is that of its version, and so may make it."""
        return bool(self.version == type(self).model_fields["version"].default)

    @property
    @abstractmethod
    def slug(self) -> str:
        """Made of hashed values only, so that renaming an entry of a study moves nothing."""

    @property
    def inputs(self) -> tuple["Spec", ...]:
        return ()

    @property
    def id(self) -> str:
        return f"{self.slug}_{self.fingerprint}"

    @property
    def folder(self) -> Path:
        """The artefact's folder, relative to the results folder."""
        return self.stage_folder / self.id

    def lineage(self) -> Iterator["Spec"]:
        yield self
        for spec in self.inputs:
            yield from spec.lineage()


class DownloadSpec(Spec):
    rule = "download"
    stage_folder = STORE / "downloads"

    version: int = 1
    source: Source

    @property
    def slug(self) -> str:
        return f"{self.source.dataset}_{self.source.file}"


class PretrainedSpec(Spec):
    rule = "fetch_model"
    stage_folder = STORE / "pretrained"

    version: int = 1
    repository: Pretrained
    part: Literal["tokenizer", "weights", "whole"]
    """What is fetched. `whole` has both, and the modules of a sentence-transformers model."""

    @property
    def slug(self) -> str:
        return f"{self.repository.name}_{self.part}"


class DataSpec(Spec):
    rule = "prepare"
    stage_folder = STORE / "data"

    version: int = 1
    task: Task
    downloads: tuple[DownloadSpec, ...]
    reading: Annotated[int, AddedLater(old=1)] = 1
    """Higher only for a table that earlier rules misread into this store."""

    @property
    def slug(self) -> str:
        return self.task.slug

    @property
    def inputs(self) -> tuple[Spec, ...]:
        return self.downloads


class TokensSpec(Spec):
    rule = "tokenize"
    stage_folder = STORE / "tokens"

    version: int = 1
    data: DataSpec
    tokenizer: TokenizerSettings | FeatureSettings
    pretrained: PretrainedSpec | None

    @property
    def slug(self) -> str:
        if isinstance(self.tokenizer, FeatureSettings):
            return f"{self.data.slug}_features"
        tokenizer = self.pretrained.slug if self.pretrained else "wordpiece"
        return f"{self.data.slug}_{tokenizer}"

    @property
    def inputs(self) -> tuple[Spec, ...]:
        return (self.data, self.pretrained) if self.pretrained else (self.data,)


class EncodedSpec(Spec):
    """What a frozen encoder makes of each text, for all models that stand on it."""

    rule = "encode"
    stage_folder = STORE / "encoded"

    version: int = 1
    tokens: TokensSpec
    pretrained: PretrainedSpec
    pooling: Pooling

    @property
    def slug(self) -> str:
        return f"{self.tokens.data.slug}_{self.pretrained.repository.name}"

    @property
    def inputs(self) -> tuple[Spec, ...]:
        return self.tokens, self.pretrained


class GuideSpec(Spec):
    """An estimate of each training row's attribute, for all `guided` models on those inputs."""

    rule = "guide"
    stage_folder = STORE / "guides"

    version: int = 1
    tokens: TokensSpec
    encoded: EncodedSpec | None

    @property
    def slug(self) -> str:
        return (self.encoded or self.tokens).slug

    @property
    def inputs(self) -> tuple[Spec, ...]:
        return (self.tokens, self.encoded) if self.encoded else (self.tokens,)


class ModelSpec(Spec):
    rule = "train"
    stage_folder = STORE / "models"

    version: int = 1
    tokens: TokensSpec
    pretrained: PretrainedSpec | None
    encoded: Annotated[EncodedSpec | None, AddedLater(old=None)] = None
    guide: Annotated[GuideSpec | None, AddedLater(old=None)] = None
    encoder: Encoder
    regularizer: Regularizer
    weight: float
    seed: int
    training: TrainingSettings

    @property
    def slug(self) -> str:
        method = self.regularizer.slug
        if self.regularizer.fixed_weight is None:
            method += f"-{format_weight(self.weight)}"
        if self.regularizer.codes:
            method += f"-codes{self.regularizer.codes}"
        return f"{self.tokens.data.slug}_{self.encoder.slug}_{method}_seed{self.seed}"

    @property
    def runs_user_code(self) -> bool:
        """Whether embedding a new row takes a user's own class."""
        return self.encoder.kind == USER_KIND or self.regularizer.kind == USER_ERASER

    @property
    def embeds_its_input(self) -> bool:
        """Whether its embedding is its features or frozen vectors, with no trained layer."""
        is_fixed = bool(self.encoded) or self.encoder.kind == "mlp"
        return is_fixed and not (self.encoder.own_width or self.encoder.width)

    @property
    def inputs(self) -> tuple[Spec, ...]:
        needed = self.tokens, self.pretrained, self.encoded, self.guide
        return tuple(spec for spec in needed if spec)


class ErasedSpec(ModelSpec):
    """`base` with its embedding rounded to codes, or else with an eraser on it and a new head.

    With an eraser, `training` is that of the head.
    """

    rule = "erase"

    base: SerializeAsAny["ErasedSpec | ModelSpec"]

    @property
    def inputs(self) -> tuple[Spec, ...]:
        return tuple(spec for spec in (self.base, self.tokens, self.encoded) if spec)


class ProbeSpec(Spec):
    """A model's audit. It lies inside the model's folder, so that no score outlives that."""

    rule = "probe"
    stage_folder = ModelSpec.stage_folder

    version: int = 7
    model: SerializeAsAny[ErasedSpec | ModelSpec]
    probes: ProbeSettings

    @property
    def slug(self) -> str:
        return f"{self.model.id}/probes"

    @property
    def inputs(self) -> tuple[Spec, ...]:
        return (self.model,)


class AuditSpec(Spec):
    """The audit of one of the embeddings that `unleak compare` is given."""

    rule = "audit"
    stage_folder = STORE / "audits"

    version: int = ProbeSpec.model_fields["version"].default
    content: str
    """A checksum of the vectors and of their rows, with the split."""
    width: int
    has_many_copies: bool
    probes: ProbeSettings

    @property
    def slug(self) -> str:
        return self.rule


STAGES: dict[str, type[Spec]] = {
    spec.rule: spec
    for spec in (
        DownloadSpec,
        PretrainedSpec,
        DataSpec,
        TokensSpec,
        EncodedSpec,
        GuideSpec,
        ModelSpec,
        ErasedSpec,
        ProbeSpec,
    )
}
