"""`python -m unleak.cli.job RULE OUTPUT`: what each rule of the workflow runs. Not for users."""

import argparse
import os
import sys
from pathlib import Path
from pkgutil import resolve_name

from filelock import FileLock

from unleak.errors import InputError
from unleak.study.jobs import Site, StoreOrder
from unleak.study.paths import LOCK, RECORD, SPEC
from unleak.study.settings.base import explained
from unleak.study.specs import STAGES

# Imported by name, so that a job loads only the libraries that it needs.
STORE_JOBS = {
    "download": "unleak.data.download:download",
    "fetch_model": "unleak.data.pretrained:fetch_model",
    "prepare": "unleak.data.prepare:prepare",
    "tokenize": "unleak.data.tokens:tokenize",
    "train": "unleak.training.job:train",
    "probe": "unleak.probing.job:probe",
}
STUDY_JOBS = {
    "tabulate": "unleak.reporting.tabulate:tabulate",
    "correlate": "unleak.reporting.correlate:correlate",
    "figure": "unleak.reporting.figures.job:draw_figure",
    "report": "unleak.reporting.report:write_report",
}
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",
)


def run_store_job(rule: str, done: Path) -> None:
    """Make the artefact whose marker is `done`, unless it is there already."""
    folder = done.parent.absolute()
    # A job of an earlier, killed Snakemake may still be at work here, or have finished since.
    with FileLock(folder / LOCK):
        if not (folder / RECORD).exists():
            order = StoreOrder.read(folder / SPEC)
            with explained(f"{folder / SPEC} was planned by another version of unleak"):
                spec = STAGES[rule].model_validate(order.spec)
            results = folder.parents[len(spec.folder.parts) - 1]
            site = Site(results, order.device, order.mirror)
            if site.folder(spec) != folder:
                raise InputError(f"{folder / SPEC} describes {spec.id}. Start Snakemake again.")
            resolve_name(STORE_JOBS[rule])(spec, site).write(folder / RECORD)
        done.touch()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("rule", choices=[*STORE_JOBS, *STUDY_JOBS])
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    # Before any numerical library loads: the thread count decides the order of sums.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(arguments.threads)))
    try:
        if arguments.rule in STORE_JOBS:
            run_store_job(arguments.rule, arguments.output)
        else:
            resolve_name(STUDY_JOBS[arguments.rule])(arguments.output)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
