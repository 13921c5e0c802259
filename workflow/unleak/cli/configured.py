"""The configuration that a command works with: ./config.yaml under its options."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from unleak.errors import InputError

if TYPE_CHECKING:
    from unleak.study.config import Config

StudyOption = Annotated[
    str | None, typer.Option(help="A name or a study file. By default that of ./config.yaml.")
]
OutOption = Annotated[
    Path | None, typer.Option(help="The results folder. By default that of ./config.yaml.")
]

_FILE = Path("config.yaml")


def read_config(
    overrides: Iterable[str] = (), /, *, only_ours: bool = False, **options: object
) -> "Config":
    """`overrides` are KEY=VALUE, as after Snakemake's `--config`. An option of None is not set.

    `only_ours` passes over a config.yaml that names no study, as many programs have such a file.
    """
    from unleak.study.loading import load_config

    text = _FILE.read_bytes() if _FILE.is_file() else b""
    given = None if only_ours and not re.search(rb"(?m)^study:", text) else _parse(text, _FILE)
    if not isinstance(given, dict | None):
        raise InputError(f"{_FILE} should hold `key: value` settings.")
    given = given or {}
    for override in overrides:
        key, equals, value = override.partition("=")
        if not equals:
            raise InputError(f'--config takes KEY=VALUE, such as seeds=[0,1], not "{override}".')
        given[key] = _parse(value, f"--config {key}")
    return load_config(given | {key: value for key, value in options.items() if value is not None})


def _parse(text: str | bytes, source: object) -> Any:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise InputError(f"{source} is not valid YAML: {error}") from None
