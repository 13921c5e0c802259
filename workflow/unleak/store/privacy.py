"""Keeping what holds a file's rows from those who may not read that file."""

import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path


def restrict(path: Path, sources: Iterable[Path]) -> None:
    """Close `path`, and all under it, to whoever may not read one of `sources`."""
    found, closed = path.stat(), 0
    for source in sources:
        # A folder above the source guards it too, unless it guards `path` as well.
        guards = set(source.resolve().parents) - set(path.resolve().parents)
        closed |= _shut_out(source, stat.S_IRGRP, stat.S_IROTH, found.st_gid)
        for folder in guards:
            closed |= _shut_out(folder, stat.S_IXGRP, stat.S_IXOTH, found.st_gid)
    if found.st_mode & closed:
        _close(path, closed)


def _shut_out(path: Path, of_group: int, of_others: int, group: int) -> int:
    """The bits of those who lack that right on `path`, for a file that belongs to `group`."""
    found = path.stat()
    # To `path`, the members of another group are just others.
    group_may = found.st_mode & (of_group if found.st_gid == group else of_others)
    return (0 if group_may else stat.S_IRWXG) | (0 if found.st_mode & of_others else stat.S_IRWXO)


def restrict_to_owner(folder: Path) -> None:
    if folder.stat().st_mode & (closed := stat.S_IRWXG | stat.S_IRWXO):
        _close(folder, closed)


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
