"""Which models a study's tables show, and whether those are still the study's."""

import json
import shlex
from contextlib import suppress
from pathlib import Path

from unleak.errors import InputError, unknown
from unleak.pipeline.runs import Run
from unleak.settings.config import AXES, Config
from unleak.settings.figures import settings_of
from unleak.settings.tasks import Source
from unleak.store.checksums import checksum, files_in
from unleak.store.ownership import require_own_folders
from unleak.store.paths import SPEC, TABULATED, StudyPaths
from unleak.study.grid import Grid, GridEntry, expand
from unleak.study.jobs import TablesOrder
from unleak.study.loading import CONFIG_SOURCE, find_study, load_study

OwnFiles = dict[tuple[str, str], Source]
"""The files that a user named, by task and by their name in the store."""


def shown_grid(study: StudyPaths) -> Grid | None:
    for marker in study.states.glob(f"*/{TABULATED}"):
        return TablesOrder.read(marker.with_name(SPEC)).grid
    return None


def has_unfinished_run(study: StudyPaths) -> bool:
    """Whether a run has planned other tables, and not made them."""
    return any(not o.with_name(TABULATED).exists() for o in study.states.glob(f"*/{SPEC}"))


def own_files(*entries: GridEntry) -> OwnFiles:
    return {
        (entry.task, download.source.file): download.source
        for entry in entries
        for download in entry.probe.model.tokens.data.downloads
        if download.source.path
    }


def require_own_place(grid: Grid, config: Config) -> None:
    """Refuse a study whose folder is not its own, before a run writes anything."""
    files = [Path(str(source.path)) for source in own_files(*grid.entries).values()]
    require_own_folders(config.results, grid.study, [find_study(config.study), *files])


def changed_files(before: OwnFiles, now: OwnFiles) -> list[Source]:
    """The files of `now` that have other content. A file that is missing has not changed."""
    return [
        source
        for key, source in now.items()
        if key in before and source.sha256 not in (None, before[key].sha256)
    ]


def why_outdated(study: StudyPaths, shown: Grid) -> str | None:
    before = own_files(*shown.entries)
    for source in changed_files(before, _as_they_are_now(study, before)):
        return f"{source.path} has changed since its models were trained"
    if has_unfinished_run(study):
        return "a later run of it, with other data or settings, has not finished"
    return None


def _as_they_are_now(study: StudyPaths, files: OwnFiles) -> OwnFiles:
    # A table's study file knows its place after a move.
    with suppress(InputError):
        return own_files(*expand(load_study(Config(study=str(study.study_file)))).entries)
    return {
        key: source.model_copy(update={"sha256": checksum(path)})
        for key, source in files.items()
        if files_in(path := Path(str(source.path)))
    }


def require_known_names(figure: str, study: StudyPaths, config: Config, grid: Grid) -> None:
    """Refuse a misspelt name in a figure's settings, which would silently leave its lines out."""
    for column, names in settings_of(figure, config.figures).chosen.items():
        # A narrowed run may lack what the settings name, so the whole study counts too.
        known = {getattr(entry, column) for entry in grid.entries}
        if not known.issuperset(names):
            whole = load_study(config.for_whole(config.study))
            known |= {entry.name for entry in getattr(whole, f"{column}s")}
            known |= {getattr(entry, column) for entry in (shown_grid(study) or grid).entries}
        for name in set(names) - known:
            raise InputError(f"{CONFIG_SOURCE}: figures: {unknown(column, name, known)}")


def replacement_notice(grid: Grid, results: Path) -> str | None:
    """What to say when `grid` takes models out of its study's tables."""
    study = StudyPaths(results / grid.study)
    if (study.states / grid.fingerprint / TABULATED).exists() or not (shown := shown_grid(study)):
        return None
    if not (dropped := _names(shown) - _names(grid)):
        return None
    earlier = [run for run in Run.read_all(results) if run.fingerprint == shown.fingerprint]
    axes = {axis: run.config.get(axis) for run in earlier[-1:] for axis in AXES}
    words = [f"{axis}={json.dumps(value)}" for axis, value in axes.items() if value is not None]
    return (
        f"This run replaces the tables, figures and report in {study.folder}, and leaves out "
        f"{len(dropped)} of the {len(shown.entries)} models that they showed. Those stay in the "
        "store. To get the earlier tables back without training, run the study as it was then, "
        + (f"with --config {shlex.join(words)}." if words else "with no axis narrowed or replaced.")
    )


def _names(grid: Grid) -> set[tuple[object, ...]]:
    return {
        (e.task, e.encoder, e.regularizer, e.probe.model.weight, e.probe.model.seed)
        for e in grid.entries
    }
