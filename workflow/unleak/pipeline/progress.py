"""What a run will do, and how far each job has come, as its folder in the store tells."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, TypeVar

from unleak.errors import InputError
from unleak.pipeline.costs import Machine, Size, closing_seconds, in_words, job_seconds
from unleak.pipeline.runs import pending
from unleak.store.locks import holder, is_locked
from unleak.store.model_records import ModelRecord, Progress
from unleak.store.paths import ATTEMPT, LOCK, LOG, PROGRESS, RECORD, SPEC, format_weight
from unleak.store.records import Attempt, Record
from unleak.study.grid import Grid, artefacts_of
from unleak.study.specs import ModelSpec, Spec

JobState = Literal["done", "diverged", "running", "failed", "lost", "waiting"]
_Kind = TypeVar("_Kind", bound=Record)
_TRUSTED_SECONDS = 60
"""How much observed time counts as much as the first estimate."""


@dataclass(frozen=True)
class JobStatus:
    spec: Spec
    state: JobState
    detail: str = ""


def survey(grid: Grid, results: Path) -> list[JobStatus]:
    to_run = {spec.folder for spec in pending(grid, results)}
    return [
        _status(spec, results / folder)
        for folder, spec in artefacts_of(grid.entries).items()
        if folder in to_run or (results / folder / RECORD).exists()
    ]


def _status(spec: Spec, folder: Path) -> JobStatus:
    # In this order, a job that ends meanwhile is running or done, and never lost.
    attempt, step = _read(Attempt, folder / ATTEMPT), _step(folder)
    running = is_locked(folder / LOCK)
    if (folder / RECORD).exists():
        outcome = ModelRecord.read(folder / RECORD).outcome if isinstance(spec, ModelSpec) else None
        if outcome and outcome.status == "diverged":
            return JobStatus(spec, "diverged", f"at step {outcome.step}")
        return JobStatus(spec, "done")
    if running:
        return JobStatus(spec, "running", _joined(step, _place(attempt)))
    log = f"log: {folder / LOG}"
    if attempt and attempt.failure:
        return JobStatus(spec, "failed", _joined(attempt.failure, log))
    if attempt:
        return JobStatus(spec, "lost", _joined(step, _place(attempt), log))
    if _logged_since_planning(folder):
        return JobStatus(spec, "failed", _joined("it could not start", log))
    return JobStatus(spec, "waiting")


def _read(kind: type[_Kind], path: Path) -> _Kind | None:
    """A running job may remove the file at any moment."""
    try:
        return kind.read(path)
    except (FileNotFoundError, InputError):
        return None


def _share_done(spec: Spec, results: Path) -> float:
    """1 only once the job has ended."""
    if (results / spec.folder / RECORD).exists():
        return 1
    progress = _read(Progress, results / spec.folder / PROGRESS)
    return progress.step / (progress.steps + 1) if progress else 0


def _step(folder: Path) -> str:
    progress = _read(Progress, folder / PROGRESS)
    return f"step {progress.step} of {progress.steps}" if progress else ""


def _place(attempt: Attempt | None) -> str:
    if attempt is None:
        return ""
    return f"on {attempt.host}" + (
        f" as Slurm job {attempt.slurm_job}" if attempt.slurm_job else ""
    )


def _logged_since_planning(folder: Path) -> bool:
    """A job that lacks a library, for instance, ends before it can record its attempt."""
    try:
        log, spec = (folder / LOG).stat(), (folder / SPEC).stat()
    except FileNotFoundError:
        return False
    return log.st_size > 0 and log.st_mtime > spec.st_mtime


def _joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))


def waits(specs: Iterable[Spec], results: Path) -> Iterator[str]:
    """A line for each job that will wait, as one of an earlier run is still at work on it."""
    for spec in specs:
        if is_locked(lock := results / spec.folder / LOCK):
            place = _place(_read(Attempt, results / spec.folder / ATTEMPT))
            yield _joined(f"{spec.rule} {spec.id} waits for {holder(lock)}", place) + "."


def announce(grid: Grid, results: Path, size: Size, machine: Machine, is_local: bool) -> None:
    weights: dict[tuple[str, str], dict[str, None]] = {}
    for entry in grid.entries:
        model = entry.probe.model
        listed = weights.setdefault((entry.encoder, entry.regularizer), {})
        if model.regularizer.fixed_weight is None:
            listed[format_weight(model.weight)] = None
    print(f'Study "{grid.study}" trains and audits {len(grid.entries)} models.')
    for encoder in dict.fromkeys(encoder for encoder, _ in weights):
        methods = (
            name + (f" (λ {', '.join(listed)})" if listed else "")
            for (on, name), listed in weights.items()
            if on == encoder
        )
        print(f"  on {encoder}: {', '.join(methods)}")
    specs = pending(grid, results)
    seconds = sum(job_seconds(spec, size, machine) for spec in specs) + closing_seconds(machine)
    left = len({spec.id for spec in specs} & {entry.probe.model.id for entry in grid.entries})
    if not specs:
        print("All of them are finished.", flush=True)
    elif is_local:
        where = f"{machine.cores} core{'s' if machine.cores > 1 else ''}" + (
            " and a GPU" if machine.has_gpu else ""
        )
        print(f"{left} are left to train: about {in_words(seconds)} on {where}.", flush=True)
    else:
        print(f"{left} are left to train. How long that takes depends on the queue.", flush=True)


class Watcher:
    """Follows a run through the store."""

    def __init__(self, grid: Grid, results: Path, size: Size, machine: Machine) -> None:
        self._results = results
        self._jobs = [(spec, job_seconds(spec, size, machine)) for spec in pending(grid, results)]
        self._total = sum(seconds for _, seconds in self._jobs) + closing_seconds(machine)
        self._started = time.monotonic()
        self._done_before = self._survey()[0]

    @property
    def pause(self) -> float:
        """Longer for a large study, whose folders may lie on a shared disk."""
        return 1 + len(self._jobs) / 50

    def progress(self) -> tuple[float, str]:
        """The share that is done, and what is left."""
        done, stages = self._survey()
        now = time.monotonic()
        expected = done - self._done_before
        pace = (now - self._started + _TRUSTED_SECONDS) / (expected + _TRUSTED_SECONDS)
        left = in_words(pace * (self._total - done))
        return done / self._total, f"{stages}; about {left} left"

    def _survey(self) -> tuple[float, str]:
        """The estimated seconds of the work that is done, and the stages that are not."""
        shares = [(spec.rule, _share_done(spec, self._results), s) for spec, s in self._jobs]
        jobs = Counter(rule for rule, _, _ in shares)
        finished = Counter(rule for rule, share, _ in shares if share == 1)
        stages = [
            f"{rule} {finished[rule]}/{jobs[rule]}"
            for rule in ("encode", "guide", "train", "erase", "probe")
            if finished[rule] < jobs[rule]
        ]
        done = sum(share * seconds for _, share, seconds in shares)
        return done, ", ".join(stages) or "tables and figures"
