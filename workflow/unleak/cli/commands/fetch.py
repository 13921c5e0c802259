"""`unleak fetch`: a study's downloads, for clusters whose compute nodes have no network."""

from pathlib import Path
from typing import Annotated

import typer

import unleak
from unleak.cli.configured import OutOption, StudyOption, read_config


def fetch(
    study: StudyOption = None,
    out: OutOption = None,
    mirror: Annotated[Path | None, typer.Option(help="A folder of local copies.")] = None,
    task: Annotated[list[str] | None, typer.Option(help="Only this task. Repeatable.")] = None,
) -> None:
    """Put a study's data and pretrained models in the store.

    Its jobs then need no network. Options default to the values in ./config.yaml.
    """
    unleak.fetch(study, out=out, mirror=mirror, task=task or (), config=read_config())
