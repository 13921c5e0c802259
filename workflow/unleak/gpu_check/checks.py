"""What is checked of one model. Each check runs the code of the workflow's jobs."""

import signal
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import torch
from torch import Tensor, nn

from unleak.compute.devices import true_float32
from unleak.data.prepare import store_rows
from unleak.encoders.base import Encoder
from unleak.exporting.folder import audited_rows, export_model
from unleak.gpu_check.cases import STEPS, Case, invent_images
from unleak.pipeline.jobs import make_here
from unleak.regularizers.base import Penalty
from unleak.selection.results import Result
from unleak.serving.loading import load
from unleak.store.parquet import read_frame
from unleak.store.paths import CHECKPOINT, HISTORY, RECORD
from unleak.study.jobs import JobContext
from unleak.study.specs import ModelSpec
from unleak.training.job import build_loop
from unleak.training.loop import Loop

_FLOAT32 = 1e-4
"""Relative. Sums in another order stay well under this, and TF32 does not."""
_PENALTY = 1e-2
_TIMED_STEPS = 8


class CheckError(Exception):
    pass


@dataclass(frozen=True)
class Findings:
    """Differences are relative. An eraser takes no steps on the device, and so has None."""

    leakage: float
    from_cpu: float
    resumed: float | None = None
    step_seconds: float | None = None
    waits: float | None = None
    """How often in a step the host waited for the GPU."""


def check(case: Case, context: JobContext) -> Findings:
    entry = case.entry()
    model, data = entry.probe.model, entry.probe.model.tokens.data
    if data.task.content == "image":
        rows = invent_images(data.task.image_shape)
        store_rows(rows, data, context).write(context.folder(data) / RECORD)
    make_here(entry.probe, context)
    result = Result.read(entry, context.results)
    if result.audit is None:
        raise CheckError("training diverged")
    findings = Findings(result.audit.leakage, _difference_from_cpu(result, context))
    if model.rule != "train":
        return findings
    loop = build_loop(model, context)
    _compare_penalty(loop.objective.penalty, loop.objective.model.encoder.width, context)
    seconds, waits = _time_steps(loop)
    resumed = _difference_after_resuming(case, context)
    return replace(findings, resumed=resumed, step_seconds=seconds, waits=waits)


def _relative(found: object, expected: object) -> float:
    found, expected = np.asarray(found), np.asarray(expected)
    return float(np.abs(found - expected).max() / max(np.abs(expected).max(), 1e-12))


def _require(difference: float, most: float, what: str) -> float:
    if not difference <= most:
        raise CheckError(f"{what} by {difference:.1e}, and {most:.1e} is allowed")
    return difference


def _difference_from_cpu(result: Result, context: JobContext) -> float:
    with TemporaryDirectory(dir=context.results) as folder:
        export_model(result, context.results, Path(folder), None)
        given, stored = audited_rows(result, context.results)
        on_cpu, served = (
            load(folder, device=name).embed(given) for name in ("cpu", context.device)
        )
    difference = max(_relative(stored, on_cpu), _relative(served, on_cpu))
    return _require(difference, _FLOAT32, "its embeddings differ from the CPU's")


@true_float32()
def _compare_penalty(penalty: Penalty, width: int, context: JobContext) -> None:
    rows = torch.arange(64)
    s, label = rows % 2, rows // 32
    start = torch.randn(64, width, generator=torch.Generator().manual_seed(0)) + s[:, None]

    def on(device: str) -> tuple[Tensor, Tensor]:
        z = start.to(device, copy=True).requires_grad_()
        value = deepcopy(penalty).to(device).eval()(z, s.to(device), label.to(device))
        return value.detach().cpu(), torch.autograd.grad(value + (0 * z).sum(), z)[0].cpu()

    for part, found, expected in zip(
        ("value", "gradient"), on(context.device), on("cpu"), strict=True
    ):
        _require(
            _relative(found, expected), _PENALTY, f"its penalty's {part} differs from the CPU's"
        )


@true_float32()
def _time_steps(loop: Loop) -> tuple[float, float | None]:
    on_gpu = loop.batches.corpus.device.type == "cuda"

    def take_steps() -> None:
        for _ in range(_TIMED_STEPS):
            loop.take_step()

    take_steps()
    if not on_gpu:
        return loop.seconds / _TIMED_STEPS, None
    torch.cuda.synchronize()
    started = time.perf_counter()
    take_steps()
    torch.cuda.synchronize()
    seconds = time.perf_counter() - started
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        torch.cuda.set_sync_debug_mode("warn")
        try:
            take_steps()
        finally:
            torch.cuda.set_sync_debug_mode("default")
    waits = sum("called a synchronizing" in str(warning.message) for warning in caught)
    return seconds / _TIMED_STEPS, waits / _TIMED_STEPS


def _difference_after_resuming(case: Case, context: JobContext) -> float:
    """How far a run that is evaluated more often, stopped and resumed is from an unbroken one."""

    def losses(spec: ModelSpec) -> object:
        make_here(spec, context)
        return read_frame(context.folder(spec) / HISTORY)["loss"]

    broken = case.entry(evaluations=3, early_steps=[1]).probe.model
    with _terminated_midway(), suppress(SystemExit):
        make_here(broken, context)
    folder = context.folder(broken)
    if (folder / RECORD).exists() or not (folder / CHECKPOINT / RECORD).exists():
        raise CheckError("SIGTERM left no checkpoint")
    unbroken = losses(case.entry().probe.model)
    # A GPU adds in no fixed order, so the same run twice shows what rounding alone does.
    twin = case.entry(snapshot_rows=10_000).probe.model
    rounding = _relative(losses(twin), unbroken) if context.device == "cuda" else 0
    what = "resumed and evaluated more often, its losses differ"
    return _require(_relative(losses(broken), unbroken), _FLOAT32 + 10 * rounding, what)


@contextmanager
def _terminated_midway() -> Iterator[None]:
    passes, watched = count(1), []

    def count_pass(module: nn.Module, *_: object) -> None:
        if isinstance(module, Encoder) and module.training and torch.is_grad_enabled():
            watched.append(module)
            if module is watched[0] and next(passes) == STEPS // 2:
                signal.raise_signal(signal.SIGTERM)

    with nn.modules.module.register_module_forward_hook(count_pass):
        yield
