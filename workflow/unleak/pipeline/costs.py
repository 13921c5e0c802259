"""What a job costs in time, in memory and on disk, from its settings and its task's size.

Progress bars, previews and a cluster's limits all rest on these rough estimates.
"""

import os
import shutil
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import fmean
from typing import Self

from unleak.settings.config import Device
from unleak.settings.encoders import GruSettings, ResNetSettings
from unleak.settings.tasks import SPLITS
from unleak.settings.training import EARLY_ROWS
from unleak.store.data_records import DataRecord
from unleak.store.paths import RECORD
from unleak.study.specs import (
    AuditSpec,
    EncodedSpec,
    ErasedSpec,
    GuideSpec,
    ModelSpec,
    ProbeSpec,
    Spec,
)

# Seconds on one core of the machine in docs/results/performance.md.
_START = 2
_STUDY_JOBS = 40
_PREPARED_ROW = 6e-5
_ENCODED_TOKEN = 2.2e-4
_HEAD_STEP = 0.007
_GRU_TOKEN, _GRU_TOKEN_WEIGHT = 6e-6, 1.1e-10
_IMAGE = 0.01
_PROBED_ROW = 4e-4
_LARGER_MODEL = 8
"""A base-sized transformer against MiniLM."""
# Seconds on that page's GPU: of a step of the BiGRU of Colombo et al., and of bert-base-uncased.
_GPU_STEP, _GPU_FINE_TUNING_STEP = 0.03, 0.06
_GPU_ENCODING_GAIN = 25
_TOKENS_OF_A_CHARACTER, _MOST_TOKENS = 0.24, 256

# Of a cluster's limits.
_MARGIN = 2
_SHARING_FACTOR = 2
"""A guess at how much models that share a GPU slow each other."""
_MINUTES_BESIDE_STEPS = 20
_NARROW = 256
"""Up to this width, probes are too small for a GPU to be worth its queue."""

# Bytes.
_FLOAT = 4
_BESIDE_VECTOR = 20
"""A row's scores, label, attribute and group."""
_PER_STEP = 200
"""History and curves."""
CHECKPOINT_COPIES = 4
"""The weights, AdamW's two averages, and at least one candidate for selection."""

# Planning opens no model, so a pretrained one is taken for bert-base-uncased.
_BERT_WIDTH, _BERT_PARAMETERS, _BERT_VOCABULARY = 768, 110_000_000, 30_522
_OTHER_PARAMETERS = 1_000_000
_RESNET_FACTOR = 32
"""A stage has four 3 × 3 layers, of which the first has half as many inputs."""


@dataclass(frozen=True)
class Machine:
    cores: int
    has_gpu: bool

    @classmethod
    def here(cls, cores: int | None, device: Device) -> Self:
        allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else None
        has_gpu = device == "cuda" or (may_have_gpu(device) and _finds_gpu())
        return cls(cores or allowed or os.cpu_count() or 1, has_gpu)


def may_have_gpu(device: Device) -> bool:
    return device == "cuda" or (device == "auto" and shutil.which("nvidia-smi") is not None)


def _finds_gpu() -> bool:
    import torch  # Takes seconds.

    return torch.cuda.is_available()


@dataclass(frozen=True)
class Size:
    """The size of a task. The defaults stand for a built-in one."""

    rows: int = 30_000
    tokens: float = 25

    @classmethod
    def of(cls, rows: int, texts: Iterable[str]) -> Self:
        """Estimate a task's size from its number of rows and a sample of their texts."""
        tokens = [min(len(text) * _TOKENS_OF_A_CHARACTER + 2, _MOST_TOKENS) for text in texts]
        return cls(rows, fmean(tokens or [1]))

    def encoding_seconds(self, machine: Machine) -> float:
        gain = _GPU_ENCODING_GAIN if machine.has_gpu else machine.cores
        return self.rows * self.tokens * _ENCODED_TOKEN / gain


def embedding_width(model: ModelSpec) -> int:
    encoder = model.encoder
    return model.regularizer.own_width or encoder.width or encoder.own_width or _BERT_WIDTH


def is_small(model: ModelSpec) -> bool:
    """Whether it leaves most of a GPU idle."""
    return not (_is_fine_tuned(model) or isinstance(model.encoder, ResNetSettings))


def _is_fine_tuned(model: ModelSpec) -> bool:
    return bool(model.pretrained and not (model.encoded or isinstance(model, ErasedSpec)))


def training_seconds(model: ModelSpec, on_gpu: bool = True, size: Size | None = None) -> float:
    """The time of a model's steps, on a GPU or else on one core."""
    if model.regularizer.codes:
        return 0
    if on_gpu and not isinstance(model, ErasedSpec):
        step = _GPU_FINE_TUNING_STEP if _is_fine_tuned(model) else _GPU_STEP
    else:
        rows = model.training.batch_size + (model.regularizer.own_rows or 0)
        step = _HEAD_STEP + rows * _row_seconds(model, size or Size())
    return step * model.regularizer.step_cost * model.training.steps


def _row_seconds(model: ModelSpec, size: Size) -> float:
    """The time of one row's way through the encoder and back."""
    if model.encoded or isinstance(model, ErasedSpec):
        return 0
    if model.pretrained:
        return 3 * size.tokens * _ENCODED_TOKEN * _model_factor(model.pretrained.slug)
    match model.encoder:
        case GruSettings(layers=layers, hidden_width=hidden):
            return size.tokens * (_GRU_TOKEN + 15 * layers * hidden**2 * _GRU_TOKEN_WEIGHT)
        case ResNetSettings():
            return _IMAGE
    return 0


def _model_factor(name: str) -> int:
    return 1 if "MiniLM" in name else _LARGER_MODEL


def job_seconds(spec: Spec, size: Size, machine: Machine) -> float:
    """A job's share of the time on the clock, with other jobs on the other cores."""
    if isinstance(spec, EncodedSpec):
        return _START + size.encoding_seconds(machine) * _model_factor(spec.pretrained.slug)
    if isinstance(spec, ModelSpec):
        seconds = training_seconds(spec, machine.has_gpu, size)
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
    """The time of the tables, the figures and the report."""
    return _STUDY_JOBS / min(machine.cores, 4)


def in_words(seconds: float) -> str:
    minutes = max(1, round(seconds / 60))
    if minutes < 100:
        return f"{minutes} minute{'s' if minutes > 1 else ''}"
    return f"{minutes / 60:.0f} hours"


Work = Spec | tuple[Spec, ...] | None
"""What a job makes: an artefact, several side by side, none any more, or a study's outputs."""


@dataclass(frozen=True)
class Needs:
    """The memory and time of a first attempt."""

    minutes: float = 60
    memory_gb: float = 8
    gpu: bool = False


def needs(work: Work, gpus: bool) -> Needs:
    if work == ():
        return Needs(minutes=10, memory_gb=2)
    if isinstance(work, tuple):
        each = [needs(spec, gpus) for spec in work]
        minutes = _SHARING_FACTOR * max(one.minutes for one in each)
        return Needs(minutes, sum(one.memory_gb for one in each), gpus)
    if isinstance(work, EncodedSpec):
        return Needs(60 if gpus else 240, memory_gb=16, gpu=gpus)
    if isinstance(work, ErasedSpec | GuideSpec):
        return Needs(memory_gb=16)
    if isinstance(work, ModelSpec):
        minutes = _MINUTES_BESIDE_STEPS + _MARGIN * training_seconds(work, gpus) / 60
        return Needs(minutes, memory_gb=16 if work.pretrained else 8, gpu=gpus)
    if isinstance(work, ProbeSpec | AuditSpec):
        width = work.width if isinstance(work, AuditSpec) else embedding_width(work.model)
        wide = width > _NARROW
        return Needs(120, memory_gb=24 if wide else 12, gpu=gpus and wide)
    return Needs()


def is_prepared(spec: ModelSpec, results: Path) -> bool:
    return (results / spec.tokens.data.folder / RECORD).exists()


def model_bytes(spec: ModelSpec, results: Path) -> int:
    """The disk use of a model.

    Until its task is prepared, each split is as large as the settings keep.
    """
    training = spec.training
    if is_prepared(spec, results):
        sizes = _split_sizes(results / spec.tokens.data.folder / RECORD)
    elif most := spec.tokens.data.task.max_rows:
        shares = spec.tokens.data.task.splits.shares
        sizes = Counter({split: round(most * share) for split, share in shares.items()})
    else:
        sizes = Counter(dict.fromkeys(SPLITS, training.selected_rows))
    even = sum(min(size, training.snapshot_rows) for size in sizes.values())
    selected = sum(min(sizes[split], training.selected_rows) for split in SPLITS if split != "test")
    early = sum(step <= training.steps for step in training.early_steps)
    rows = training.snapshots * even + selected + sizes["test"]
    rows += early * min(sizes["validation"], EARLY_ROWS)
    row = _FLOAT * spec.regularizer.vectors_per_row * embedding_width(spec) + _BESIDE_VECTOR
    return rows * row + weights_bytes(spec) + _PER_STEP * training.steps


def weights_bytes(spec: ModelSpec) -> int:
    """The size of the trained weights."""
    if isinstance(spec, ErasedSpec):
        return _FLOAT * 4 * embedding_width(spec) ** 2
    match spec.encoder:
        case GruSettings(hidden_width=hidden) as gru:
            vocabulary = _BERT_VOCABULARY if gru.tokenizer else gru.vocabulary_size
            inputs = [gru.token_width, *[2 * hidden] * (gru.layers - 1)]
            gates = sum(2 * 3 * hidden * (width + hidden) for width in inputs)
            return _FLOAT * (vocabulary * gru.token_width + gates)
        case ResNetSettings(widths=widths):
            return _FLOAT * _RESNET_FACTOR * sum(width**2 for width in widths)
    return _FLOAT * (_BERT_PARAMETERS if _is_fine_tuned(spec) else _OTHER_PARAMETERS)


@cache
def _split_sizes(record: Path) -> Counter[str]:
    sizes = Counter[str]()
    for cell in DataRecord.read(record).cells:
        sizes[cell.split] += cell.rows
    return sizes
