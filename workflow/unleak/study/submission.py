"""The paths and names that Snakemake can hand to a cluster job unharmed.

It writes them into a shell command with Python's `repr`, and its own interpreter with no quoting.
Unless told to send a script, its Slurm plugin puts that whole command in double quotes.
"""

import re
from collections.abc import Iterable
from pathlib import Path

from unleak.errors import InputError

UNFIT_IN_NAME = "[,%'\"$`]"
"""A study's name is a wildcard, and Snakemake splits those at commas and strips their quotes."""
_EXPANDED = r"[$`\\]"
_MISQUOTED = r"[\\\x00-\x1f]|'(?=.*[\"$`])|[\"$`](?=.*')"


def require_passable(
    python: str, folder: Path, study: str, words: Iterable[object], *, as_script: bool
) -> None:
    """`folder` is where Snakemake works, and `words` its command's other paths and settings."""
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
