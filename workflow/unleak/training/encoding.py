"""The `encode` job: a frozen encoder reads each text once, for all models that stand on it."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import torch

from unleak.compute.devices import choose_device, true_float32
from unleak.compute.products import multiply_faster
from unleak.compute.tensors import write_tensors
from unleak.encoders.base import EncoderInputs
from unleak.encoders.inputs import in_batches
from unleak.encoders.transformer import Transformer
from unleak.settings.encoders import TokenizerSettings, TransformerSettings
from unleak.store.data_records import EncodedRecord
from unleak.store.model_records import Progress
from unleak.store.paths import PRETRAINED_FILES, PROGRESS
from unleak.study.jobs import JobContext
from unleak.study.specs import EncodedSpec
from unleak.training.corpus import Corpus

_PART_ROWS = 2048


@true_float32()
def encode(spec: EncodedSpec, context: JobContext) -> EncodedRecord:
    device = choose_device(context.device, context.gpu_claims, context.jobs_per_gpu)
    corpus = Corpus.read(context.folder(spec.tokens), device)
    assert isinstance(spec.tokens.tokenizer, TokenizerSettings)
    settings = TransformerSettings(
        kind="transformer",
        model=spec.pretrained.repository.model,
        pooling=spec.pooling,
        max_length=spec.tokens.tokenizer.max_length,
    )
    inputs = EncoderInputs(
        corpus.record.vocabulary_size, context.folder(spec.pretrained) / PRETRAINED_FILES
    )
    encoder = Transformer(settings, inputs).to(device).eval()
    multiply_faster(encoder)

    def forward(tokens: object) -> list[torch.Tensor]:
        torch.set_num_threads(1)
        return [encoder(tokens)]

    folder, count = context.folder(spec), len(corpus.rows)
    parts = {start: f"part-{start}.safetensors" for start in range(0, count, _PART_ROWS)}
    # One batch to a thread, so that the number of cores changes no sum.
    with ThreadPoolExecutor(torch.get_num_threads() if device.type == "cpu" else 1) as pool:
        for start, name in parts.items():
            Progress(step=start, steps=count).write(folder / PROGRESS)
            if not (folder / name).exists():
                rows = np.arange(start, min(count, start + _PART_ROWS))
                [vectors] = in_batches(forward, encoder, corpus.inputs, rows, pool.map)
                write_tensors(folder / name, {"vectors": torch.from_numpy(vectors)})
    return EncodedRecord(parts=tuple(parts.values()), width=encoder.width, keeps_window=True)
