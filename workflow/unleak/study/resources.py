"""What a job asks a cluster for. A guess that proves too low costs a retry, not the work done."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from unleak.study.config import Config
from unleak.study.settings.encoders import (
    GruSettings,
    MlpSettings,
    ResNetSettings,
    TransformerSettings,
)
from unleak.study.settings.regularizers import AdversarySettings, OrthogonalSettings
from unleak.study.specs import EncodedSpec, ErasedSpec, ModelSpec, ProbeSpec, Spec

# Seconds of one step on a GPU (docs/results.md): of the paper's BiGRU, and of bert-base-uncased.
_SMALL_STEP, _PRETRAINED_STEP = 0.03, 0.06
_NESTED_FACTOR = 2.5
_CPU_FACTOR = 25
_MARGIN = 2
_MINUTES_BESIDE_STEPS = 20
_BERT_WIDTH = 768
_NARROW = 256
"""Up to this width, probes are too small for a GPU to be worth its queue."""


@dataclass(frozen=True)
class Needs:
    """Of a first attempt."""

    minutes: float = 60
    memory_gb: float = 8
    gpu: bool = False


def embedding_width(model: ModelSpec) -> int:
    """Exact where the settings decide it, else a guess: planning opens no model."""
    encoder = model.encoder
    if isinstance(model.regularizer, OrthogonalSettings):
        return model.regularizer.width
    if encoder.width:
        return encoder.width
    if isinstance(encoder, MlpSettings):
        return encoder.layers[-1] if encoder.layers else _BERT_WIDTH
    if isinstance(encoder, ResNetSettings):
        return encoder.widths[-1]
    if isinstance(encoder, GruSettings):
        return 2 * encoder.hidden_width
    if isinstance(encoder, TransformerSettings) and encoder.top_layers:
        return encoder.top_layers[-1]
    return _BERT_WIDTH if encoder.pretrained else _NARROW


def needs(spec: Spec | None, gpus: bool) -> Needs:
    """`spec` is None for the jobs that make a study's tables, figures and report."""
    if isinstance(spec, EncodedSpec):
        return Needs(60 if gpus else 240, memory_gb=16, gpu=gpus)
    if isinstance(spec, ErasedSpec):
        return Needs(memory_gb=16)
    if isinstance(spec, ModelSpec):
        seconds = _PRETRAINED_STEP if spec.pretrained and not spec.encoded else _SMALL_STEP
        seconds *= _NESTED_FACTOR if isinstance(spec.regularizer, AdversarySettings) else 1
        seconds *= 1 if gpus else _CPU_FACTOR
        minutes = _MINUTES_BESIDE_STEPS + _MARGIN * seconds * spec.training.steps / 60
        return Needs(minutes, memory_gb=16 if spec.pretrained else 8, gpu=gpus)
    if isinstance(spec, ProbeSpec):
        wide = embedding_width(spec.model) > _NARROW
        return Needs(120, memory_gb=24 if wide else 12, gpu=gpus and wide)
    return Needs()


def resources(config: Config, spec_of: Callable[[Any], Spec | None]) -> dict[str, Any]:
    """A rule's `resources`, from the spec behind its wildcards. Each retry asks for double."""
    slurm = config.slurm

    def first(wildcards: Any) -> Needs:
        return needs(spec_of(wildcards), gpus=config.device != "cpu")

    def runtime(wildcards: Any, attempt: int) -> int:
        return _grown(first(wildcards).minutes, attempt, 60 * slurm.max_hours)

    def mem_mb(wildcards: Any, attempt: int) -> int:
        return _grown(1000 * first(wildcards).memory_gb, attempt, 1000 * slurm.max_memory_gb)

    def by_gpu(with_gpu: object, without: object = None) -> object:
        if with_gpu == without:
            return with_gpu
        return lambda wildcards: with_gpu if first(wildcards).gpu else without

    asked = {
        "runtime": runtime,
        "mem_mb": mem_mb,
        "gpu": by_gpu(1),
        "gpu_model": by_gpu(slurm.gpu_model),
        "slurm_partition": by_gpu(slurm.gpu_partition or slurm.partition, slurm.partition),
        "slurm_account": slurm.account,
    }
    return {name: value for name, value in asked.items() if value is not None}


def _grown(first: float, attempt: int, limit: float) -> int:
    # Never 0, which Slurm reads as no limit.
    return max(1, min(math.ceil(first * (1 << (attempt - 1))), math.floor(limit)))
