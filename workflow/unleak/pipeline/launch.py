"""Running Snakemake for someone who need not know of it."""

import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from filelock import FileLock, Timeout

from unleak.compute.progress_bar import ProgressBar
from unleak.errors import NO_SPACE, InputError, JobError
from unleak.pipeline.costs import Machine, Size
from unleak.pipeline.current import current_grid
from unleak.pipeline.preflight import require_inputs
from unleak.pipeline.progress import JobStatus, Watcher, announce, survey, waits
from unleak.pipeline.runs import locks_in_use, pending
from unleak.pipeline.shown import replacement_notice, require_own_place
from unleak.settings.config import Config
from unleak.store.files import write_text
from unleak.store.locks import holder
from unleak.store.paths import CACHE, RECORD, SHIPPED, STORE, StudyPaths
from unleak.study.grid import Grid
from unleak.study.loading import find_study
from unleak.study.specs import AuditSpec

INTERRUPTED = 128 + signal.SIGINT
_GRACE_SECONDS, _STOPPING_SECONDS = 3, 60
_LINES_SHOWN = 12
_FULL_BYTES = 2**16
_ENDS = {"failed": "failed", "lost": "was killed, perhaps for want of memory"}
_PROFILES = SHIPPED / "workflow" / "profiles"


def find_profile(name: str) -> Path:
    """Anything else is left to Snakemake, which knows the user's own profiles."""
    for folder in (Path(name), _PROFILES / name):
        if (folder / "config.yaml").is_file():
            return folder.resolve()
    return Path(name)


@contextmanager
def sole_run(results: Path) -> Iterator[None]:
    """Refuse to write into a results folder in which another command is at work."""

    def busy(lock: Path) -> InputError:
        return InputError(
            f"Another run is at work in {results}. It is {holder(lock)}. Wait for it, or give this "
            "one its own --out."
        )

    try:
        held = FileLock(lock := results / CACHE / "run.lock", timeout=0).acquire()
    except Timeout:
        raise busy(lock) from None
    except OSError as error:
        raise InputError(f"{results} cannot be written: {error.strerror}.") from None
    with held:
        # Its Snakemake may have outlived a command that was killed.
        for lock in locks_in_use(results):
            raise busy(lock)
        yield


def plan_run(config: Config, size: Size, machine: Machine, profile: str | None) -> Grid:
    """Check all that can be checked before a job starts, and say what will run."""
    grid = current_grid(config)
    require_own_place(grid, config)
    require_inputs(grid, config)
    announce(grid, config.results, size, machine, is_local=profile is None)
    if notice := replacement_notice(grid, config.results):
        print(notice, flush=True)
    return grid


def run_workflow(
    grid: Grid, config: Config, size: Size, machine: Machine, profile: str | None
) -> int:
    """Run Snakemake under a progress bar, and return the exit status."""
    study = StudyPaths(config.results / grid.study)
    log = study.log("snakemake")
    for line in waits(pending(grid, config.results), config.results):
        print(line, flush=True)
    # Snakemake works inside the results folder, as it would read braces in its path as wildcards.
    settings = config.model_dump(mode="json") | {
        "study": str(find_study(config.study).resolve()),
        "results": ".",
        "paths_from": str(config.paths_from.resolve()),
        "mirror": config.mirror and str(config.mirror.resolve()),
    }
    where = ["--cores", str(machine.cores)]
    launch = _Launch(SHIPPED / "Snakefile", config.results, study, settings, profile, where)
    watcher = Watcher(grid, config.results, size, machine)
    status = launch.run(watcher.progress, lambda: watcher.pause)
    if status not in (0, INTERRUPTED):
        print(_failure(survey(grid, config.results), config.results, log, status), file=sys.stderr)
        return 2 if status == 2 else 1
    return status


def run_audits(specs: Sequence[AuditSpec], config: Config, profile: str) -> None:
    """Run the audits of the comparison in `config.results`, each as a job of that profile."""
    settings = {
        "settings": config.model_dump(mode="json", include={"device", "slurm"}),
        "audits": [spec.model_dump(mode="json") for spec in specs],
    }
    results, paths = config.results, StudyPaths(config.results / STORE)

    def progress() -> tuple[float, str]:
        done = sum((results / spec.folder / RECORD).exists() for spec in specs)
        return done / len(specs), f"audit {done}/{len(specs)}"

    snakefile = SHIPPED / "workflow" / "rules" / "compare.smk"
    status = _Launch(snakefile, results, paths, settings, profile, []).run(progress, lambda: 1)
    if status == INTERRUPTED:
        raise KeyboardInterrupt
    if status:
        print(_failure([], results, paths.log("snakemake"), status), file=sys.stderr)
        raise JobError(
            f"A job failed. All is in {paths.log('snakemake')}.", 2 if status == 2 else 1
        )


@dataclass(frozen=True)
class _Launch:
    snakefile: Path
    results: Path
    paths: StudyPaths
    """Where its settings and its log are written."""
    settings: dict[str, Any]
    profile: str | None
    locally: list[str]
    """Snakemake's words where there is no profile."""

    def run(self, progress: Callable[[], tuple[float, str]], pause: Callable[[], float]) -> int:
        """Run Snakemake under a progress bar, and return its exit status."""
        log = self.paths.log("snakemake")
        try:
            # A file, because the words after --config are parsed as code.
            write_text(self.paths.config, json.dumps(self.settings))
            log.parent.mkdir(exist_ok=True)
            output = log.open("wb")
        except OSError as error:
            raise InputError(f"{self.paths.folder} cannot be written: {error.strerror}.") from None
        with output:
            process = subprocess.Popen(
                self._command(), stdin=subprocess.DEVNULL, stdout=output, stderr=output
            )
        try:
            with _terminated_like_ctrl_c(), ProgressBar() as bar:
                while process.poll() is None:
                    bar.show(*progress())
                    with suppress(subprocess.TimeoutExpired):
                        process.wait(pause())
        except KeyboardInterrupt:
            _stop(process)
            print("Stopped. Finished work is kept, and the same command goes on.", file=sys.stderr)
            return INTERRUPTED
        return process.returncode

    def _command(self) -> list[str]:
        where = ["--profile", str(find_profile(self.profile))] if self.profile else self.locally
        return [
            *(sys.executable, "-m", "snakemake", "--snakefile", str(self.snakefile)),
            *("--configfile", str(self.paths.config.resolve())),
            *("--directory", str(self.results.resolve())),
            *("--workflow-profile", str(_PROFILES / "default"), *where),
            *("--keep-going", "--rerun-incomplete", "--show-failed-logs"),
        ]


@contextmanager
def _terminated_like_ctrl_c() -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, previous)
        yield


def _stop(process: subprocess.Popen[bytes]) -> None:
    """A terminal's Ctrl-C has reached Snakemake and its jobs too. Another signal has not."""
    with suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
        process.wait(_GRACE_SECONDS)
    if process.poll() is not None:
        return
    with suppress(psutil.Error):
        jobs = psutil.Process(process.pid).children(recursive=True)
        process.send_signal(signal.SIGINT)
        for job in jobs:
            with suppress(psutil.Error):
                job.terminate()
    try:
        process.wait(_STOPPING_SECONDS)
    except (subprocess.TimeoutExpired, KeyboardInterrupt):
        process.kill()


def _failure(jobs: Iterable[JobStatus], results: Path, log: Path, status: int) -> str:
    failed = [job for job in jobs if job.state in _ENDS]
    said = log.read_text(encoding="utf-8", errors="replace")
    # A disk that is full takes no word of it either.
    is_full = shutil.disk_usage(results).free < _FULL_BYTES
    if is_full or any(os.strerror(number) in said for number in NO_SPACE):
        return (
            f"No space is left for {results}. Free some, and give the same command again. Finished "
            "work is kept."
        )
    lines = [f"{job.spec.rule} {job.spec.id} {_ENDS[job.state]}: {job.detail}" for job in failed]
    if status < 0:
        lines = [f"Snakemake {_ENDS['lost']}."]
    last_words = said.splitlines()[-_LINES_SHOWN:]
    return "\n".join(
        [
            *(lines[:_LINES_SHOWN] or last_words),
            f"Finished work is kept, and the same command tries the rest again. All is in {log}.",
        ]
    )
