"""The part of a plan that says where jobs write and how they start.

A cluster job reads the Snakefile again when it starts, perhaps days after it was queued. It gets
this part alone, from its environment, so that neither the study nor config.yaml is read again.
"""

import json
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

from snakemake.settings.types import DeploymentMethod

from unleak.pipeline.sharing import models_in
from unleak.store.outputs import FIGURES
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


class Layout:
    def __init__(self, workflow: Any, results: Path, study: str, fingerprint: str) -> None:
        self._workflow = workflow
        self.results = results
        self.study = StudyPaths(results / study)
        self.any_study = StudyPaths(results / "{study}")
        self.tabulated = self.study.states / fingerprint / TABULATED
        self.correlated = self.study.states / fingerprint / CORRELATED
        os.environ[_VARIABLE] = json.dumps([str(results), study, fingerprint])

    def job(self, wildcards: Any, threads: int) -> list[str]:
        """The words that start a job.

        Snakemake does not track a param that depends on `threads`, so neither a new core count
        nor a moved interpreter reruns anything.
        """
        python = [sys.executable, "-m", "unleak.cli.job"]
        if DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method:
            # That environment holds the dependencies, and the library comes from here.
            python = ["python", "-P", str(PACKAGE / "cli" / "conda_job.py")]
        return [*python, "--threads", str(threads), f"--cache={self.results / CACHE}"]

    def output(self, rule: str) -> Path:
        stage_folder = SHARED_JOBS if rule == "share_gpu" else STAGES[rule].stage_folder
        return self.results / stage_folder / "{id}" / DONE

    def shared_threads(self, wildcards: Any) -> int:
        return models_in(wildcards.id)

    def log(self, rule: str) -> Path:
        return self.output(rule).with_name(LOG)

    def known_figures(self) -> str:
        return "|".join(FIGURES)


class QueuedPlan(Layout):
    """Admits any job and asks for no input: the run that queued the job has seen to both."""

    @classmethod
    def inherit(cls, workflow: Any) -> Self:
        if _VARIABLE not in os.environ:
            raise SystemExit(f"This job lacks {_VARIABLE}. Jobs must get Snakemake's environment.")
        results, study, fingerprint = json.loads(os.environ[_VARIABLE])
        return cls(workflow, Path(results), study, fingerprint)

    def unfinished(self, rule: str) -> str:
        return ".+"

    def resources(self, rule: str) -> dict[str, Any]:
        return {}

    def inputs(self, rule: str) -> Callable[[Any], list[Path]]:
        return self._no_inputs

    def _no_inputs(self, wildcards: Any) -> list[Path]:
        return []

    everything = tabulate_inputs = correlate_inputs = figure_inputs = report_inputs = _no_inputs
