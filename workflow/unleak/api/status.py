"""`unleak.status`, which is also the command `unleak status`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from rich.console import Console

from unleak.pipeline.current import current_grid
from unleak.pipeline.partial_report import write_partial_report
from unleak.pipeline.runs import Run
from unleak.pipeline.status import preview_lines, progress_lines
from unleak.settings.base import explained
from unleak.settings.config import Config
from unleak.store.paths import Place
from unleak.study.grid import Grid
from unleak.study.loading import configured


def status(
    study: Place | None = None,
    *,
    out: Place | None = None,
    config: Mapping[str, Any] | None = None,
    preview: bool = False,
    report: bool = False,
    as_configured: bool = False,
) -> None:
    """Print which jobs of a study are done, diverged, running, failed, lost or waiting.

    It shows the study as it was last started, or else `as_configured` now. `preview` counts the
    jobs to come, and `report` makes a report of the finished models.
    """
    settings = configured(config, out, study=study and str(study))
    if run := None if preview or as_configured else _last_run(settings):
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


def _last_run(config: Config) -> Run | None:
    """Its grid may differ from the study file's, by `--config` or by an edit since."""
    file = Path(config.study).expanduser().resolve()
    for run in reversed(Run.read_all(config.results)):
        same_file = (run.directory / Path(run.config["study"]).expanduser()).resolve() == file
        if run.results == config.results.resolve() and (same_file or run.study == config.study):
            return run
    return None
