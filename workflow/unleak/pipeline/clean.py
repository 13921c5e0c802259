"""Finding and removing the artefacts that no study uses. In doubt, an artefact is in use."""

import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import chdir, suppress
from dataclasses import dataclass, field
from pathlib import Path

from unleak.errors import InputError
from unleak.pipeline.current import current_grid
from unleak.pipeline.runs import Run, folders_of, is_run_going
from unleak.pipeline.shown import changed_files, own_files, shown_grid
from unleak.settings.config import AXES
from unleak.settings.tasks import Source
from unleak.store.files import PARTIAL
from unleak.store.locks import is_locked
from unleak.store.paths import LOCK, SPEC, STORE, StudyPaths
from unleak.study.grid import Grid, artefacts_of
from unleak.study.jobs import TablesOrder
from unleak.study.loading import load_config
from unleak.study.specs import STAGES, DownloadSpec

PARTIAL_SUFFIX = ".partial"
"""The end of the name of a partial report's folder."""

_ARTEFACT = re.compile(r".+_[0-9a-f]{12}")


@dataclass
class Usage:
    folders: set[Path] = field(default_factory=set)
    """The folders in use, relative to the results folder."""
    notes: list[str] = field(default_factory=list)


def find_usage(results: Path, named: Iterable[Grid]) -> Usage:
    """What the studies in `results` use, and the `named` ones, which need not have run."""
    usage = Usage()
    # A results folder that is not where it was may have been moved, with its studies.
    runs = [
        run
        for run in Run.read_all(results)
        if (run.results / run.study).exists() or not run.results.exists()
    ]
    for place, run in enumerate(runs, 1):
        repeated = _request(run) in map(_request, runs[place:])
        _add_run(usage, run, repeated)
    recorded = {run.study for run in runs if run.results == results.resolve()}
    names = set()
    for grid in named:
        names.add(grid.study)
        usage.folders |= folders_of(grid)
    for study in map(StudyPaths, results.iterdir()):
        name = study.folder.name
        if not study.states.is_dir() or name in recorded:
            continue
        if name.endswith(PARTIAL_SUFFIX):
            usage.notes.append(
                f"Keeping the partial report {study.folder}, which has a point for some of its "
                "rows. To be rid of those, remove that folder."
            )
        else:
            _add_unrecorded(usage, study, is_named=name in names)
    usage.notes = list(dict.fromkeys(usage.notes))
    return usage


def _request(run: Run) -> list[object]:
    """What it asked for. The device, the cluster and the like change no artefact."""
    return [run.results, run.directory, *map(run.config.get, ("study", *AXES))]


def _add_run(usage: Usage, run: Run, repeated: bool) -> None:
    """What the run's command would use today, and what it made if the tables still show that."""
    study = StudyPaths(run.results / run.study)
    is_shown = (study.states / run.fingerprint).exists()
    made = set(run.folders) if is_shown else _on_unreplaced_rows(run, study)
    if is_shown:
        usage.folders |= made
    way_out = f"To remove that, with its copy of the rows, remove {study.folder} and clean again."
    try:
        with chdir(run.directory):
            config = load_config(run.config)
            today = folders_of(current_grid(config))
            # A run of a part of the study speaks for the whole of it too.
            today |= folders_of(current_grid(config.for_whole(config.study)))
    except (InputError, OSError) as error:
        if made:
            usage.folders |= made
            usage.notes.append(f'Keeping all that "{run.study}" ever used: {error} {way_out}')
        return
    usage.folders |= today
    # Data that is only out of reach for now would give every model another fingerprint.
    downloads = {folder for folder in made if folder.parent == DownloadSpec.stage_folder}
    if (is_shown or not repeated) and not downloads <= today:
        usage.folders |= made
        usage.notes.append(
            f'Keeping a run of "{run.study}" whose data is missing or has changed. {way_out} '
            "Or first run that study to its end on today's data."
        )


def _on_unreplaced_rows(run: Run, study: StudyPaths) -> set[Path]:
    """Its folders, but for those of a user's file of which the tables show another version."""
    try:
        entries, shown = Grid.stored(run.grid).entries, shown_grid(study)
    except ValueError:
        return set(run.folders)
    now = own_files(*shown.entries) if shown else {}
    kept = [entry for entry in entries if not changed_files(own_files(entry), now)]
    return set(artefacts_of(kept))


def _add_unrecorded(usage: Usage, study: StudyPaths, is_named: bool) -> None:
    if not is_named:
        raise InputError(
            f"The store has no record of how {study.folder} was made, so it cannot tell what that "
            "study uses. Name its study file with --study, or remove the folder."
        )
    for order in study.states.glob(f"*/{SPEC}"):
        usage.folders |= folders_of(TablesOrder.read(order).grid)


def find_unused(results: Path, usage: Usage) -> list[Path]:
    """Folders under `results`. Links are not followed, and what they point at is in use."""
    targets = [path.resolve() for path in _walk(results, results / STORE) if path.is_symlink()]
    linked = {folder for target in targets for folder in (target, *target.parents)}

    def unused_in(parent: Path) -> Iterator[Path]:
        for folder in _artefacts(parent):
            if folder.relative_to(results) in usage.folders:
                yield from unused_in(folder)
            elif folder.resolve() not in linked:
                yield folder

    return [
        folder for stage_folder in _stage_folders(results) for folder in unused_in(stage_folder)
    ]


def find_copies(results: Path) -> list[Path]:
    """The whole copies of users' own files that earlier releases kept. No job reads them."""
    downloads = results / DownloadSpec.stage_folder
    if downloads not in _stage_folders(results):
        return []
    copies = []
    for folder in _artefacts(downloads):
        # Its name is the data set's, the file's and a fingerprint.
        dataset, _, file = folder.name.rpartition("_")[0].partition("_")
        if Source(dataset=dataset, file=file).is_users_own:
            copies += [
                path for path in (folder / file, *folder.glob(f".*{PARTIAL}")) if path.exists()
            ]
    return copies


def require_idle(results: Path) -> None:
    outer = [
        folder for stage_folder in _stage_folders(results) for folder in _artefacts(stage_folder)
    ]
    inner = [folder for parent in outer for folder in _artefacts(parent)]
    if is_run_going(results) or any(is_locked(folder / LOCK) for folder in (*outer, *inner)):
        raise InputError(
            f"Snakemake or one of its jobs is at work in {results}, so nothing was removed. "
            "Wait for it, or stop it."
        )


def remove(folder: Path) -> None:
    if folder.is_file():
        folder.unlink(missing_ok=True)
        return
    # Renamed first, so that a removal that is cut short leaves nothing that passes for finished.
    with suppress(FileNotFoundError):  # The same command may be running twice.
        shutil.rmtree(folder.rename(folder.with_name(f"removed-{os.getpid()}-{folder.name}")))


def size_of(folder: Path) -> int:
    return sum(path.lstat().st_size for path in (folder, *_walk(folder)) if not path.is_dir())


def _stage_folders(results: Path) -> list[Path]:
    stage_folders = sorted({results / stage.stage_folder for stage in STAGES.values()})
    # Behind a link may lie the artefacts of another store, whose runs are not recorded here.
    return [stage_folder for stage_folder in stage_folders if not stage_folder.is_symlink()]


def _artefacts(parent: Path) -> list[Path]:
    named = (path for path in sorted(parent.glob("*")) if _ARTEFACT.fullmatch(path.name))
    return [path for path in named if path.is_dir() and not path.is_symlink()]


def _walk(*folders: Path) -> set[Path]:
    return {
        Path(parent, name)
        for folder in folders
        for parent, subfolders, files in os.walk(folder)
        for name in (*subfolders, *files)
    }
