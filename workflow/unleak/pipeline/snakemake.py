"""All that unleak needs of Snakemake beyond its rule language and its command line.

None of this is documented, so tests/workflow/test_snakemake.py checks each part against the
installed Snakemake. No other module imports Snakemake or looks inside its `workflow`.
"""

import shutil
import sys
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from snakemake.io import ancient
from snakemake.settings.types import DeploymentMethod

from unleak.pipeline.runs import SIGNATURES
from unleak.settings.config import Device
from unleak.store.locks import is_locked, sign_in, signatures

_LOCKS = Path(".snakemake/locks")


@dataclass(frozen=True)
class Job:
    rule: str
    log: Path
    minutes: int | None
    memory_mb: int | None
    """The memory and the time are what a job's first attempt asks a cluster for."""
    is_queued: bool
    """Whether it goes to a cluster."""
    has_gpu: bool

    def device(self, configured: Device) -> Device:
        """On a cluster, a job must use the GPU that it is given, and may use no other."""
        if not self.is_queued or configured == "cpu":
            return configured
        return "cuda" if self.has_gpu else "cpu"


@dataclass(frozen=True)
class Snakemake:
    """The one that is reading the Snakefile."""

    _workflow: Any

    @property
    def uses_conda(self) -> bool:
        return DeploymentMethod.CONDA in self._workflow.deployment_settings.deployment_method

    def own_resources(self, rule: str) -> dict[str, object]:
        """What the user gave that rule with `--set-resources`."""
        given = self._workflow.resource_settings.overwrite_resources.get(rule, {})
        return {name: getattr(resource, "raw", resource) for name, resource in given.items()}

    # Known only after the Snakefile is read, by the time that input functions run.

    @property
    def is_dry_run(self) -> bool:
        return bool(self._workflow.dryrun)

    @property
    def runs_jobs(self) -> bool:
        """Neither a dry run does, nor a question such as `--summary`."""
        return bool(self._workflow.executor_plugin) and not self.is_dry_run

    @property
    def makes_report(self) -> bool:
        """Whether it was started with `--report`, and so packs the results as they are."""
        flags = {word.partition("=")[0] for word in sys.argv}
        return not self.runs_jobs and not flags.isdisjoint({"--report", "--reporter"})

    @property
    def is_for_cluster(self) -> bool:
        # A dry run executes nothing, and only its limit on jobs shows that it is for a cluster.
        if self.is_dry_run:
            return bool(self._workflow.resource_settings.nodes)
        return not self._workflow.local_exec

    @property
    def targets(self) -> list[Path]:
        return list(map(Path, self._workflow.dag_settings.targets))

    @property
    def forces_some_rules(self) -> bool:
        return bool(self._workflow.dag_settings.forcerun)

    def force(self, output: Path) -> None:
        """Run its job. Snakemake would keep a file even with all of its inputs still to make."""
        self._workflow.dag.forcefiles.add(str(output))

    # Known only in `onstart`.

    def jobs_to_run(self) -> dict[Path, Job]:
        """The jobs that will run, by each of their outputs."""
        return {
            Path(output): Job(
                rule=job.rule.name,
                log=Path(job.log[0]),
                minutes=job.resources.get("runtime"),
                memory_mb=job.resources.get("mem_mb"),
                is_queued=not job.is_local,
                has_gpu=bool(job.resources.get("gpu")) or "gpu" in job.resources.get("gres", ""),
            )
            for job in self._workflow.dag.needrun_jobs()
            for output in job.output
        }

    @property
    def words_for_queued_jobs(self) -> list[object]:
        """The paths and settings that it writes into the command of each."""
        given = self._workflow.config_settings
        return [self._workflow.main_snakefile, *given.configfiles, *(given.config_args or ())]

    @property
    def queues_scripts(self) -> bool:
        """Slurm's plugin may instead put a job's whole command in double quotes."""
        return bool(getattr(self._workflow.executor_settings, "pass_command_as_script", True))

    def slurm_run(self) -> tuple[str, float] | None:
        """The name that its Slurm jobs share, and the seconds until it first asks after them."""
        workflow = self._workflow
        if workflow.executor_plugin.name != "slurm":
            return None
        queued = next(job for job in workflow.dag.needrun_jobs() if not job.is_local)
        name = workflow.scheduler.get_executor(queued).run_uuid
        return name, workflow.executor_settings.init_seconds_before_status_checks

    def drop_idle_rate_limit(self) -> None:
        """Remove Snakemake's limit on starting jobs, under which each finished job leaves a timer
        for good.

        They wake its scheduler every second, which costs a tenth of a core after fifty jobs. Its
        default of 100 jobs a second is never reached, and a user's lower one stays.
        """
        scheduler = self._workflow.scheduler
        if (limit := scheduler.job_rate_limiter) and limit.max_jobs >= 100 * limit.timespan:
            scheduler.job_rate_limiter = None


def timeless(inputs: Iterable[Path]) -> list[Any]:
    """Inputs whose file times rerun nothing."""
    return list(map(ancient, inputs))


def unlock_after_kill() -> None:
    """Do what `snakemake --unlock` does, if a run here was killed and no other is alive."""
    own = sign_in(SIGNATURES)
    others = signatures(SIGNATURES) - {own}
    if others and not any(map(is_locked, others)):
        shutil.rmtree(_LOCKS, ignore_errors=True)
        for signature in others:
            signature.unlink(missing_ok=True)
