"""The disk space that a model will take, from its settings and its task's size."""

from collections import Counter
from functools import cache
from pathlib import Path

from unleak.pipeline.resources import embedding_width
from unleak.settings.encoders import GruSettings, ResNetSettings, TransformerSettings
from unleak.settings.regularizers import OrthogonalSettings
from unleak.settings.tasks import SPLITS
from unleak.settings.training import EARLY_ROWS
from unleak.store.data_records import DataRecord
from unleak.store.paths import RECORD
from unleak.study.specs import ErasedSpec, ModelSpec

_FLOAT = 4
_BESIDE_VECTOR = 20
"""Bytes of a row's scores, label, attribute and group."""
_PER_STEP = 200
"""Bytes of history and curves."""
_BERT_PARAMETERS, _BERT_VOCABULARY = 110_000_000, 30_522
_OTHER_PARAMETERS = 1_000_000
_RESNET_FACTOR = 32
"""A stage has four 3 × 3 layers, of which the first has half as many inputs."""


def is_prepared(spec: ModelSpec, results: Path) -> bool:
    return (results / spec.tokens.data.folder / RECORD).exists()


def model_bytes(spec: ModelSpec, results: Path) -> int:
    """Until its task is prepared, each split is taken to be as large as the settings keep."""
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
    codes = 2 if isinstance(spec.regularizer, OrthogonalSettings) else 1
    embeddings = rows * (_FLOAT * codes * embedding_width(spec) + _BESIDE_VECTOR)
    return embeddings + weights_bytes(spec) + _PER_STEP * training.steps


def weights_bytes(spec: ModelSpec) -> int:
    """Of the trained weights. Every fine-tuned model is taken for bert-base-uncased."""
    encoder = spec.encoder
    if isinstance(spec, ErasedSpec):
        return _FLOAT * 4 * embedding_width(spec) ** 2
    if isinstance(encoder, GruSettings):
        vocabulary = _BERT_VOCABULARY if encoder.tokenizer else encoder.vocabulary_size
        hidden = encoder.hidden_width
        inputs = [encoder.token_width, *[2 * hidden] * (encoder.layers - 1)]
        gates = sum(2 * 3 * hidden * (width + hidden) for width in inputs)
        return _FLOAT * (vocabulary * encoder.token_width + gates)
    if isinstance(encoder, ResNetSettings):
        return _FLOAT * _RESNET_FACTOR * sum(width**2 for width in encoder.widths)
    frozen = isinstance(encoder, TransformerSettings) and encoder.frozen
    return _FLOAT * (_BERT_PARAMETERS if encoder.pretrained and not frozen else _OTHER_PARAMETERS)


@cache
def _split_sizes(record: Path) -> Counter[str]:
    sizes = Counter[str]()
    for cell in DataRecord.read(record).cells:
        sizes[cell.split] += cell.rows
    return sizes
