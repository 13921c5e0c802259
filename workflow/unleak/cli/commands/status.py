"""`unleak status`: how far a study has come, or what it would take."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from unleak.cli.configured import OutOption, StudyOption, read_config

if TYPE_CHECKING:
    from unleak.pipeline.runs import Run
    from unleak.settings.config import Config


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
    from rich.console import Console

    from unleak.pipeline.current import current_grid
    from unleak.pipeline.partial_report import write_partial_report
    from unleak.pipeline.status import preview_lines, progress_lines
    from unleak.settings.base import explained
    from unleak.study.grid import Grid

    settings = read_config(config or (), study=study, results=out)
    if run := None if preview or config else _last_run(settings):
        with explained(f'"{run.study}" was started by a later version of unleak. Start it again'):
            grid = Grid.stored(run.grid)
        source = f"as last started, {run.started.astimezone():%Y-%m-%d %H:%M}"
    else:
        grid, source = current_grid(settings), "as configured"

    print(f'Study "{grid.study}" in {settings.results}, {source}. Models: {len(grid.entries)}.\n')
    lines = preview_lines(grid, settings) if preview else progress_lines(grid, settings.results)
    console = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
    for line in lines:
        console.print(line)
    if report:
        print(f"Partial report: {write_partial_report(grid, settings.results)}")


def _last_run(config: "Config") -> "Run | None":
    """Its grid may differ from the study file's, by `--config` or by an edit since."""
    from unleak.pipeline.runs import Run

    file = Path(config.study).expanduser().resolve()
    for run in reversed(Run.read_all(config.results)):
        same_file = (run.directory / Path(run.config["study"]).expanduser()).resolve() == file
        if run.results == config.results.resolve() and (same_file or run.study == config.study):
            return run
    return None
