"""Writing files and folders whole or not at all, and checking them."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryFile
from uuid import uuid4

from unleak.errors import InputError

FORMAT_VERSION = 1
FORMAT_KEY = "unleak.format"
"""The key of the version in the metadata of Parquet and safetensors files."""
REMAKE = "Remove the folder that holds it, and the next run makes that again."
PARTIAL = ".partial"
"""The end of the hidden name of whatever is still being written."""


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name for a file or a folder, which becomes `path` if the block ends well.

    It replaces a file, but no folder that holds anything.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.parent / f".{path.name}.{uuid4().hex[:8]}{PARTIAL}"
    try:
        yield partial
        for written in filter(Path.is_file, (partial, *partial.rglob("*"))):
            with written.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        _remove(partial)


def require_new_folder(folder: Path, replaces: Collection[Path] = ()) -> None:
    """Refuse a folder that cannot be written, or holds files other than those it `replaces`."""
    if folder.exists() and (not folder.is_dir() or set(folder.iterdir()) - set(replaces)):
        raise InputError(f"{folder} exists already. Name a new or an empty folder.")
    require_writable(folder.resolve().parent, folder)


def require_writable(folder: Path, shown: Path) -> None:
    """Whether `folder` can be made and written in, before the work whose result goes there."""
    nearest = next(place for place in (folder, *folder.absolute().parents) if place.exists())
    try:
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise InputError(f"{shown} cannot be written: {error.strerror}.") from None


@contextmanager
def new_folder(folder: Path, replaces: Collection[Path] = ()) -> Iterator[Path]:
    """Write a folder whole or not at all, for a user who has named it and will pass it on."""
    require_new_folder(folder, replaces)
    try:
        with atomic(folder.resolve()) as partial:
            partial.mkdir()
            yield partial
            # safetensors closes its files to all others, whatever the umask says.
            mode = partial.stat().st_mode & 0o666
            for file in filter(Path.is_file, partial.rglob("*")):
                file.chmod(mode)
            if folder.exists():
                shutil.copymode(folder, partial)
            for file in replaces:
                file.unlink()
    except OSError as error:
        raise InputError(f"{folder} cannot be written: {error.strerror}.") from None


def remove_partial_files(folder: Path) -> None:
    """Remove what a killed process left of its `atomic` blocks. Nothing may be writing there."""
    for partial in list(folder.rglob(f"*{PARTIAL}")):
        if partial.name.startswith("."):
            _remove(partial)


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def copy_files(files: Mapping[str, Path], destination: Path) -> None:
    """Copy each to its name under `destination`. A read-only mirror's modes stay behind."""
    for name, file in files.items():
        (destination / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, destination / name)


def write_text(path: Path, text: str) -> None:
    with atomic(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_stored(path: Path) -> None:
    if not path.exists():
        raise InputError(
            f"{path} is missing. If you removed it, remove the rest of its artefact's folder too, "
            "and the next run makes it again."
        )


def damaged(path: Path, cause: object, remedy: str = REMAKE) -> InputError:
    return InputError(f"{path} is damaged ({cause}). {remedy}")


def require_known_format(path: Path, version: int) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format {version}, and this unleak reads up to {FORMAT_VERSION}. "
            "Upgrade unleak to open it."
        )
