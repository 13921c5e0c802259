"""Data that cannot be downloaded, and that the user must provide."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from unleak.errors import InputError
from unleak.settings.tasks import Source
from unleak.store.checksums import files_in
from unleak.store.privacy import restrict, restrict_to_owner
from unleak.study.grid import Grid
from unleak.study.specs import DataSpec, DownloadSpec, PretrainedSpec, Spec

_HOW_TO_GET = {
    "pan15": "Get the English training and test sets from Zenodo record 3745945.",
    "pan16": (
        "Its archive (Zenodo record 3745963) has tweet ids but no text, so you need a hydrated "
        "copy of the English folder: truth.txt, and an XML file of tweets for each author."
    ),
}


def require_supplied_data(specs: Iterable[Spec], mirror: Path | None) -> None:
    """Refuse to start the jobs of `specs` if one of them would find its data missing."""
    pending = list(specs)
    missing = {
        spec.id: spec
        for spec in pending
        if isinstance(spec, DownloadSpec)
        and spec.source.supplied
        and not (spec.source.sha256 and spec.source.local_copy(mirror))
    }
    problems = []
    for download in missing.values():
        tasks = {
            spec.task.name
            for spec in pending
            if isinstance(spec, DataSpec) and download.id in (item.id for item in spec.downloads)
        }
        problems.append(describe_missing(download.source, mirror, sorted(tasks)))
    if problems:
        raise InputError("\n".join(problems))


def describe_missing(source: Source, mirror: Path | None, tasks: Iterable[str] = ()) -> str:
    if source.dataset in _HOW_TO_GET:
        folder = source.path or (mirror or Path("<mirror>")) / source.dataset
        setting = "" if source.path or mirror else " and set mirror: in config.yaml"
        problem = (
            f"The {source.dataset.upper()} data is missing, and cannot be downloaded. "
            f"{_HOW_TO_GET[source.dataset]} Unpack it into {folder}{setting}, or name its place "
            "with the task's folder:."
        )
    else:
        place = source.path or (mirror or Path("<mirror>")) / source.dataset / source.file
        problem = f"{place} is missing. Put it there, or correct its name in the task."
    left_out = " and ".join(tasks) or "its tasks"
    return f"{problem} To leave out {left_out}, list the others: --config 'tasks=[...]'."


def missing_data_notice(specs: Iterable[Spec], mirror: Path | None) -> str | None:
    """Say which data is missing, for a dry run or a preview, which plan without the data."""
    try:
        require_supplied_data(specs, mirror)
    except InputError as error:
        return f"A real run would stop at its start.\n{error}"
    return None


def keep_private(grid: Grid, results: Path, mirror: Path | None) -> None:
    """Close each folder that holds supplied rows to those who may not read their source.

    In the store, a user's own rows are for their owner alone.
    """
    files_of: dict[str, list[Path]] = {}
    sources_of: defaultdict[Path, set[str]] = defaultdict(set)
    own: set[Path] = set()
    for entry in grid.entries:
        data = entry.probe.model.tokens.data
        for spec in data.downloads:
            if spec.id not in files_of:
                local = spec.source.local_copy(mirror) if spec.source.supplied else None
                files_of[spec.id] = _one_of_each_mode(local) if local else []
        holding = [s.folder for s in entry.probe.lineage() if not isinstance(s, PretrainedSpec)]
        own.update(holding if data.task.is_users_own else ())
        for folder in (*holding, Path(grid.study)):
            sources_of[results / folder].update(spec.id for spec in data.downloads)
    for folder in filter(Path.is_dir, (results / each for each in own)):
        restrict_to_owner(folder)
    for folder, ids in sources_of.items():
        if (files := [file for each in ids for file in files_of[each]]) and folder.is_dir():
            restrict(folder, files)


def _one_of_each_mode(source: Path) -> list[Path]:
    """Its folder may have thousands of files."""
    stats = {file: file.stat() for file in (source, *files_in(source))}
    return list({(found.st_mode, found.st_gid): file for file, found in stats.items()}.values())
