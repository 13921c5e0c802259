"""The part of a plan that says where jobs write and how they start.

A cluster job reads the Snakefile again when it starts, perhaps days after it was queued. It gets
this part alone, from its environment, so that neither the study nor config.yaml is read again.
"""

import json
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, Self

from unleak.pipeline.sharing import models_in
from unleak.pipeline.snakemake import Snakemake
from unleak.reporting.outputs import FIGURES, TABLES, table_files, tables_of
from unleak.store.paths import (
    CACHE,
    CORRELATED,
    DONE,
    LOG,
    PACKAGE,
    SHARED_JOBS,
    TABULATED,
    StudyPaths,
)
from unleak.study.specs import STAGES

_VARIABLE = "UNLEAK_LAYOUT"


def captioned(files: Sequence[Path], report: Callable[..., Any]) -> list[Any]:
    """Mark the tables that people read for `snakemake --report`, with Snakemake's `report`."""
    return [
        report(file, f"../report/{file.stem}.rst", category="Tables", labels={"table": file.stem})
        if file.suffix == ".csv" and TABLES[file.stem].printable
        else file
        for file in files
    ]


def job_words(snakemake: Snakemake, results: Path, threads: int) -> list[str]:
    """The words that start a job.

    Snakemake does not track a param that depends on `threads`, so neither a new core count nor a
    moved interpreter reruns anything.
    """
    python = [sys.executable, "-m", "unleak.cli.job"]
    if snakemake.uses_conda:
        # That environment holds the dependencies, and the library comes from here.
        python = ["python", "-P", str(PACKAGE / "cli" / "conda_job.py")]
    return [*python, "--threads", str(threads), f"--cache={results / CACHE}"]


class Layout:
    figures = "|".join(FIGURES)
    prepares_locally = False

    def __init__(
        self, workflow: Any, results: Path, study: str, fingerprint: str, left_out: Sequence[str]
    ) -> None:
        self.snakemake = Snakemake(workflow)
        self.results, self.left_out = results, left_out
        self.study = paths = StudyPaths(results / study)
        self.any_study = StudyPaths(results / "{study}")
        self.tabulated, self.correlated = (
            paths.states / fingerprint / marker for marker in (TABULATED, CORRELATED)
        )
        self.tables = [*table_files(paths, tables_of("tabulate", left_out)), paths.description]
        self.correlations = table_files(paths, tables_of("correlate", left_out))
        os.environ[_VARIABLE] = json.dumps([str(results), study, fingerprint, left_out])

    def job(self, wildcards: Any, threads: int) -> list[str]:
        return job_words(self.snakemake, self.results, threads)

    def output(self, rule: str) -> Path:
        stage_folder = SHARED_JOBS if rule == "share_gpu" else STAGES[rule].stage_folder
        return self.results / stage_folder / "{id}" / DONE

    def shared_threads(self, wildcards: Any) -> int:
        return models_in(wildcards.id)

    def log(self, rule: str) -> Path:
        return self.output(rule).with_name(LOG)


class QueuedPlan(Layout):
    """Admits any job and asks for no input: the run that queued the job has seen to both."""

    @classmethod
    def inherit(cls, workflow: Any) -> Self:
        if _VARIABLE not in os.environ:
            raise SystemExit(f"This job lacks {_VARIABLE}. Jobs must get Snakemake's environment.")
        results, *rest = json.loads(os.environ[_VARIABLE])
        return cls(workflow, Path(results), *rest)

    def unfinished(self, rule: str) -> str:
        return ".+"

    def resources(self, rule: str) -> dict[str, Any]:
        return {}

    def inputs(self, rule: str) -> Callable[[Any], list[Path]]:
        return lambda wildcards: []
