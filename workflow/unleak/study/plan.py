"""What the rules ask about a study: paths, inputs, and which artefacts still need a job.

docs/architecture.md explains how this keeps finished work.
"""

import re
import sys
from collections.abc import Callable, Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.settings.types import DeploymentMethod

from unleak.errors import InputError
from unleak.study.grid import expand
from unleak.study.jobs import StoreOrder, TablesOrder
from unleak.study.loading import load_config, load_study
from unleak.study.outputs import FIGURES
from unleak.study.paths import CORRELATED, DONE, FIGURE_FORMATS, SPEC, TABULATED, StudyPaths
from unleak.study.specs import STAGES, Spec

NOTHING = "(?!)"


class Plan:
    """Built once by the Snakefile, from Snakemake's `config` and `workflow`."""

    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        self._workflow = workflow
        try:
            self.config = load_config(config)
            self.grid = expand(load_study(self.config))
        except InputError as error:
            print(error, file=sys.stderr)
            raise SystemExit(2) from None
        self.results = self.config.results
        self.study = StudyPaths(self.results / self.grid.study)
        self.any_study = StudyPaths(self.results / "{study}")
        state = self.study.states / self.grid.fingerprint
        self.tabulated = state / TABULATED
        self.correlated = state / CORRELATED

    @cached_property
    def _specs(self) -> dict[Path, Spec]:
        lineages = (entry.probe.lineage() for entry in self.grid.entries)
        return {self._done(spec): spec for lineage in lineages for spec in lineage}

    def _done(self, spec: Spec) -> Path:
        return self.results / spec.folder / DONE

    def job(self, wildcards: Any, threads: int) -> list[str]:
        """The words that start a job.

        Snakemake does not track a param that depends on `threads`, so neither a new core count
        nor a moved interpreter reruns anything.
        """
        python = [sys.executable]
        if DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method:
            # That environment holds the dependencies, and the library comes from here.
            python = ["env", f"PYTHONPATH={Path(__file__).parents[2]}", "python"]
        return [*python, "-m", "unleak.cli.job", "--threads", str(threads)]

    # The store

    def output(self, rule: str) -> Path:
        return self.results / STAGES[rule].shelf / "{id}" / DONE

    def log(self, rule: str) -> Path:
        return self.output(rule).with_name("job.log")

    def unfinished(self, rule: str) -> str:
        """A wildcard constraint that leaves finished artefacts without a rule to redo them."""
        ids = [
            re.escape(spec.id)
            for done, spec in self._specs.items()
            if spec.rule == rule and not done.exists()
        ]
        return "|".join(ids) or NOTHING

    def inputs(self, rule: str) -> Callable[[Any], list[Path]]:
        def lookup(wildcards: Any) -> list[Path]:
            spec = self._specs[self.results / STAGES[rule].shelf / wildcards.id / DONE]
            return [self._done(needed) for needed in spec.inputs]

        return lookup

    # The study's folder. File times never count here: its markers say what is up to date.

    @cached_property
    def probed(self) -> list[Path]:
        return list(dict.fromkeys(self._done(entry.probe) for entry in self.grid.entries))

    @property
    def everything(self) -> list[Path]:
        tables = [self.tabulated, self.correlated, *self.study.tabulated, *self.study.correlated]
        return [*self.probed, *tables, *self.study.drawn]

    @cached_property
    def _tables_outdated(self) -> bool:
        return not all(path.exists() for path in (self.tabulated, *self.probed))

    @property
    def _only_redrawing(self) -> bool:
        # Snakemake sets the targets after it has read the Snakefile, before input functions run.
        drawn = {f".{end}" for end in (*FIGURE_FORMATS, "html")}
        targets = self._workflow.dag_settings.targets
        return bool(targets) and all(Path(target).suffix in drawn for target in targets)

    def _last_produced(self, study: str) -> list[Path]:
        """The marker to draw from as it is, unless this run should bring the tables up to date."""
        if study == self.grid.study and not self._only_redrawing:
            return []
        return sorted(StudyPaths(self.results / study).states.glob(f"*/{CORRELATED}"))

    def _follow(self, study: str, paths: Iterable[Path]) -> list[Any]:
        """Inputs that rerun their job only if they are missing, forced, or about to change."""
        changing = self._tables_outdated and not self._last_produced(study)
        if changing or self._workflow.dag_settings.forcerun:
            return list(paths)
        return [ancient(path) for path in paths]

    def known_figures(self) -> str:
        return "|".join(FIGURES)

    def tabulate_inputs(self, wildcards: Any) -> list[Any]:
        return [ancient(path) for path in self.probed]

    def correlate_inputs(self, wildcards: Any) -> list[Any]:
        return self._follow(self.grid.study, [self.tabulated])

    def figure_inputs(self, wildcards: Any) -> list[Any]:
        markers = self._last_produced(wildcards.study)
        if not markers and wildcards.study == self.grid.study:
            markers = [self.correlated]
        # For another study that has never run, Snakemake then names this file as missing.
        absent = [StudyPaths(self.results / wildcards.study).table("models")]
        return self._follow(wildcards.study, markers or absent)

    def report_inputs(self, wildcards: Any) -> list[Any]:
        study = StudyPaths(self.results / wildcards.study)
        figures = [study.figure(name, "png") for name in FIGURES]
        return self.figure_inputs(wildcards) + self._follow(wildcards.study, figures)

    # Hooks

    def freeze(self) -> None:
        """Write the spec of each job that is about to run."""
        if self._tables_outdated and not self._only_redrawing:
            # Or a run that remakes a removed model, and then stops, would leave its old scores.
            self.tabulated.unlink(missing_ok=True)
        mirror = self.config.mirror and self.config.mirror.resolve()
        for job in self._workflow.dag.needrun_jobs():
            for output in map(Path, job.output):
                if output == self.tabulated:
                    tables = TablesOrder(grid=self.grid, replaces_results=self._tables_outdated)
                    tables.write(output.with_name(SPEC))
                elif spec := self._specs.get(output):
                    frozen = spec.model_dump(mode="json")
                    order = StoreOrder(spec=frozen, device=self.config.device, mirror=mirror)
                    order.write(output.with_name(SPEC))

    def print_summary(self) -> None:
        if not self._only_redrawing and self.correlated.exists() and self.study.summary.exists():
            print(f"\n{self.study.summary.read_text(encoding='utf-8')}")
            print(f"Report: {self.study.report}\n", flush=True)
