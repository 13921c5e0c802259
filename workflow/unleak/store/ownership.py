"""Telling the folders that unleak made from a user's own, which it must never write over."""

from collections.abc import Iterable
from pathlib import Path

from unleak.errors import InputError
from unleak.store.paths import CACHE, RUNS, STORE, StudyPaths

WRITTEN_BY_RUN = "# Written by `unleak run`"
"""The first words of the study file of a table."""
_FETCHED = ("downloads", "pretrained")
"""All that a store holds before its first run."""


def require_own_folders(results: Path, study: str, inputs: Iterable[Path]) -> None:
    """Refuse a study whose results would go among someone's files, or replace its `inputs`."""
    paths, store, inputs = StudyPaths(results / study), results / STORE, list(inputs)
    has_run = (results / RUNS).is_dir() or (results / CACHE).is_dir()
    if not has_run and _holds_others(store, [store / name for name in _FETCHED]):
        raise _not_ours(store, "Name another results folder.")
    # A study file may wait alone in the folder of its results.
    require_own_study(paths, [path for path in inputs if path.suffix in (".yaml", ".yml")])
    rewritten = {file.parent.resolve() for file in (paths.table("any"), paths.figure("any", "png"))}
    for path in inputs:
        if path.resolve().parent in rewritten:
            raise InputError(f"This study would replace {path}, which it reads. Move that file.")


def require_own_study(paths: StudyPaths, expected: Iterable[Path] = ()) -> None:
    if not _is_study_folder(paths) and _holds_others(paths.folder, expected):
        raise _not_ours(paths.folder, "Give the study another name, or another results folder.")


def _is_study_folder(paths: StudyPaths) -> bool:
    if any(mark.exists() for mark in (paths.started, paths.states, paths.rows, paths.config)):
        return True
    file = paths.study_file
    return file.is_file() and file.read_bytes().startswith(WRITTEN_BY_RUN.encode())


def _holds_others(folder: Path, expected: Iterable[Path]) -> bool:
    if not folder.is_dir():
        return folder.exists()
    visible = {path.resolve() for path in folder.iterdir() if not path.name.startswith(".")}
    return bool(visible - {path.resolve() for path in expected})


def _not_ours(folder: Path, way_out: str) -> InputError:
    return InputError(f"{folder} holds files that unleak did not make. {way_out}")
