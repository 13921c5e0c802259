"""The rule `erase`, which fits codes or an eraser on the stored embeddings of a study's model."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import nn

from unleak.compute.tensors import read_tensors, write_tensors
from unleak.data.rare import people_of
from unleak.encoders.classifier import Classifier
from unleak.encoders.inputs import Features
from unleak.encoders.projected import Erased
from unleak.erasers.balanced import BalancedCodes
from unleak.erasers.codes import Codebook
from unleak.erasers.guide import FittingRows, GuidedRows
from unleak.probes.whitening import Whitening
from unleak.regularizers.base import NoPenalty
from unleak.settings.registry import REGULARIZERS
from unleak.settings.regularizers import BalancedSettings, UserEraserSettings
from unleak.store.embeddings import FURTHER_ATTRIBUTE, Embeddings, Matrix
from unleak.store.model_records import SELECTED, ModelRecord, Outcome, Snapshot
from unleak.store.parquet import read_frame, write_frame
from unleak.store.paths import EMBEDDINGS, EVALUATIONS, HISTORY, RECORD, WEIGHTS
from unleak.study.jobs import JobContext
from unleak.study.specs import ErasedSpec
from unleak.training.content import kept_by_model
from unleak.training.corpus import Corpus
from unleak.training.evaluation import Evaluator
from unleak.training.job import read_corpus
from unleak.training.loop import Loop
from unleak.training.objectives import Objective, Weight
from unleak.training.rare_labels import offsets
from unleak.training.sampler import Batches
from unleak.training.snapshots import Recorder, outcome_of


def erase(spec: ErasedSpec, context: JobContext) -> ModelRecord:
    """Fit one entry's codes or eraser.

    Its record keeps the size and speed of its base, whose training is nearly all of the cost.
    """
    source, folder = context.folder(spec.base), context.folder(spec)
    base = ModelRecord.read(source / RECORD)
    if base.outcome.status == "diverged":
        for name in (HISTORY, EVALUATIONS):
            write_frame(folder / name, read_frame(source / name))
        return base
    stored = Embeddings.read(source / EMBEDDINGS)
    width = base.width
    if spec.regularizer.codes:
        outcome = _round(spec, base, stored, source, folder)
    else:
        outcome, width = _erase(spec, base, stored, source, folder)
    kept = kept_by_model(read_corpus(spec, context, torch.device("cpu")), outcome, folder)
    return base.model_copy(update={"outcome": outcome, "width": width} | kept)


def _round(
    spec: ErasedSpec, base: ModelRecord, stored: Embeddings, source: Path, folder: Path
) -> Outcome:
    """It keeps its base's step and curves, and has no snapshot but the selected one."""
    assert spec.regularizer.codes is not None
    training = (stored.rows["split"] == "train").to_numpy()
    vectors, table = stored.vectors[training], stored.rows[training]
    codebook: Codebook | BalancedCodes
    if isinstance(spec.regularizer, BalancedSettings):
        codebook = _balanced(spec, vectors, table, base.tokens.data.labels)
    else:
        scores, whitening = stored.scores[training], Whitening.fit(vectors).projection
        codebook = Codebook.fit(vectors, scores, whitening, spec.regularizer.codes, spec.seed)
    write_tensors(folder / WEIGHTS, vars(codebook))
    rounded = Embeddings(*codebook.round(stored.vectors, stored.scores), stored.rows)
    rounded.write(folder / EMBEDDINGS)
    for name in (HISTORY, EVALUATIONS):
        write_frame(folder / name, read_frame(source / name))
    step = base.outcome.step
    selected = Snapshot(name=SELECTED, step=step, file=EMBEDDINGS, regularizer_value=None)
    return outcome_of(rounded, base.tokens.data.labels, folder, [selected])


def _balanced(
    spec: ErasedSpec, vectors: Matrix, table: pd.DataFrame, labels: tuple[str, ...]
) -> BalancedCodes:
    settings = spec.regularizer
    assert isinstance(settings, BalancedSettings)
    is_whitened = not spec.embeds_its_input if settings.whiten is None else settings.whiten
    whitening = Whitening.fit(vectors) if is_whitened and np.ptp(vectors, axis=0).any() else None
    if whitening:
        vectors = whitening(vectors)
    attributes = table[table.filter(like=FURTHER_ATTRIBUTE).columns.tolist() or ["attribute"]]
    label = pd.Index(labels).get_indexer(pd.Index(table["label"])).astype(np.int64)
    guided = GuidedRows.of(
        FittingRows.of(vectors, attributes, people_of(table), label, len(labels)), spec.seed
    )
    favour = None
    if spec.training.favour_rare_labels:
        favour = offsets(guided.estimates[:, : len(labels)].clamp(min=1e-30).log().numpy(), label)
    codes = BalancedCodes.fit(guided, settings.codes, spec.seed, favour)
    if whitening:
        return codes.before_whitening(*map(torch.tensor, (whitening.mean, whitening.projection)))
    return codes


def _erase(
    spec: ErasedSpec, base: ModelRecord, stored: Embeddings, source: Path, folder: Path
) -> tuple[Outcome, int]:
    """Train a new head on the erased embeddings, and give their width too."""
    cpu, settings, labels = torch.device("cpu"), spec.encoder, len(base.tokens.data.labels)
    corpus = Corpus(base.tokens, stored.rows, Features(stored.vectors, cpu))
    torch.manual_seed(spec.seed)
    fit = REGULARIZERS.load(spec.regularizer.kind)
    if isinstance(spec.regularizer, UserEraserSettings):
        vectors = fit(spec.regularizer, corpus, stored.vectors, spec.seed)
        corpus = Corpus(base.tokens, stored.rows, Features(vectors, cpu))
        erased = Erased(nn.Identity(), vectors.shape[1])
    else:
        erased = _projection(fit, spec, corpus)
    model = Classifier(erased, settings.head_layers, settings.dropout, labels)
    if erased.width == stored.vectors.shape[1]:
        head = {k: v for k, v in read_tensors(source / WEIGHTS).items() if k.startswith("head.")}
        model.load_state_dict(head, strict=False)

    objective = Objective(model, NoPenalty(), Weight(0))
    evaluator = Evaluator(model, objective.penalty, corpus, spec.training)
    recorder = Recorder(evaluator, spec.training, folder)
    loop = Loop(objective, Batches(corpus, "train", spec.training, [spec.seed]), spec.training)
    diverged_at = loop.run(recorder.after_step, recorder.out_of_patience)
    write_frame(folder / HISTORY, pd.DataFrame(loop.history))
    return recorder.finish(diverged_at), erased.width


def _projection(fit: Callable[..., torch.Tensor], spec: ErasedSpec, corpus: Corpus) -> Erased:
    """On `train` alone. Erased to fit `aux` too, the embeddings would mislead every probe."""
    batch = corpus.batch(corpus.known(corpus.split("train")))
    assert isinstance(batch.inputs, torch.Tensor)
    z = batch.inputs.double()
    erased = Erased(nn.Identity(), z.shape[1])
    erased.mean = z.mean(dim=0)
    erased.eraser = fit(z - erased.mean, batch.attribute, spec.regularizer).contiguous()
    return erased
