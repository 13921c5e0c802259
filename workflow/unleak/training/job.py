"""The `train` job: one model, from its spec to its folder in the store."""

import platform
from importlib.metadata import version
from pkgutil import resolve_name

import pandas as pd
import torch
from torch import nn

from unleak import __version__
from unleak.compute.devices import choose_device, true_float32
from unleak.compute.products import multiply_faster
from unleak.encoders.base import EncoderInputs
from unleak.encoders.classifier import Classifier, build_classifier
from unleak.store.data_records import EncodedRecord, SourceRecord
from unleak.store.model_records import ModelRecord
from unleak.store.parquet import write_frame
from unleak.store.paths import HISTORY, PRETRAINED_FILES, RECORD
from unleak.study.jobs import JobContext
from unleak.study.specs import ModelSpec
from unleak.training.checkpoints import Checkpoints, deferred_termination
from unleak.training.content import kept_by_model
from unleak.training.corpus import Corpus
from unleak.training.evaluation import Evaluator
from unleak.training.loop import Loop
from unleak.training.monitor import Monitor
from unleak.training.objectives import (
    NestedObjective,
    Objective,
)
from unleak.training.sampler import OUTER_STREAM, Batches
from unleak.training.snapshots import Recorder

_PACKAGES = ("torch", "transformers", "tokenizers", "geomloss", "numpy")


@true_float32()
def train(spec: ModelSpec, context: JobContext) -> ModelRecord:
    loop = build_loop(spec, context)
    objective, corpus = loop.objective, loop.batches.corpus
    model, penalty, device = objective.model, objective.penalty, corpus.device

    evaluator = Evaluator(model, penalty, corpus, spec.regularizer.batches(spec.training))
    recorder = Recorder(evaluator, spec.training, context.folder(spec))
    diverged_at = _run(loop, recorder, context.checkpoint_minutes)
    write_frame(context.folder(spec) / HISTORY, pd.DataFrame(loop.history))

    outcome = recorder.finish(diverged_at)
    return ModelRecord(
        outcome=outcome,
        **kept_by_model(corpus, outcome, context.folder(spec)),
        skipped_penalties=penalty.skipped,
        partial_penalties=penalty.partial,
        inner_split=corpus.auxiliary_split if isinstance(objective, NestedObjective) else None,
        parameters=sum(p.numel() for p in nn.ModuleList(objective.networks()).parameters()),
        width=model.encoder.width,
        keeps_window=not spec.encoded
        or EncodedRecord.read(context.folder(spec.encoded) / RECORD).keeps_window,
        step_seconds=loop.seconds / loop.step,
        device=torch.cuda.get_device_name(device) if device.type == "cuda" else "cpu",
        versions=_versions(spec, context),
        tokens=corpus.record,
    )


def build_loop(spec: ModelSpec, context: JobContext) -> Loop:
    """Build a model's training loop, ready for its first step."""
    device = choose_device(context.device, context.gpu_claims, context.jobs_per_gpu)
    corpus = read_corpus(spec, context, device)
    if spec.guide:
        corpus.read_guide(context.folder(spec.guide))
    # The model is built first, so that all methods start from the same weights at one seed.
    torch.manual_seed(spec.seed)
    objective = build_objective(spec, model_for(spec, context, corpus).to(device), corpus)
    batches = Batches(corpus, "train", spec.training, [spec.seed, OUTER_STREAM])
    return Loop(objective, batches, spec.training)


def read_corpus(spec: ModelSpec, context: JobContext, device: torch.device) -> Corpus:
    encoded = context.folder(spec.encoded) if spec.encoded else None
    return Corpus.read(context.folder(spec.tokens), device, encoded)


def model_for(spec: ModelSpec, context: JobContext, corpus: Corpus) -> Classifier:
    pretrained = context.folder(spec.pretrained) / PRETRAINED_FILES if spec.pretrained else None
    inputs = EncoderInputs(corpus.record.vocabulary_size, pretrained, corpus.inputs.shape)
    model = build_classifier(spec.encoder, spec.regularizer, inputs, len(corpus.record.data.labels))
    if spec.pretrained and not spec.encoded:
        multiply_faster(model)
    return model


def _run(loop: Loop, recorder: Recorder, checkpoint_minutes: float) -> int | None:
    """Train from the checkpoint, if there is one. Return the step of a divergence."""
    checkpoints = Checkpoints(loop, recorder, checkpoint_minutes)
    if not checkpoints.resume():
        recorder.after_step(0)

    with Monitor(loop, recorder) as monitor, deferred_termination() as termination:

        def after_step(step: int) -> None:
            recorder.after_step(step)
            monitor.after_step()
            # Read once: a signal that comes after this line is met at the next step.
            stopping = termination.requested
            if stopping or checkpoints.due:
                checkpoints.save()
            if stopping:
                termination.proceed()

        return loop.run(after_step, recorder.out_of_patience)


def build_objective(spec: ModelSpec, model: Classifier, corpus: Corpus) -> Objective:
    kind: type[Objective] = resolve_name(spec.regularizer.objective)
    return kind.of(spec, model, corpus)


def _versions(spec: ModelSpec, context: JobContext) -> dict[str, str]:
    versions = {"unleak": __version__, "python": platform.python_version()}
    versions |= {name: version(name) for name in _PACKAGES}
    if spec.pretrained:
        source = SourceRecord.read(context.folder(spec.pretrained) / RECORD)
        versions[source.origin] = source.version
    return versions
