"""Training steps and probes against the plain script: `python benchmarks/steps.py [PART ...]`.

Steps run on one thread, on the default task's sentences, with the paper's encoders and batches of
64. This process tunes its memory as a job does, so the plain script gets another.
"""

import argparse
import os
import shutil
import tempfile
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, cast

import numpy as np
import plain
import torch
from harness import (
    Work,
    in_checkout,
    in_own_process,
    interleaved,
    model_spec,
    parse_parts,
    ratio,
    record,
    released,
)
from threadpoolctl import threadpool_limits

from unleak.compute.devices import choose_device
from unleak.compute.memory import tune_memory
from unleak.compute.products import linear
from unleak.encoders.base import Tokens
from unleak.pipeline.jobs import make_here
from unleak.probes.mlp import ProbeSetup
from unleak.probes.paper import fit_paper_mlps, paper_recipe
from unleak.probes.samples import Sample
from unleak.settings.probes import ProbeSettings
from unleak.store.parquet import read_frame
from unleak.store.paths import PRETRAINED_FILES, ROWS
from unleak.study.jobs import JobContext
from unleak.study.specs import ModelSpec
from unleak.training import job
from unleak.training.loop import Loop
from unleak.training.sampler import Batches

BERT = "google-bert/bert-base-uncased"
GRU = {"name": "gru", "tokenizer": BERT}
SMALL_GRU = {"name": "gru", "layers": 1, "token_width": 32, "hidden_width": 32}
MINILM = "sentence-transformers/all-MiniLM-L6-v2"
_RELEASED_STEP = """
from steps import *
torch.set_num_threads(1)
tune_memory()
bench = Bench(Site(Path({folder!r}), "cpu"))
work = bench.ours(bench.spec(GRU, "none"))
"""
MEASURES = ("w", "j", "fr", "mmd", "sd")


class Bench:
    def __init__(self, context: JobContext) -> None:
        self.context, self.device = context, choose_device(context.device)

    def spec(
        self, encoder: object, method: str, task: object = "person-era", **training: object
    ) -> ModelSpec:
        spec = model_spec(task, encoder, method, 0.1, **training)
        for needed in spec.inputs:
            make_here(needed, self.context)
        return spec

    def batches(self, spec: ModelSpec) -> Batches:
        """The same for every contender."""
        return Batches(
            job.read_corpus(spec, self.context, self.device), "train", spec.training, [0]
        )

    def ours(self, spec: ModelSpec) -> Work:
        batches = self.batches(spec)
        model = job.model_for(spec, self.context, batches.corpus).to(self.device)
        objective = job.build_objective(spec, model, batches.corpus)
        return Loop(objective, batches, spec.training).take_step

    def plain(self, spec: ModelSpec, *, sinkhorn: bool = False) -> Work:
        batches = self.batches(spec)
        model = (
            plain.Bert(self.context.folder(spec.pretrained) / PRETRAINED_FILES)
            if spec.pretrained
            else plain.Gru(batches.corpus.record.vocabulary_size)
        )
        return plain.stepper(model.to(self.device), batches.__next__, sinkhorn=sinkhorn)

    def as_script(self, build: Callable[[], Work]) -> Work:
        if self.device.type != "cpu":
            return build()
        return in_own_process(partial(_on_one_thread, build))

    def time(self, work: Mapping[str, Work], rounds: int) -> dict[str, np.ndarray]:
        def on_gpu(step: Work) -> None:
            for _ in range(10):
                step()
            torch.cuda.synchronize()

        if self.device.type == "cpu":
            return interleaved(work, rounds)
        times = interleaved({name: partial(on_gpu, step) for name, step in work.items()}, rounds)
        return {name: seconds / 10 for name, seconds in times.items()}


def _on_one_thread(build: Callable[[], Work]) -> Work:
    torch.set_num_threads(1)
    return build()


def gru(bench: Bench) -> dict[str, Any]:
    specs = {method: bench.spec(GRU, method) for method in ("none", *MEASURES, "mi")}
    work = {method: bench.ours(spec) for method, spec in specs.items()}
    work["plain"] = bench.as_script(partial(bench.plain, specs["none"]))
    work["plain sd"] = bench.as_script(partial(bench.plain, specs["sd"], sinkhorn=True))
    work["plain tuned"] = bench.plain(specs["none"])
    times = bench.time(work, 80)
    return {
        "gru_step": ratio(times["plain"], times["none"]),
        "gru_step_with_sd": ratio(times["plain sd"], times["sd"]),
        "gru_step_both_tuned": ratio(times["plain tuned"], times["none"]),
        **{f"{name}_over_none": ratio(times[name], times["none"]) for name in MEASURES},
        **{f"{name}_over_mi": ratio(times[name], times["mi"]) for name in MEASURES},
    }


def products_alone(batches: Batches) -> Work:
    """The matrix products of a step of the paper's BiGRU, in the shapes and libraries of ours."""
    rng = np.random.default_rng(0)
    states, gates, hidden = (
        rng.standard_normal(shape, np.float32)
        for shape in ((8192, 2, 128), (3, 8192, 2, 128), (3, 2, 128, 128))
    )
    layers = [(torch.randn(8192, width), torch.randn(768, width)) for width in (64, 256)]

    def multiply() -> None:
        lengths = cast(Tokens, next(batches).inputs).lengths.numpy()
        sizes, tokens = (lengths > np.arange(lengths.max())[:, None]).sum(axis=1), lengths.sum()
        for inputs, weight in layers:
            x = inputs[: tokens + -tokens % 128]
            read = linear(x, weight)
            linear(read, weight.T)
            linear(x.T, read.T)
            np.matmul(gates[:, :tokens].transpose(0, 2, 3, 1), states[:tokens].swapaxes(0, 1))
            for size in sizes:
                np.matmul(states[:size].swapaxes(0, 1), hidden)
                np.matmul(gates[:, :size].swapaxes(1, 2), hidden)

    return multiply


def release(bench: Bench) -> dict[str, Any]:
    spec = bench.spec(GRU, "none")
    work = {"today": bench.ours(spec), "products": products_alone(bench.batches(spec))}
    with (
        released() as checkout,
        in_checkout(checkout, _RELEASED_STEP.format(folder=str(checkout / "results"))) as step,
    ):
        times = interleaved(work | {"before": step}, 120)
    return {
        "gru_step_since_release": ratio(times["before"], times["today"]),
        "gru_step_over_products": ratio(times["today"], times["products"]),
    }


def together(bench: Bench) -> dict[str, Any]:
    """The most that five λ could gain as one batched model.

    One model on five batches at once has all of their sums, and a fifth of their weights to update.
    """
    figures = {}
    for name, (encoder, rows) in {"gru": (GRU, 64), "small_gru": (SMALL_GRU, 128)}.items():
        work = {
            str(count): bench.ours(bench.spec(encoder, "none", batch_size=count * rows))
            for count in (1, 5)
        }
        times = bench.time(work, 20)
        figures[f"five_together_{name}"] = ratio(5 * times["1"], times["5"])
    return figures


def sentence_transformer(texts: list[str], device: str) -> Work:
    from sentence_transformers import SentenceTransformer  # An extra, and slow to load.

    return partial(SentenceTransformer(MINILM, device=device).encode, texts)


def encoding(bench: Bench) -> dict[str, Any]:
    """From texts to vectors, on all cores. Ours also loads the model, and stores both stages."""
    task = {"name": "person-era", "max_rows": 3000}
    spec = bench.spec({"name": MINILM, "frozen": True}, "none", task)
    encoded = spec.encoded
    assert encoded is not None
    folders = [bench.context.folder(stage) for stage in (spec.tokens, encoded)]
    texts = read_frame(bench.context.folder(spec.tokens.data) / ROWS)["text"].tolist()

    def ours() -> None:
        for folder in folders:
            shutil.rmtree(folder)
        torch.set_num_threads(len(os.sched_getaffinity(0)))
        make_here(encoded, bench.context)
        torch.set_num_threads(1)

    theirs = in_own_process(partial(sentence_transformer, texts, bench.device.type))
    times = interleaved({"ours": ours, "theirs": theirs}, 4)
    return {"encoding": ratio(times["theirs"], times["ours"])}


def bert(bench: Bench) -> dict[str, Any]:
    spec = bench.spec("bert", "none")
    script = bench.as_script(partial(bench.plain, spec))
    times = bench.time({"plain": script, "none": bench.ours(spec)}, 6)
    return {"bert_step": ratio(times["plain"], times["none"])}


def wmmd(bench: Bench) -> dict[str, Any]:
    frozen = {"name": MINILM, "frozen": True}
    settings: dict[str, Any] = {
        "gru": (GRU, 64),
        "small_gru": (SMALL_GRU, 128),
        "frozen": (frozen, 256),
    }
    figures, task = {}, {"name": "person-era", "max_rows": 3000}
    for name, (encoder, rows) in settings.items():
        narrow = {**encoder, "width": 16}
        specs = {
            method: bench.spec(narrow, method, task, batch_size=rows) for method in ("none", "wmmd")
        }
        times = bench.time({method: bench.ours(spec) for method, spec in specs.items()}, 60)
        figures[f"wmmd_over_none_{name}"] = ratio(times["wmmd"], times["none"])
    return figures


def plain_probes(fitting: list[Sample], held: list[Sample], setup: ProbeSetup) -> Work:
    every = paper_recipe(fitting[0], setup.settings).least_stretch

    def one_after_another() -> None:
        for rows, validation in zip(fitting, held, strict=True):
            arrays = rows.vectors, rows.attribute, validation.vectors, validation.attribute
            x, truth, held_x, held_truth = (torch.from_numpy(a).to(setup.device) for a in arrays)
            plain.probe(x, truth, held_x, held_truth, setup.settings.max_steps, every)

    return one_after_another


def probes(bench: Bench) -> dict[str, Any]:
    """Six snapshots of the BiGRU's width. Both sides take the same steps, with the same checks."""
    rng, steps = np.random.default_rng(0), 500
    s = rng.integers(2, size=15_000)
    snapshots = (rng.normal(size=(6, len(s), 256)) + 0.05 * s[:, None]).astype(np.float32)
    fitting = [Sample(x[:10_000], s[:10_000]) for x in snapshots]
    held = [Sample(x[10_000:], s[10_000:]) for x in snapshots]
    setup = ProbeSetup(ProbeSettings(max_steps=steps), bench.device)
    script = bench.as_script(partial(plain_probes, fitting, held, setup))
    batched = partial(fit_paper_mlps, fitting, held, setup)
    times = interleaved({"plain": script, "batched": batched}, 9)
    return {"probes": ratio(times["plain"], times["batched"])}


def main() -> None:
    parts = {part.__name__: part for part in (gru, release, together, wmmd, probes, encoding, bert)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    arguments = parse_parts(parser, parts)
    torch.set_num_threads(1)
    threadpool_limits(1)
    tune_memory()
    suffix = "_cuda" if arguments.device == "cuda" else ""
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(JobContext(Path(folder), arguments.device))
        for name in arguments.parts or parts:
            record({key + suffix: figure for key, figure in parts[name](bench).items()})


if __name__ == "__main__":
    main()
