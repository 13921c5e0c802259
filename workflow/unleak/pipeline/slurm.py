"""Where Snakemake's Slurm plugin needs help: caches, preempted jobs, and garbled words."""

import os
import re
import subprocess
import sys
import time
from collections.abc import Iterable
from pathlib import Path
from threading import Thread
from typing import TYPE_CHECKING

from unleak.errors import InputError
from unleak.store.paths import CACHE

if TYPE_CHECKING:
    from unleak.pipeline.snakemake import Snakemake

_TIMEOUT_SECONDS = 120


def prepare_queue(snakemake: "Snakemake", results: Path, study: str) -> None:
    """Do what must be done before the first job goes to a cluster."""
    words, as_script = [results, *snakemake.words_for_queued_jobs], snakemake.queues_scripts
    require_passable(sys.executable, Path.cwd(), study, words, as_script=as_script)
    move_caches(results / CACHE)
    if run := snakemake.slurm_run():
        keep_requeueing(*run)


def move_caches(folder: Path) -> None:
    """The Snakemake inside each job writes to the user's cache, and home may be read-only there."""
    # Hugging Face keeps its place, where `fetch_model` finds the user's token.
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser()
    os.environ.setdefault("HF_HOME", str(cache / "huggingface"))
    os.environ["XDG_CACHE_HOME"] = str(folder.absolute())


def keep_requeueing(job_name: str, seconds: float) -> None:
    """Watch the jobs of one run, which share a name, until this process ends.

    The plugin waits for Slurm to requeue a job that was preempted or lost its node. Where the
    cluster cancels such a job instead, the sweep would wait for ever.
    """

    def watch() -> None:
        while True:
            time.sleep(max(1, seconds))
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


UNFIT_IN_NAME = "[,%'\"$`]"
"""The signs that a study's name must not have on a cluster.

It is a wildcard, and Snakemake splits those at commas and strips their quotes.
"""
_EXPANDED = r"[$`\\]"
_MISQUOTED = r"[\\\x00-\x1f]|'(?=.*[\"$`])|[\"$`](?=.*')"


def require_passable(
    python: str, folder: Path, study: str, words: Iterable[object], *, as_script: bool
) -> None:
    """Refuse a word that Snakemake would garble on its way to a cluster job.

    `folder` is where Snakemake works, and `words` its command's other paths and settings. Snakemake
    writes them into a shell command with Python's `repr`, and its own interpreter with no quoting.
    Unless told to send a script, the plugin puts that whole command in double quotes.
    """
    _refuse(r"[\s'\"$`\\&;|<>()]", python, "Make the Python environment in another folder.")
    _refuse(UNFIT_IN_NAME, study, "Give the study another name.")
    # The jobs' logs go there, and Slurm fills in what follows a percent sign.
    _refuse("%", str(folder), "Work in another folder.")
    for word in map(str, (folder, *words)):
        _refuse(_MISQUOTED, word, "Rename it, or move a setting to config.yaml.")
        if not as_script:
            _refuse(_EXPANDED, word, "Set slurm-pass-command-as-script: true in the profile.")


def _refuse(pattern: str, word: str, advice: str) -> None:
    if found := re.search(pattern, word):
        raise InputError(
            f"Snakemake cannot pass the {found[0]!r} in {word} on to a cluster job. {advice}"
        )
