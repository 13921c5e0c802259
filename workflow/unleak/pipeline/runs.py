"""Runs of Snakemake: what each was asked for, and whether any is still going."""

import hashlib
import json
import os
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self

from filelock import Timeout

from unleak.errors import InputError
from unleak.settings.config import Config
from unleak.store.locks import hold, holder, is_locked, sign_in, signatures
from unleak.store.paths import DONE, RUNS, STORE, StudyPaths
from unleak.store.records import Record
from unleak.study.grid import Grid, artefacts_of
from unleak.study.specs import Spec

SIGNATURES = Path(".snakemake/unleak")
"""The folder in which each Snakemake signs in, under the one in which it works."""


def folders_of(grid: Grid) -> set[Path]:
    """All artefacts behind a grid's tables, relative to the results folder."""
    return set(artefacts_of(grid.entries))


def pending(grid: Grid, results: Path) -> list[Spec]:
    """The store jobs that Snakemake would run: it does not remake what only finished work used."""
    found: dict[Path, Spec] = {}
    wanted: list[Spec] = [entry.probe for entry in grid.entries]
    for spec in wanted:
        if spec.folder not in found and not (results / spec.folder / DONE).exists():
            found[spec.folder] = spec
            wanted.extend(spec.inputs)
    return list(found.values())


class Run(Record):
    """The record of a run. It lies in the store, which several results folders may share."""

    remedy = "Remove that file, and run its study again."

    study: str
    started: datetime
    results: Path
    directory: Path
    """Where Snakemake ran. Both paths are relative to the store on disk, so that all can move."""
    config: dict[str, Any]
    fingerprint: str
    folders: tuple[Path, ...]
    grid: dict[str, Any]
    """Unchecked, so that the rest can be read when this release no longer knows its specs."""

    @classmethod
    def read_all(cls, results: Path) -> list[Self]:
        """Read a store's runs, the oldest first, with their paths made absolute."""
        store = (results / STORE).resolve()
        runs = sorted(map(cls.read, (results / RUNS).glob("*.json")), key=lambda run: run.started)
        return [
            run.model_copy(
                update={
                    "results": (store / run.results).resolve(),
                    "directory": (store / run.directory).resolve(),
                }
            )
            for run in runs
        ]


def start_run(config: Config, grid: Grid) -> None:
    sign_in(config.results / RUNS)
    # A study counts as removed once its folder is gone.
    (config.results / grid.study).mkdir(exist_ok=True)
    StudyPaths(config.results / grid.study).started.touch()
    store = (config.results / STORE).resolve()
    run = Run(
        study=grid.study,
        started=datetime.now(UTC),
        results=Path(os.path.relpath(config.results.resolve(), store)),
        directory=Path(os.path.relpath(Path.cwd(), store)),
        config=config.model_dump(mode="json"),
        fingerprint=grid.fingerprint,
        folders=tuple(sorted(folders_of(grid))),
        grid=grid.model_dump(mode="json"),
    )
    request = json.dumps([str(run.results), str(run.directory), run.config, run.fingerprint])
    name = hashlib.sha256(request.encode()).hexdigest()[:12]
    run.write(config.results / RUNS / f"{name}.json")


def claim_study(results: Path, study: str) -> None:
    """Refuse a second Snakemake on this study, until this process ends."""
    name = hashlib.sha256(os.fsencode((results / study).resolve())).hexdigest()[:12]
    try:
        hold(lock := results / RUNS / f"{name}.study")
    except Timeout:
        raise InputError(
            f"Another run is at work on {results / study}. It is {holder(lock)}. Wait for it, or "
            "stop it."
        ) from None
    except OSError:
        pass  # A run that has anything to write will say that it cannot.


def is_run_going(results: Path) -> bool:
    return any(map(is_locked, signatures(results / RUNS)))


def locks_in_use(directory: Path) -> list[Path]:
    """Give a lock for each Snakemake that was started there and is alive."""
    return list(filter(is_locked, signatures(directory / SIGNATURES)))
