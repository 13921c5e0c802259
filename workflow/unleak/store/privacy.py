"""Keeping what holds a file's rows from those who may not read that file."""

import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def restrict(path: Path, sources: Iterable[Path]) -> None:
    """Close `path`, and all under it, to whoever may not read one of `sources`."""
    found, closed = path.stat(), 0
    for source in map(Path.stat, sources):
        if not source.st_mode & stat.S_IROTH:
            closed |= stat.S_IRWXO
        # To the source, the members of another group are just others.
        if not source.st_mode & (stat.S_IRGRP if source.st_gid == found.st_gid else stat.S_IROTH):
            closed |= stat.S_IRWXG
    if found.st_mode & closed:
        _close(path, closed)


def restrict_contents(folder: Path) -> None:
    """Close its files as it is closed itself, so that one that is moved out stays private."""
    mode = folder.stat().st_mode
    closed = (0 if mode & stat.S_IXGRP else stat.S_IRWXG) | (
        0 if mode & stat.S_IXOTH else stat.S_IRWXO
    )
    if closed:
        _close(folder, closed)


def _close(root: Path, closed: int) -> None:
    for path in (root, *root.rglob("*")):
        # Another job's temporary file may be gone by now, and another user's is theirs to close.
        with suppress(FileNotFoundError, PermissionError):
            if not path.is_symlink():
                path.chmod(stat.S_IMODE(path.stat().st_mode) & ~closed)
