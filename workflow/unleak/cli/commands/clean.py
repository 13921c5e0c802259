"""`unleak clean`: free the space of what no study uses."""

from functools import partial
from typing import Annotated

import typer

import unleak
from unleak.cli.configured import OutOption, read_config


def clean(
    study: Annotated[
        list[str] | None,
        typer.Option(help="Keep this study's artefacts too, as those of ./config.yaml's are."),
    ] = None,
    out: OutOption = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove what is listed.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before removing.")] = False,
) -> None:
    """List the artefacts in the store that no study uses, and on request remove them."""
    confirm = None if yes else partial(typer.confirm, "Remove them for good?")
    unleak.clean(study or (), out=out, remove=remove, confirm=confirm, config=read_config())
