"""One checksum for a file, or for a folder of files."""

import hashlib
import os
from pathlib import Path

from unleak.errors import InputError
from unleak.store.files import sha256


def files_in(path: Path) -> list[Path]:
    """The file itself, or a folder's files at any depth, without hidden ones such as .git."""
    if path.is_file():
        return [path]
    found = []
    for folder, folders, names in os.walk(path, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".")]
        found += [Path(folder, name) for name in names if not name.startswith(".")]
    return sorted(found)


def checksum(path: Path) -> str:
    """A file's SHA-256. A folder's is that of a list of its files' checksums and names."""
    try:
        if path.is_file():
            return sha256(path)
        lines = (f"{sha256(file)}  {file.relative_to(path)}\n" for file in files_in(path))
        return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}.") from None
