"""`unleak status`: how far a study has come, or what it would take."""

from typing import Annotated

import typer

import unleak
from unleak.cli.configured import OutOption, StudyOption, read_config


def status(
    study: StudyOption = None,
    out: OutOption = None,
    config: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE", help="As for Snakemake, such as 'seeds=[0,1,2]'."),
    ] = None,
    preview: Annotated[
        bool, typer.Option("--preview", help="Count the jobs to come, and estimate their disk use.")
    ] = False,
    report: Annotated[
        bool, typer.Option("--report", help="Make a partial report from the finished models.")
    ] = False,
) -> None:
    """Show which jobs of a study are done, diverged, running, failed, lost or waiting."""
    given = read_config(config or (), study=study, results=out)
    unleak.status(
        study, out=out, config=given, preview=preview, report=report, as_configured=bool(config)
    )
