"""The `erase` job: an eraser and a new head, from the stored embeddings of a `none` model."""

import pandas as pd
import torch
from torch import nn

from unleak.encoders.projected import Erased
from unleak.regularizers.base import NoPenalty
from unleak.settings.registry import REGULARIZERS
from unleak.store.embeddings import Embeddings
from unleak.store.model_records import ModelRecord
from unleak.store.parquet import read_frame, write_frame
from unleak.store.paths import EMBEDDINGS, EVALUATIONS, HISTORY, RECORD, WEIGHTS
from unleak.study.jobs import JobContext
from unleak.study.specs import ErasedSpec
from unleak.training.classifier import Classifier
from unleak.training.corpus import Corpus
from unleak.training.evaluation import Evaluator
from unleak.training.inputs import Features
from unleak.training.loop import Loop
from unleak.training.objectives import Objective, Weight
from unleak.training.sampler import Batches
from unleak.training.snapshots import Recorder
from unleak.training.state import read_tensors


def erase(spec: ErasedSpec, context: JobContext) -> ModelRecord:
    """The record keeps the size and speed of `none`, whose training is nearly all of the cost."""
    source, folder = context.folder(spec.base), context.folder(spec)
    base = ModelRecord.read(source / RECORD)
    if base.outcome.status == "diverged":
        for name in (HISTORY, EVALUATIONS):
            write_frame(folder / name, read_frame(source / name))
        return base
    stored = Embeddings.read(source / EMBEDDINGS)
    corpus = Corpus(base.tokens, stored.rows, Features(stored.vectors, torch.device("cpu")))
    torch.manual_seed(spec.seed)
    settings, labels = spec.encoder, len(base.tokens.data.labels)
    model = Classifier(_fit(spec, corpus), settings.head_layers, settings.dropout, labels)
    weights = read_tensors(source / WEIGHTS)
    model.load_state_dict({k: v for k, v in weights.items() if k.startswith("head.")}, strict=False)

    objective = Objective(model, NoPenalty(), Weight(0))
    evaluator = Evaluator(model, objective.penalty, corpus, spec.training)
    recorder = Recorder(evaluator, spec.training, folder)
    loop = Loop(objective, Batches(corpus, "train", spec.training, [spec.seed]), spec.training)
    diverged_at = loop.run(recorder.after_step, recorder.out_of_patience)
    write_frame(folder / HISTORY, pd.DataFrame(loop.history))
    return base.model_copy(update={"outcome": recorder.finish(diverged_at)})


def _fit(spec: ErasedSpec, corpus: Corpus) -> Erased:
    """On `train` alone. Erased to fit `aux` too, the embeddings would mislead every probe."""
    batch = corpus.batch(corpus.known(corpus.split("train")))
    assert isinstance(batch.inputs, torch.Tensor)
    z = batch.inputs.double()
    erased = Erased(nn.Identity(), z.shape[1])
    erased.mean = z.mean(dim=0)
    fit = REGULARIZERS.load(spec.regularizer.kind)
    erased.eraser = fit(z - erased.mean, batch.attribute, spec.regularizer).contiguous()
    return erased
