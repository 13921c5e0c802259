"""Small models that train side by side on one GPU of a cluster.

Their `share_gpu` job runs the `train` command of each. Every model still has its own `train` job
after that, which finds it finished, or else retries it alone. A Snakemake group would fail, and
lose the markers of all its models, whenever one of them fails.
"""

import os
import signal
import subprocess
import sys
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from uuid import uuid4

from unleak.pipeline.costs import is_small, training_seconds
from unleak.store.paths import DONE, SHARED_LOG, SPEC
from unleak.study.jobs import SharedOrder
from unleak.study.specs import ModelSpec, Spec


def share_gpus(specs: Iterable[Spec], most: int) -> dict[str, tuple[ModelSpec, ...]]:
    """Group the models that share a GPU, by an id that starts with their number and is new in each
    run."""
    by_inputs = defaultdict(list)
    for spec in specs:
        if isinstance(spec, ModelSpec) and spec.rule == "train" and is_small(spec):
            by_inputs[tuple(needed.id for needed in spec.inputs)].append(spec)
    shared = {}
    for models in by_inputs.values():
        # Those of like length end together, and leave no part of the GPU idle.
        models.sort(key=training_seconds, reverse=True)
        for start in range(0, len(models), most):
            if len(together := tuple(models[start : start + most])) > 1:
                shared[f"{len(together)}-models-{uuid4().hex[:12]}"] = together
    return shared


def models_in(shared_id: str) -> int:
    return int(shared_id.partition("-")[0])


def train_side_by_side(done: Path, command: Sequence[str]) -> int:
    """Train a job's models at once, and return the exit status.

    That is 0 even if a model fails, which is then retried alone.
    """
    jobs: list[subprocess.Popen[bytes]] = []
    received = []

    def pass_on(number: int, _: object) -> None:
        received.append(number)
        for job in jobs:
            job.terminate()

    signal.signal(signal.SIGTERM, pass_on)
    folders = SharedOrder.read(done.with_name(SPEC)).folders
    for folder in folders:
        if not received:
            with (folder / SHARED_LOG).open("ab") as log:
                words = [*command, "--threads=1", "train", str(folder.absolute() / DONE)]
                jobs.append(subprocess.Popen(words, stdout=log, stderr=log))
    for folder, job in zip(folders, jobs, strict=False):
        print(f"{folder.name} ended with exit status {job.wait()}.", flush=True)
    if received:
        return 128 + signal.SIGTERM
    done.touch()
    return 0


def take_over_log(folder: Path) -> None:
    """Print what the model logged beside others, as Snakemake starts every job's log anew."""
    log = folder / SHARED_LOG
    # Beside others, this very process is the one that writes it.
    if log.exists() and not os.path.samestat(log.stat(), os.fstat(sys.stdout.fileno())):
        print(log.read_text(encoding="utf-8", errors="replace"), end="", flush=True)
        log.unlink()
