"""`python -m unleak.cli.job RULE OUTPUT`: what each rule of the workflow runs. Not for users."""

import argparse
import os
import platform
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name

from filelock import FileLock

from unleak.cli.environment import prepare_environment, tune_memory
from unleak.cli.shared_gpu import take_over_log, train_side_by_side
from unleak.errors import InputError
from unleak.storage.files import remove_partial_files
from unleak.storage.job_records import Attempt
from unleak.storage.privacy import restrict_contents
from unleak.study.code_stamps import stamped
from unleak.study.job_files import ATTEMPT, CHECKPOINT, PROGRESS
from unleak.study.jobs import Site, StoreOrder
from unleak.study.outputs import STUDY_JOBS
from unleak.study.paths import LOCK, RECORD, SPEC, StudyPaths
from unleak.study.settings.base import STORED, explained
from unleak.study.specs import STAGES, Spec

# Imported by name, so that a job loads only the libraries that it needs.
STORE_JOBS = {
    "download": "unleak.data.download:download",
    "fetch_model": "unleak.data.pretrained:fetch_model",
    "prepare": "unleak.data.prepare:prepare",
    "tokenize": "unleak.data.tokens:tokenize",
    "encode": "unleak.training.encoding:encode",
    "train": "unleak.training.job:train",
    "erase": "unleak.training.erasing:erase",
    "probe": "unleak.probing.job:probe",
}


def run_store_job(rule: str, done: Path) -> None:
    """Make the artefact whose marker is `done`, unless it is there already."""
    folder = done.parent.absolute()
    # A job of an earlier, killed Snakemake may still be at work here, or have finished since.
    with FileLock(folder / LOCK):
        if not (folder / RECORD).exists():
            remove_partial_files(folder)
            with _attempted(folder):
                _make(rule, folder)
        # Only now, so that a job that dies before its record is written can still resume.
        shutil.rmtree(folder / CHECKPOINT, ignore_errors=True)
        for name in (PROGRESS, ATTEMPT):
            (folder / name).unlink(missing_ok=True)
        done.touch()
        restrict_contents(folder)


def make_here(spec: Spec, site: Site) -> None:
    """Make an artefact and those that it needs in this process, for checks and benchmarks."""
    if not (record := site.folder(spec) / RECORD).exists():
        for needed in spec.inputs:
            make_here(needed, site)
        resolve_name(STORE_JOBS[spec.rule])(spec, site).write(record)


def run_study_job(rule: str, output: Path) -> None:
    """`output` is the report, a figure, or the marker of tables."""
    depth = {"report": 0, "figure": 1}.get(rule, 2)
    study = StudyPaths(output.parents[depth])
    with stamped(study, rule, output.stem if rule == "figure" else ""):
        resolve_name(STUDY_JOBS[rule])(output)
    restrict_contents(study.folder)


def _make(rule: str, folder: Path) -> None:
    order = StoreOrder.read(folder / SPEC)
    foreign = f"{folder / SPEC} was planned by another version of unleak"
    with explained(foreign):
        spec = STAGES[rule].model_validate(order.spec, context=STORED)
    if not spec.is_current:
        raise InputError(f"{foreign}. Start Snakemake again.")
    results = folder.parents[len(spec.folder.parts) - 1]
    site = Site(results, order.device, order.mirror, order.checkpoint_minutes)
    if site.folder(spec) != folder:
        raise InputError(f"{folder / SPEC} describes {spec.id}. Start Snakemake again.")
    resolve_name(STORE_JOBS[rule])(spec, site).write(folder / RECORD)


@contextmanager
def _attempted(folder: Path) -> Iterator[None]:
    """Tell `unleak status` where the job runs, and why it failed."""
    attempt = Attempt(host=platform.node(), slurm_job=os.environ.get("SLURM_JOB_ID"))
    attempt.write(folder / ATTEMPT)
    try:
        yield
    except Exception as error:
        cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
        with suppress(OSError):  # A full disk must not hide the first error.
            attempt.model_copy(update={"failure": cause.partition("\n")[0]}).write(folder / ATTEMPT)
        raise


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("rule", choices=[*STORE_JOBS, *STUDY_JOBS, "share_gpu"])
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    prepare_environment(arguments.rule, arguments.threads, arguments.cache)
    tune_memory()
    try:
        if arguments.rule == "share_gpu":
            return train_side_by_side(arguments.output, [sys.executable, *sys.orig_argv[1:-2]])
        if arguments.rule in STORE_JOBS:
            take_over_log(arguments.output.parent)
            run_store_job(arguments.rule, arguments.output)
        else:
            run_study_job(arguments.rule, arguments.output)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
