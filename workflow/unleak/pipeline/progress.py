"""How far each job of a study has come, as its folder in the store tells."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from unleak.errors import InputError
from unleak.store.locks import is_locked
from unleak.store.model_records import ModelRecord, Progress
from unleak.store.paths import ATTEMPT, DONE, LOCK, LOG, PROGRESS, RECORD, SPEC
from unleak.store.records import Attempt
from unleak.study.grid import Grid
from unleak.study.specs import ModelSpec, Spec

JobState = Literal["done", "diverged", "running", "failed", "lost", "waiting"]


@dataclass(frozen=True)
class JobStatus:
    spec: Spec
    state: JobState
    detail: str = ""


def pending(grid: Grid, results: Path) -> list[Spec]:
    """The store jobs that Snakemake would run: it does not remake what only finished work used."""
    found: dict[Path, Spec] = {}
    wanted: list[Spec] = [entry.probe for entry in grid.entries]
    for spec in wanted:
        if spec.folder not in found and not (results / spec.folder / DONE).exists():
            found[spec.folder] = spec
            wanted.extend(spec.inputs)
    return list(found.values())


def survey(grid: Grid, results: Path) -> list[JobStatus]:
    specs = {spec.folder: spec for entry in grid.entries for spec in entry.probe.lineage()}
    to_run = {spec.folder for spec in pending(grid, results)}
    return [
        _status(spec, results / folder)
        for folder, spec in specs.items()
        if folder in to_run or (results / folder / RECORD).exists()
    ]


def _status(spec: Spec, folder: Path) -> JobStatus:
    # In this order, a job that ends meanwhile is running or done, and never lost.
    attempt, step = _attempt(folder), _step(folder)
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


def _attempt(folder: Path) -> Attempt | None:
    try:
        return Attempt.read(folder / ATTEMPT)
    except (FileNotFoundError, InputError):
        return None


def share_done(spec: Spec, results: Path) -> float:
    """1 only once the job has ended."""
    if (results / spec.folder / RECORD).exists():
        return 1
    progress = _progress(results / spec.folder)
    return progress.step / (progress.steps + 1) if progress else 0


def _progress(folder: Path) -> Progress | None:
    try:
        return Progress.read(folder / PROGRESS)
    except (FileNotFoundError, InputError):
        return None


def _step(folder: Path) -> str:
    progress = _progress(folder)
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
