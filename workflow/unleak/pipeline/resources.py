"""What a job asks a cluster for. A guess that proves too low costs a retry, not the work done."""

import math
from collections.abc import Callable, Mapping
from typing import Any

from unleak.pipeline.costs import Needs, Work, needs
from unleak.settings.config import Config


def resources(
    config: Config, work_of: Callable[[Any], Work], own: Mapping[str, object] | None = None
) -> dict[str, Any]:
    """A rule's `resources`, from the work behind its wildcards. Each retry asks for double.

    `own` is what the user gave that rule with `--set-resources`. Snakemake lays it over these.
    """
    slurm, own = config.slurm, own or {}
    chosen = own_gpu_choice(own)

    def first(wildcards: Any) -> Needs:
        return needs(work_of(wildcards), gpus=config.device != "cpu" and chosen is not False)

    def runtime(wildcards: Any, attempt: int) -> int:
        return _grown(first(wildcards).minutes, attempt, 60 * slurm.max_hours)

    def mem_mb(wildcards: Any, attempt: int) -> int:
        return _grown(1000 * first(wildcards).memory_gb, attempt, 1000 * slurm.max_memory_gb)

    def by_gpu(with_gpu: object, without: object = None) -> object:
        if with_gpu == without:
            return with_gpu
        return lambda wildcards: with_gpu if chosen or first(wildcards).gpu else without

    # Snakemake's plugin would send a `gpu_model` as `--gpus` beside any `gres`.
    request: dict[str, object] = {"gpu": 1, "gpu_model": slurm.gpu_model}
    if "gpu" in str(own.get("gres")):
        request = {}
    elif slurm.gpu_option == "gres" and "gpu" not in own:
        request = {"gres": ":".join(filter(None, ["gpu", slurm.gpu_model, "1"]))}
    asked = {
        "runtime": runtime,
        "mem_mb": mem_mb,
        **{name: by_gpu(value) for name, value in request.items()},
        "slurm_partition": by_gpu(slurm.gpu_partition or slurm.partition, slurm.partition),
        "slurm_account": slurm.account,
    }
    return {name: value for name, value in asked.items() if value is not None}


def own_gpu_choice(own: Mapping[str, object]) -> bool | None:
    """Whether the user's own resources give a rule's jobs a GPU. None if they do not say."""
    if "gpu" in str(own.get("gres")):
        return True
    return str(own["gpu"]) != "0" if "gpu" in own else None


def _grown(first: float, attempt: int, limit: float) -> int:
    # Never 0, which Slurm reads as no limit.
    return max(1, min(math.ceil(first * (1 << (attempt - 1))), math.floor(limit)))
