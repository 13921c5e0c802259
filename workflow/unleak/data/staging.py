"""Bringing a file or a folder into the store whole, or not at all."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from unleak.store.checksums import files_in


@contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yield a path of the same name in a scratch folder, and move it into place at the end.

    The job's lock lets that folder have a fixed name, so a retry clears what a killed job left.
    """
    scratch = destination.parent / ".partial"
    shutil.rmtree(scratch, ignore_errors=True)
    scratch.mkdir(parents=True)
    partial = scratch / destination.name
    try:
        yield partial
        for path in files_in(partial):
            with path.open("rb+") as file:
                os.fsync(file.fileno())
        shutil.rmtree(destination, ignore_errors=True)
        partial.replace(destination)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def copy_files(files: Iterable[Path], source: Path, destination: Path) -> None:
    """Copy `files`, which are `source` or lie under it. A read-only mirror's modes stay behind."""
    for file in files:
        copy = destination / file.relative_to(source)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, copy)
