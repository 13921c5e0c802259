"""What the rules ask about a study: paths, inputs, and which artefacts still need a job.

docs/architecture.md explains how this keeps finished work.
"""

import re
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from unleak.errors import InputError
from unleak.pipeline.costs import Work, is_small, may_have_gpu
from unleak.pipeline.current import current_grid
from unleak.pipeline.job_server import SERVED_RULES, start_server
from unleak.pipeline.jobs import STORE_JOBS
from unleak.pipeline.layout import Layout
from unleak.pipeline.progress import waits
from unleak.pipeline.resources import own_gpu_choice, resources
from unleak.pipeline.runs import claim_study, pending, start_run
from unleak.pipeline.sharing import share_gpus
from unleak.pipeline.shown import replacement_notice, require_known_names, require_own_place
from unleak.pipeline.slurm import prepare_queue
from unleak.pipeline.snakemake import Job, unlock_after_kill
from unleak.pipeline.study_folder import StudyFolder
from unleak.reporting.outputs import STUDY_JOBS, left_out_tables
from unleak.settings.figures import settings_of
from unleak.store.paths import (
    ATTEMPT,
    DONE,
    PATH_VARIABLE,
    RECORD,
    SHARED_JOBS,
    SPEC,
    StudyPaths,
)
from unleak.store.usage import Usage
from unleak.study.grid import artefacts_of
from unleak.study.jobs import FigureOrder, SharedOrder, StoreOrder, TablesOrder
from unleak.study.loading import load_config
from unleak.study.specs import ModelSpec, Spec
from unleak.study.supplied import keep_private, missing_data_notice, require_supplied_data

NOTHING = "(?!)"
_WORTH_A_SERVER = 4
"""The fewest jobs for which a server is started."""
_AS_LAST_PRODUCED = (
    'The tables of "{}" are from other settings or code than today\'s, and its figures are drawn '
    "from them as they are. Run the study to bring all up to date."
)
_NOT_TO_REPORT = (
    'The results of "{}" are missing, or from other settings or code than these. Run the study '
    "first, with the same --config."
)


@contextmanager
def reported() -> Iterator[None]:
    """End Snakemake with the message alone. It removes its lock on the way out."""
    try:
        yield
    except InputError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None


class Plan(Layout):
    """Built once by the Snakefile, from Snakemake's `config` and `workflow`."""

    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        with reported():
            self.config = load_config(config)
            self.grid = grid = current_grid(self.config)
            if found := re.search(PATH_VARIABLE, str(self.config.results)):
                raise InputError(
                    f"Snakemake reads {found[0]} in results as a variable. Choose another folder, "
                    "or pass this one as --directory with results=."
                )
            unlock_after_kill()
        self._mirror = self.config.mirror and self.config.mirror.resolve()
        self._notices: str | None = None
        left_out = left_out_tables(grid)
        super().__init__(workflow, self.config.results, grid.study, grid.fingerprint, left_out)
        probed = list(dict.fromkeys(self._done(entry.probe) for entry in grid.entries))
        # Users' own files are read where they lie, which a compute node may not see.
        tasks = (entry.probe.model.tokens.data.task for entry in grid.entries)
        self.prepares_locally = all(task.is_users_own for task in tasks)
        self._folder = StudyFolder(self, probed, self.config.figures)

    @cached_property
    def _specs(self) -> dict[Path, Spec]:
        return {self._done(spec): spec for spec in artefacts_of(self.grid.entries).values()}

    def _done(self, spec: Spec) -> Path:
        return self.results / spec.folder / DONE

    @cached_property
    def _by_id(self) -> dict[tuple[str, str], Spec]:
        return {(spec.rule, spec.id): spec for spec in self._specs.values()}

    def resources(self, rule: str) -> dict[str, Any]:
        def work_of(wildcards: Any) -> Work:
            if rule == "share_gpu":
                return self._shared[wildcards.id]
            spec = self._by_id.get((rule, wildcards.get("id")))
            # Snakemake asks again when the job is ready, and by then `share_gpu` may have made it.
            return () if spec and (self.results / spec.folder / RECORD).exists() else spec

        return resources(self.config, work_of, self.snakemake.own_resources(rule))

    def _begin(self) -> None:
        """Claim the study, and say what its user should know.

        Input functions call this, as nothing else runs in a dry run or before Snakemake's lock.
        """
        if self._notices is not None:
            return
        grid, results, folder = self.grid, self.results, self._folder
        with reported():
            require_own_place(grid, self.config)
            if self.snakemake.runs_jobs:
                claim_study(results, grid.study)
                keep_private(grid, results, self._mirror)
            if self.snakemake.makes_report and not folder.is_current:
                raise InputError(_NOT_TO_REPORT.format(grid.study))
            if folder.only_redrawing and folder.last_produced(self.study):
                notices = [_AS_LAST_PRODUCED.format(grid.study) if folder.tables_outdated else None]
            else:
                notices = [replacement_notice(grid, results)]
                if self.snakemake.is_dry_run:
                    notices.append(missing_data_notice(self._pending, self._mirror))
        self._notices = "".join(f"{notice}\n" for notice in notices if notice)
        print(self._notices, end="", file=sys.stderr, flush=True)

    def unfinished(self, rule: str) -> str:
        """A wildcard constraint that leaves finished artefacts without a rule to redo them."""
        ids = [
            re.escape(spec.id)
            for done, spec in self._specs.items()
            if spec.rule == rule and not done.exists()
        ]
        return "|".join(ids) or NOTHING

    def inputs(self, rule: str) -> Callable[[Any], list[Any]]:
        def of_job(wildcards: Any) -> list[Any]:
            study = StudyPaths(self.results / wildcards.get("study", self.grid.study))
            if study == self.study:
                self._begin()
            if rule == "all":
                return self._folder.everything
            if rule in STUDY_JOBS:
                with reported():
                    if rule == "figure":
                        require_known_names(wildcards.name, study, self.config, self.grid)
                    return self._folder.inputs(rule, study, wildcards.get("name", ""))
            if rule == "share_gpu":
                return list(map(self._done, self._shared[wildcards.id][0].inputs))
            spec = self._by_id[rule, wildcards.id]
            shared = self._sharing_jobs.get(self._done(spec))
            return [*map(self._done, spec.inputs), *([shared] if shared else [])]

        return of_job

    @cached_property
    def _pending(self) -> list[Spec]:
        return pending(self.grid, self.results)

    @cached_property
    def _shared(self) -> dict[str, tuple[ModelSpec, ...]]:
        without_gpu = own_gpu_choice(self.snakemake.own_resources("train")) is False
        if not self.snakemake.is_for_cluster or without_gpu or self.config.device == "cpu":
            return {}
        untrained = (s for s in self._pending if not (self.results / s.folder / RECORD).exists())
        return share_gpus(untrained, self.config.slurm.models_per_gpu)

    @cached_property
    def _sharing_jobs(self) -> dict[Path, Path]:
        """The marker of the `share_gpu` job that a model's marker waits for."""
        return {
            self._done(spec): self.results / SHARED_JOBS / name / DONE
            for name, specs in self._shared.items()
            for spec in specs
        }

    def freeze(self) -> None:
        """Write the spec of each job that is about to run."""
        jobs = self.snakemake.jobs_to_run()
        about_to_run = [self._specs[output] for output in jobs if output in self._specs]
        queues = any(job.is_queued for job in jobs.values())
        with reported():
            require_supplied_data(about_to_run, self._mirror)
            if queues:
                prepare_queue(self.snakemake, self.results, self.grid.study)
            for line in waits(about_to_run, self.results):
                print(line, file=sys.stderr, flush=True)
            try:
                self._write_orders(about_to_run, jobs)
            except OSError as error:
                raise InputError(
                    f"{self.results} cannot be written ({error}). Free some space, or set results "
                    "to another folder."
                ) from None
        if not queues:
            self._start_server([job.rule for job in set(jobs.values())])
        self.snakemake.drop_idle_rate_limit()

    def _start_server(self, rules: list[str]) -> None:
        """A fork is safe on Linux. With a GPU it is untried, and saves little of a long job."""
        served = [rule for rule in rules if rule in SERVED_RULES]
        is_plain = sys.platform == "linux" and not self.snakemake.uses_conda
        if len(served) >= _WORTH_A_SERVER and is_plain and not may_have_gpu(self.config.device):
            entries = STORE_JOBS | STUDY_JOBS
            start_server(self.job(None, 1), sorted({entries[rule] for rule in served}))

    def _write_orders(self, specs: list[Spec], jobs: dict[Path, Job]) -> None:
        if specs or not self._folder.only_redrawing:
            start_run(self.config, self.grid)
        if self._folder.shows_other_models and not self._folder.only_redrawing:
            # Or a run that remakes a removed model, and then stops, would leave its old scores.
            self.tabulated.unlink(missing_ok=True)
        if self.tabulated in jobs:
            tables = TablesOrder(grid=self.grid, replaces_results=self._folder.tables_outdated)
            tables.write(self.tabulated.with_name(SPEC))
        one_output_each = {job: output for output, job in jobs.items()}
        for job, output in one_output_each.items():
            Usage.ask(job.log, job.minutes, job.memory_mb, anew=job.rule in STUDY_JOBS)
            if job.rule == "figure":
                order = FigureOrder(settings=settings_of(output.stem, self.config.figures))
                order.write(StudyPaths(output.parents[1]).figure_order(output.stem))
        for spec in specs:
            done = self._done(spec)
            StoreOrder(
                spec=spec.model_dump(mode="json"),
                device=jobs[done].device(self.config.device),
                mirror=self._mirror,
                checkpoint_minutes=self.config.checkpoint_minutes,
                jobs_per_gpu=self._jobs_per_gpu(spec, jobs[done]),
            ).write(done.with_name(SPEC))
            # A job that failed or was lost is now waiting again.
            done.with_name(ATTEMPT).unlink(missing_ok=True)
        for shared in set(self._sharing_jobs.values()) & jobs.keys():
            models = [done for done in jobs if self._sharing_jobs.get(done) == shared]
            SharedOrder(folders=tuple(done.parent for done in models)).write(shared.with_name(SPEC))
        keep_private(self.grid, self.results, self._mirror)

    def _jobs_per_gpu(self, spec: Spec, job: Job) -> int | None:
        """A cluster shares out its GPUs itself. Here, no two large models share one."""
        if job.is_queued:
            return None
        is_large = isinstance(spec, ModelSpec) and not is_small(spec)
        return 1 if is_large or spec.rule == "encode" else self.config.jobs_per_gpu

    def print_summary(self) -> None:
        is_reported = self.correlated.exists() and self.study.summary.exists()
        if is_reported and not self._folder.only_redrawing:
            print(f"\n{self.study.summary.read_text(encoding='utf-8')}")
            print(f"{self._notices or ''}Report: {self.study.report}\n", flush=True)
