"""Putting preempted jobs back in Slurm's queue.

Snakemake's Slurm plugin waits for Slurm to requeue a job that was preempted or lost its node.
Where the cluster cancels such a job instead, the sweep would wait for ever.
"""

import subprocess
import sys
import time
from threading import Thread

_TIMEOUT_SECONDS = 120


def keep_requeueing(job_name: str, seconds: float) -> None:
    """Watch the jobs of one run, which share a name, until this process ends."""

    def watch() -> None:
        while True:
            time.sleep(seconds)
            stopped = ["--states=PREEMPTED,NODE_FAIL", f"--name={job_name}"]
            for job in _slurm("squeue", "--noheader", "--format=%i", *stopped).split():
                print(f"Requeueing Slurm job {job}, which the cluster stopped.", file=sys.stderr)
                _slurm("scontrol", "requeue", job)

    Thread(target=watch, daemon=True).start()


def _slurm(*words: str) -> str:
    """A command's output. A busy controller is asked again in the next round."""
    try:
        return subprocess.check_output(words, text=True, timeout=_TIMEOUT_SECONDS)
    except (OSError, subprocess.SubprocessError) as error:
        print(error, file=sys.stderr)
        return ""
