"""Writing files whole or not at all, and checking them."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

from unleak.errors import InputError

FORMAT_VERSION = 1
FORMAT_KEY = "unleak.format"
"""Names the version in the metadata of Parquet and safetensors files."""
REMAKE = "Remove the folder that holds it, and the next run makes that again."


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """Yield a temporary name, which becomes `path` only if the block ends well."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid4().hex[:8]}.partial")
    try:
        yield partial
        with partial.open("rb+") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def remove_partial_files(folder: Path) -> None:
    """Remove what a killed process left of its `atomic` blocks. Nothing may be writing there."""
    for partial in folder.rglob(f".*.{'[0-9a-f]' * 8}.partial"):
        if partial.is_file():
            partial.unlink()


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
