"""Data that cannot be downloaded, and that the user must provide."""

from collections.abc import Iterable
from pathlib import Path

from unleak.errors import InputError
from unleak.study.settings.tasks import Source
from unleak.study.specs import DataSpec, DownloadSpec, Spec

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
