"""Models per GPU hour against the plain script: `python benchmarks/gpu_hour.py`.

The models are the sweep's, half of them with `sd`. Both sides train, evaluate and embed. Neither
probes, as a BiGRU's probes take no GPU on a cluster. Our jobs each start a process and store all
their files. The script is in a process that is warm already, and stores nothing.
"""

import argparse
import subprocess
import tempfile
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import JOB, job_command, ratio, record, seconds_of
from sweep import STUDY, embed, plain_training
from threadpoolctl import threadpool_limits

from unleak.pipeline.jobs import make_here
from unleak.settings.study import Study
from unleak.store.model_records import ModelRecord
from unleak.store.paths import DONE, RECORD, SHARED_JOBS, SPEC
from unleak.study.grid import expand
from unleak.study.jobs import JobContext, SharedOrder
from unleak.study.specs import ModelSpec


def models(seeds: Sequence[int], steps: int) -> list[ModelSpec]:
    study = STUDY | {"seeds": list(seeds), "training": STUDY["training"] | {"steps": steps}}
    return [entry.probe.model for entry in expand(Study.model_validate(study)).entries]


def script(specs: list[ModelSpec], context: JobContext) -> None:
    for spec in specs:
        model, corpus, _ = plain_training(spec, context, lambda *_: np.nan)
        embed(model, corpus, np.arange(len(corpus.rows)))


def jobs(specs: list[ModelSpec], context: JobContext, *, shared: bool) -> None:
    commands = [job_command(spec, context) for spec in specs]
    if shared:
        folder = context.results / SHARED_JOBS / str(len(specs))
        SharedOrder(folders=tuple(map(context.folder, specs))).write(folder / SPEC)
        commands = [[*JOB, "share_gpu", str(folder / DONE)]]
    for command in commands:
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    for spec in specs:
        # A shared job passes over a model that fails, and one that diverges ends early.
        if ModelRecord.read(context.folder(spec) / RECORD).outcome.status == "diverged":
            raise RuntimeError(f"{spec.id} diverged.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    parser.add_argument("--steps", type=int, default=30_000, help="By default the paper's.")
    parser.add_argument("--models-per-gpu", type=int, nargs="+", choices=[1, 2, 4, 8, 16])
    arguments = parser.parse_args()
    threadpool_limits(1)  # As in a job. More threads only slow the small logistic probes.
    with tempfile.TemporaryDirectory() as folder:
        context, pair = JobContext(Path(folder), arguments.device), models([0], arguments.steps)
        make_here(pair[0].tokens, context)
        script(models([0], 40), context)
        plain = seconds_of(partial(script, pair, context)) / len(pair)
        for count in arguments.models_per_gpu or (1, 4, 8):
            specs = models(range(count, count + max(1, count // 2)), arguments.steps)
            ours = seconds_of(partial(jobs, specs, context, shared=count > 1)) / len(specs)
            rates: dict[str, Any] = {"an_hour": 3600 / ours[0], "plain_an_hour": 3600 / plain[0]}
            record({f"gpu_hour_{count}": ratio(plain, ours) | rates | {"steps": arguments.steps}})


if __name__ == "__main__":
    main()
