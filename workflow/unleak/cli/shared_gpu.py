"""The `share_gpu` job: the `train` commands of several models, side by side."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from unleak.study.job_files import SHARED_LOG
from unleak.study.jobs import SharedOrder
from unleak.study.paths import DONE, SPEC


def train_side_by_side(done: Path, command: Sequence[str]) -> int:
    """Return the exit status. It is 0 even if a model fails, which is then retried alone."""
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
