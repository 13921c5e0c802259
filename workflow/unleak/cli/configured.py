"""The configuration that a command works with: ./config.yaml under its options."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from unleak.errors import InputError

StudyOption = Annotated[
    str | None, typer.Option(help="A name or a study file. By default that of ./config.yaml.")
]
OutOption = Annotated[
    Path | None, typer.Option(help="The results folder. By default that of ./config.yaml.")
]

_FILE = Path("config.yaml")
_MERGED = ("slurm", "figures")
"""These hold settings of their own, which may come one at a time."""


def _names_a_study() -> bool:
    return _FILE.is_file() and bool(re.search(rb"(?m)^study:", _FILE.read_bytes()))


def read_config(
    overrides: Iterable[str] = (),
    /,
    *,
    only_ours: bool = False,
    without_axes: bool = False,
    **options: object,
) -> dict[str, Any]:
    """Read ./config.yaml under `overrides`, which are KEY=VALUE as after Snakemake's `--config`.

    `options` are those of the command that have a key too, and that no override may then have.
    `only_ours` passes over a config.yaml that names no study, as many programs have such a file.
    `without_axes` passes over that file's seeds and the like, which are meant for its own study.
    """
    from unleak.settings.config import AXES
    from unleak.study.loading import parse_yaml

    text = _FILE.read_bytes() if _FILE.is_file() else b""
    given = None if only_ours and not _names_a_study() else parse_yaml(text, _FILE)
    if not isinstance(given, dict | None):
        raise InputError(f"{_FILE} should hold `key: value` settings.")
    given = {k: v for k, v in (given or {}).items() if not (without_axes and k in AXES)}
    _refuse_twice(overrides, **options)
    for override in overrides:
        key, equals, written = override.partition("=")
        if not equals:
            raise InputError(f'--config takes KEY=VALUE, such as seeds=[0,1], not "{override}".')
        old, new = given.get(key), parse_yaml(written, f"--config {key}")
        given[key] = old | new if isinstance(old, dict) and isinstance(new, dict) else new
    return given


def _refuse_twice(overrides: Iterable[str], /, **options: object) -> None:
    keys = [override.partition("=")[0] for override in overrides]
    for key in keys:
        if keys.count(key) > 1 and key not in _MERGED:
            raise InputError(f"--config sets {key} twice. Keep one.")
        if options.get(key) is not None:
            raise InputError(f"--config sets {key}, and so does another option. Remove one.")
