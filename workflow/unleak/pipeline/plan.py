"""What the rules ask about a study: paths, inputs, and which artefacts still need a job.

docs/architecture.md explains how this keeps finished work.
"""

import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any

from snakemake.io import ancient

from unleak.errors import InputError
from unleak.pipeline.code_stamps import is_up_to_date
from unleak.pipeline.costs import Work
from unleak.pipeline.layout import Layout
from unleak.pipeline.resources import own_gpu_choice, resources
from unleak.pipeline.runs import claim_study, pending, start_run, unlock_after_kill
from unleak.pipeline.sharing import share_gpus
from unleak.pipeline.shown import has_unfinished_run, replacement_notice
from unleak.pipeline.slurm import keep_requeueing, require_passable
from unleak.settings.config import Device
from unleak.store.outputs import FIGURES
from unleak.store.paths import (
    ATTEMPT,
    CACHE,
    CORRELATED,
    DONE,
    FIGURE_FORMATS,
    PATH_VARIABLE,
    RECORD,
    SHARED_JOBS,
    SPEC,
    StudyPaths,
)
from unleak.study.grid import expand
from unleak.study.jobs import SharedOrder, StoreOrder, TablesOrder
from unleak.study.loading import load_config, load_study
from unleak.study.specs import ModelSpec, Spec
from unleak.study.supplied import keep_private, missing_data_notice, require_supplied_data

NOTHING = "(?!)"
_AS_LAST_PRODUCED = (
    'The tables of "{}" are from other settings or code than today\'s, and its figures are drawn '
    "from them as they are. Run the study to bring all up to date."
)


@contextmanager
def _reported() -> Iterator[None]:
    """End Snakemake with the message alone. It removes its lock on the way out."""
    try:
        yield
    except InputError as error:
        print(error, file=sys.stderr)
        raise SystemExit(2) from None


class Plan(Layout):
    """Built once by the Snakefile, from Snakemake's `config` and `workflow`."""

    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        with _reported():
            self.config = load_config(config)
            self.grid = expand(load_study(self.config))
            if found := re.search(PATH_VARIABLE, str(self.config.results)):
                raise InputError(
                    f"Snakemake reads {found[0]} in results as a variable. Choose another folder, "
                    "or pass this one as --directory with results=."
                )
            unlock_after_kill()
        self._mirror = self.config.mirror and self.config.mirror.resolve()
        self._notices: str | None = None
        super().__init__(workflow, self.config.results, self.grid.study, self.grid.fingerprint)

    @cached_property
    def _specs(self) -> dict[Path, Spec]:
        lineages = (entry.probe.lineage() for entry in self.grid.entries)
        return {self._done(spec): spec for lineage in lineages for spec in lineage}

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

        return resources(self.config, work_of, self._own_resources(rule))

    def _own_resources(self, rule: str) -> dict[str, object]:
        given = self._workflow.resource_settings._parsed_overwrite_resources.get(rule, {})
        return {name: resource.raw for name, resource in given.items()}

    def _begin(self) -> None:
        """Claim the study, and say what its user should know.

        Input functions call this, as nothing else runs in a dry run or before Snakemake's lock.
        """
        if self._notices is not None:
            return
        workflow, grid, results = self._workflow, self.grid, self.results
        with _reported():
            if workflow.executor_plugin and not workflow.dryrun:
                claim_study(results, grid.study)
                keep_private(grid, results, self._mirror)
            if self._only_redrawing and self._last_produced(grid.study):
                notices = [_AS_LAST_PRODUCED.format(grid.study) if self._tables_outdated else None]
            else:
                notices = [replacement_notice(grid, results)]
                if workflow.dryrun:
                    notices.append(missing_data_notice(self._pending, self._mirror))
        self._notices = "".join(f"{notice}\n" for notice in notices if notice)
        print(self._notices, end="", file=sys.stderr, flush=True)

    # The store

    def unfinished(self, rule: str) -> str:
        """A wildcard constraint that leaves finished artefacts without a rule to redo them."""
        ids = [
            re.escape(spec.id)
            for done, spec in self._specs.items()
            if spec.rule == rule and not done.exists()
        ]
        return "|".join(ids) or NOTHING

    def inputs(self, rule: str) -> Callable[[Any], list[Path]]:
        def of_job(wildcards: Any) -> list[Path]:
            self._begin()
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
        workflow = self._workflow
        # A dry run executes nothing, and only its limit on jobs shows that it is for a cluster.
        on_cluster = (
            workflow.resource_settings.nodes if workflow.dryrun else not workflow.local_exec
        )
        without_gpu = own_gpu_choice(self._own_resources("train")) is False
        if not on_cluster or without_gpu or self.config.device == "cpu":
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

    # The study's folder. File times never count here: its markers say what is up to date.

    @cached_property
    def probed(self) -> list[Path]:
        return list(dict.fromkeys(self._done(entry.probe) for entry in self.grid.entries))

    @property
    def everything(self) -> list[Path]:
        tables = [self.tabulated, self.correlated, *self.study.tabulated, *self.study.correlated]
        return [*self.probed, *tables, *self.study.drawn]

    @cached_property
    def _shows_other_models(self) -> bool:
        return not all(path.exists() for path in (self.tabulated, *self.probed))

    @cached_property
    def _tables_outdated(self) -> bool:
        is_settled = is_up_to_date(self.study, "tabulate") and not has_unfinished_run(self.study)
        return self._shows_other_models or not is_settled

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

    def _follow(self, study: str, paths: Iterable[Path], redo: Path | None = None) -> list[Any]:
        """Inputs that rerun their job only if they are missing, forced, or about to change.

        With `redo`, which is an output of that job, it runs in any case. Snakemake would keep a
        file that exists even with all of its inputs still to make, so it must be forced.
        """
        if redo:
            self._workflow.dag.forcefiles.add(str(redo))
        changing = self._tables_outdated and not self._last_produced(study)
        # Snakemake overlooks a forced job whose ancient inputs come from another job that runs.
        if redo or changing or self._workflow.dag_settings.forcerun:
            return list(paths)
        return [ancient(path) for path in paths]

    def tabulate_inputs(self, wildcards: Any) -> list[Any]:
        self._begin()
        if self._tables_outdated and not self._only_redrawing:
            return self._follow(self.grid.study, self.probed, self.tabulated)
        return [ancient(path) for path in self.probed]

    def correlate_inputs(self, wildcards: Any) -> list[Any]:
        study = self.study
        is_current = self.correlated.exists() and is_up_to_date(study, "correlate")
        # Or a lost table's job would hide from Snakemake the outdated figures behind this one.
        is_between = not (is_up_to_date(study, "report") or all(map(Path.exists, study.tabulated)))
        redo = (is_between or not is_current) and not self._only_redrawing
        return self._follow(self.grid.study, [self.tabulated], self.correlated if redo else None)

    def figure_inputs(self, wildcards: Any) -> list[Any]:
        study, name = StudyPaths(self.results / wildcards.study), wildcards.name
        redo = None if is_up_to_date(study, "figure", name) else study.figure(name, "pdf")
        return self._follow(wildcards.study, self._tables_of(wildcards.study), redo)

    def report_inputs(self, wildcards: Any) -> list[Any]:
        study = StudyPaths(self.results / wildcards.study)
        inputs = [*self._tables_of(wildcards.study), *(study.figure(f, "png") for f in FIGURES)]
        redo = None if is_up_to_date(study, "report") else study.report
        return self._follow(wildcards.study, inputs, redo)

    def _tables_of(self, study: str) -> list[Path]:
        if study == self.grid.study:
            self._begin()
            return self._last_produced(study) or [self.correlated]
        # For another study that has never run, Snakemake then names this file as missing.
        return self._last_produced(study) or [StudyPaths(self.results / study).table("models")]

    # Hooks

    def freeze(self) -> None:
        """Write the spec of each job that is about to run."""
        jobs = list(self._workflow.dag.needrun_jobs())
        by_output = {Path(output): job for job in jobs for output in job.output}
        about_to_run = [self._specs[output] for output in by_output if output in self._specs]
        queued = next((job for job in jobs if not job.is_local), None)
        with _reported():
            require_supplied_data(about_to_run, self._mirror)
            if queued:
                self._require_passable()
            try:
                self._write_orders(about_to_run, by_output)
            except OSError as error:
                raise InputError(
                    f"{self.results} cannot be written ({error}). Free some space, or set results "
                    "to another folder."
                ) from None
        if queued:
            self._prepare_cluster(self._workflow.scheduler.get_executor(queued))
        self._drop_idle_rate_limit()

    def _drop_idle_rate_limit(self) -> None:
        """Under any limit, each finished job leaves Snakemake one more timer, for good.

        They wake its scheduler every second, which costs a tenth of a core after fifty jobs. Its
        default of 100 jobs a second is never reached, and a user's lower one stays.
        """
        scheduler = self._workflow.scheduler
        if (limit := scheduler.job_rate_limiter) and limit.max_jobs >= 100 * limit.timespan:
            scheduler.job_rate_limiter = None

    def _write_orders(self, specs: list[Spec], jobs: dict[Path, Any]) -> None:
        if specs or not self._only_redrawing:
            start_run(self.config, self.grid)
        if self._shows_other_models and not self._only_redrawing:
            # Or a run that remakes a removed model, and then stops, would leave its old scores.
            self.tabulated.unlink(missing_ok=True)
        if self.tabulated in jobs:
            tables = TablesOrder(grid=self.grid, replaces_results=self._tables_outdated)
            tables.write(self.tabulated.with_name(SPEC))
        for spec in specs:
            done = self._done(spec)
            StoreOrder(
                spec=spec.model_dump(mode="json"),
                device=self._device(jobs[done]),
                mirror=self._mirror,
                checkpoint_minutes=self.config.checkpoint_minutes,
            ).write(done.with_name(SPEC))
            # A job that failed or was lost is now waiting again.
            done.with_name(ATTEMPT).unlink(missing_ok=True)
        for shared in set(self._sharing_jobs.values()) & jobs.keys():
            models = [done for done in jobs if self._sharing_jobs.get(done) == shared]
            SharedOrder(folders=tuple(done.parent for done in models)).write(shared.with_name(SPEC))
        keep_private(self.grid, self.results, self._mirror)

    def _device(self, job: Any) -> Device:
        """On a cluster, a job must use the GPU that it is given, and may use no other."""
        if job.is_local or self.config.device == "cpu":
            return self.config.device
        given = job.resources.get("gpu") or "gpu" in job.resources.get("gres", "")
        return "cuda" if given else "cpu"

    def _require_passable(self) -> None:
        workflow = self._workflow
        words = [workflow.main_snakefile, self.results, *workflow.overwrite_configfiles]
        words += workflow.config_settings.config_args or ()
        as_script = getattr(workflow.executor_settings, "pass_command_as_script", True)
        require_passable(sys.executable, Path.cwd(), self.grid.study, words, as_script=as_script)

    def _prepare_cluster(self, executor: Any) -> None:
        # The Snakemake inside each job writes to the user's cache, and home may be read-only
        # there. Hugging Face keeps its place, where `fetch_model` finds the user's token.
        cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
        os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
        os.environ["XDG_CACHE_HOME"] = str((self.results / CACHE).absolute())
        if self._workflow.executor_plugin.name == "slurm":
            seconds = self._workflow.executor_settings.init_seconds_before_status_checks
            keep_requeueing(executor.run_uuid, max(1, seconds))

    def print_summary(self) -> None:
        if not self._only_redrawing and self.correlated.exists() and self.study.summary.exists():
            print(f"\n{self.study.summary.read_text(encoding='utf-8')}")
            print(f"{self._notices or ''}Report: {self.study.report}\n", flush=True)
