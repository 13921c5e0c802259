"""Running one job: the code behind each rule, under the lock and the records of its folder."""

import os
import platform
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from pkgutil import resolve_name

from unleak.errors import InputError, in_one_line
from unleak.pipeline.code_stamps import stamped
from unleak.reporting.outputs import STUDY_JOBS
from unleak.settings.base import STORED, explained
from unleak.store.files import remove_partial_files
from unleak.store.locks import waited_for
from unleak.store.paths import ATTEMPT, CHECKPOINT, LOCK, LOG, PROGRESS, RECORD, SPEC, StudyPaths
from unleak.store.privacy import restrict_contents
from unleak.store.records import Attempt
from unleak.store.usage import measured
from unleak.study.jobs import JobContext, StoreOrder
from unleak.study.specs import STAGES, AuditSpec, Spec

# Imported by name, so that a job loads only the libraries that it needs.
STORE_JOBS = {
    "download": "unleak.data.download:download",
    "fetch_model": "unleak.data.pretrained:fetch_model",
    "prepare": "unleak.data.prepare:prepare",
    "tokenize": "unleak.data.tokens:tokenize",
    "encode": "unleak.training.encoding:encode",
    "guide": "unleak.training.guide:guide",
    "train": "unleak.training.job:train",
    "erase": "unleak.erasers.job:erase",
    "probe": "unleak.auditing.job:probe",
    "audit": "unleak.auditing.compared:audit_staged",
}


def run_store_job(rule: str, done: Path) -> None:
    """Make the artefact whose marker is `done`, unless it is there already."""
    folder = done.parent.absolute()
    # A job of an earlier, killed Snakemake may still be at work here, or have finished since.
    with waited_for(folder / LOCK):
        if not (folder / RECORD).exists():
            remove_partial_files(folder)
            with measured(folder / LOG), _attempted(folder):
                _make(rule, folder)
        # Only now, so that a job that dies before its record is written can still resume.
        shutil.rmtree(folder / CHECKPOINT, ignore_errors=True)
        for name in (PROGRESS, ATTEMPT):
            (folder / name).unlink(missing_ok=True)
        done.touch()
        restrict_contents(folder)


def make_here(spec: Spec, context: JobContext) -> None:
    """Make an artefact and those that it needs in this process, for checks and benchmarks."""
    if not (record := context.folder(spec) / RECORD).exists():
        for needed in spec.inputs:
            make_here(needed, context)
        resolve_name(STORE_JOBS[spec.rule])(spec, context).write(record)


def run_study_job(rule: str, output: Path) -> None:
    """Make a study's `output`, which is the report, a figure, or the marker of tables."""
    depth = {"report": 0, "figure": 1}.get(rule, 2)
    study = StudyPaths(output.parents[depth])
    figure = output.stem if rule == "figure" else ""
    with measured(study.log(rule, figure)), stamped(study, rule, figure):
        resolve_name(STUDY_JOBS[rule])(output)
    restrict_contents(study.folder)


def _make(rule: str, folder: Path) -> None:
    order = StoreOrder.read(folder / SPEC)
    foreign = f"{folder / SPEC} was planned by another version of unleak"
    with explained(foreign):
        spec = (STAGES | {AuditSpec.rule: AuditSpec})[rule].model_validate(
            order.spec, context=STORED
        )
    if not spec.is_current:
        raise InputError(f"{foreign}. Start Snakemake again.")
    results = folder.parents[len(spec.folder.parts) - 1]
    context = JobContext(
        results, order.device, order.mirror, order.checkpoint_minutes, order.jobs_per_gpu
    )
    if context.folder(spec) != folder:
        raise InputError(f"{folder / SPEC} describes {spec.id}. Start Snakemake again.")
    resolve_name(STORE_JOBS[rule])(spec, context).write(folder / RECORD)


@contextmanager
def _attempted(folder: Path) -> Iterator[None]:
    """Tell `unleak status` where the job runs, and why it failed."""
    attempt = Attempt(host=platform.node(), slurm_job=os.environ.get("SLURM_JOB_ID"))
    attempt.write(folder / ATTEMPT)
    try:
        yield
    except Exception as error:
        with suppress(OSError):  # A full disk must not hide the first error.
            attempt.model_copy(update={"failure": in_one_line(error)}).write(folder / ATTEMPT)
        raise
