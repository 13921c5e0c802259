"""About how long jobs take. The figures are rough: a running study corrects them by its pace."""

import os
import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import Self

from unleak.pipeline.resources import embedding_width
from unleak.settings.config import Device
from unleak.settings.encoders import GruSettings, ResNetSettings
from unleak.settings.regularizers import AdversarySettings
from unleak.study.specs import EncodedSpec, ErasedSpec, ModelSpec, ProbeSpec, Spec

# Seconds on one core of the machine in docs/performance.md.
_START = 6
_STUDY_JOBS = 55
_PREPARED_ROW = 6e-5
_ENCODED_TOKEN = 2.2e-4
_HEAD_STEP = 0.007
_GRU_TOKEN, _GRU_TOKEN_WEIGHT = 1e-5, 1.1e-10
_PROBED_ROW = 8e-4
_LARGER_MODEL = 8
"""A base-sized transformer against MiniLM."""
_GPU_GAIN = 25
_TOKENS_OF_A_CHARACTER, _MOST_TOKENS = 0.24, 256


@dataclass(frozen=True)
class Machine:
    cores: int
    has_gpu: bool

    @classmethod
    def here(cls, cores: int | None, device: Device) -> Self:
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
        has_gpu = device == "cuda" or (device == "auto" and _finds_gpu())
        return cls(cores or allowed or os.cpu_count() or 1, has_gpu)


def _finds_gpu() -> bool:
    if not shutil.which("nvidia-smi"):
        return False
    import torch  # Takes seconds.

    return torch.cuda.is_available()


@dataclass(frozen=True)
class Size:
    """Of a task. The defaults stand for a built-in one."""

    rows: int = 30_000
    tokens: float = 25

    @classmethod
    def of(cls, rows: int, texts: Iterable[str]) -> Self:
        """`texts` is a sample of those rows."""
        tokens = [min(len(text) * _TOKENS_OF_A_CHARACTER + 2, _MOST_TOKENS) for text in texts]
        return cls(rows, fmean(tokens or [1]))

    def encoding_seconds(self, machine: Machine) -> float:
        gain = _GPU_GAIN if machine.has_gpu else machine.cores
        return self.rows * self.tokens * _ENCODED_TOKEN / gain


def job_seconds(spec: Spec, size: Size, machine: Machine) -> float:
    """Its share of the time on the clock, with other jobs on the other cores."""
    if isinstance(spec, EncodedSpec):
        return _START + size.encoding_seconds(machine) * _model_factor(spec.pretrained.slug)
    if isinstance(spec, ModelSpec):
        seconds = spec.training.steps * _step_seconds(spec, size, machine)
    elif isinstance(spec, ProbeSpec):
        training, task = spec.model.training, spec.model.tokens.data.task
        rows = min(size.rows, 2 * training.selected_rows)
        rows += training.snapshots * min(size.rows, training.snapshot_rows) // 2
        audits = len(task.attribute_names) + (len(task.attribute_names) > 1)
        seconds = max(1, audits) * rows * _PROBED_ROW * (1 + embedding_width(spec.model) / 100)
    else:
        return 1 + size.rows * _PREPARED_ROW
    return (_START + seconds) / machine.cores


def closing_seconds(machine: Machine) -> float:
    """Of the tables, the figures and the report."""
    return _STUDY_JOBS / min(machine.cores, 4)


def _model_factor(name: str) -> int:
    return 1 if "MiniLM" in name else _LARGER_MODEL


def _step_seconds(spec: ModelSpec, size: Size, machine: Machine) -> float:
    encoder, tokens = spec.encoder, spec.training.batch_size * size.tokens
    seconds = 0.0
    if isinstance(spec, ErasedSpec) or spec.encoded:
        return _HEAD_STEP
    if spec.pretrained:
        seconds = 3 * tokens * _ENCODED_TOKEN * _model_factor(spec.pretrained.slug)
    elif isinstance(encoder, GruSettings):
        weights = 6 * encoder.layers * encoder.hidden_width * 2.5 * encoder.hidden_width
        seconds = tokens * (_GRU_TOKEN + weights * _GRU_TOKEN_WEIGHT)
    elif isinstance(encoder, ResNetSettings):
        seconds = spec.training.batch_size * 0.01
    nested = 2.5 if isinstance(spec.regularizer, AdversarySettings) else 1
    return nested * (_HEAD_STEP + seconds / (_GPU_GAIN if machine.has_gpu else 1))


def in_words(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    if minutes < 100:
        return f"{minutes} minute{'s' * (minutes > 1)}"
    return f"{minutes / 60:.0f} hours"
