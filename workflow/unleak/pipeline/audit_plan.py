"""What workflow/rules/compare.smk asks about the audits of a comparison."""

from pathlib import Path
from typing import Any

from unleak.pipeline.layout import job_words
from unleak.pipeline.plan import reported
from unleak.pipeline.resources import resources
from unleak.pipeline.slurm import prepare_queue
from unleak.pipeline.snakemake import Snakemake, unlock_after_kill
from unleak.store.paths import DONE, LOG, SPEC
from unleak.study.jobs import StoreOrder
from unleak.study.loading import load_config
from unleak.study.specs import AuditSpec


class AuditPlan:
    """Snakemake works in the comparison's folder, so all paths start there."""

    output = AuditSpec.stage_folder / "{id}" / DONE
    log = output.with_name(LOG)

    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        self._snakemake, self._config = Snakemake(workflow), load_config(config["settings"])
        specs = {spec.id: spec for spec in map(AuditSpec.model_validate, config["audits"])}
        self.targets = [spec.folder / DONE for spec in specs.values()]
        self._specs = dict(zip(self.targets, specs.values(), strict=True))
        own = self._snakemake.own_resources(AuditSpec.rule)
        self.resources = resources(self._config, lambda wildcards: specs[wildcards.id], own)
        if workflow.is_main_process:
            unlock_after_kill()

    def job(self, wildcards: Any, threads: int) -> list[str]:
        return job_words(self._snakemake, Path(), threads)

    def freeze(self) -> None:
        """Write the spec of each job that is about to run."""
        jobs = self._snakemake.jobs_to_run()
        for done, job in jobs.items():
            spec, device = self._specs[done], job.device(self._config.device)
            order = StoreOrder(spec=spec.model_dump(mode="json"), device=device, mirror=None)
            order.write(done.with_name(SPEC))
        if any(job.is_queued for job in jobs.values()):
            with reported():
                prepare_queue(self._snakemake, Path(), "")
