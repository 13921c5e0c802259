"""File locks as signs of life: the system releases one when its process ends, however it ends."""

import atexit
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from textwrap import shorten
from uuid import uuid4

from filelock import FileLock, Timeout

from unleak.errors import InputError

_SILENT_SECONDS = 1


def is_locked(path: Path) -> bool:
    if not path.exists():
        return False
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True
    except OSError as error:
        raise InputError(
            f"{path} tells whether a job is running, but cannot be locked ({error.strerror}). "
            "Run this as a user who may write there."
        ) from None


def holder(path: Path) -> str:
    """Who holds a lock, in words for a message."""
    import psutil  # It is seldom needed, and every job would wait for it.

    found, wanted = [], str(path.resolve())
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.pid != os.getpid() and any(f.path == wanted for f in process.open_files()):
                words = shorten(shlex.join(process.cmdline()), 80, placeholder=" ...")
                found.append((process.create_time(), f"process {process.pid} ({words})"))
    # One that waits has the file open too, for a moment.
    return min(found)[1] if found else "a process on another machine, or of another user"


@contextmanager
def waited_for(path: Path) -> Iterator[None]:
    """Hold a lock for the block. If that takes waiting, say for whom."""
    lock = FileLock(path)
    try:
        lock.acquire(timeout=_SILENT_SECONDS)
    except Timeout:
        print(f"Waiting for {holder(path)}, which holds {path}.", file=sys.stderr, flush=True)
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def hold(path: Path, seconds: float = 0) -> None:
    """Take a lock until this process ends, or raise filelock's `Timeout` after `seconds`."""
    lock = FileLock(path.absolute(), timeout=seconds, thread_local=False)
    lock.acquire()
    atexit.register(lock.release)


def sign_in(folder: Path) -> Path:
    """Hold a lock in `folder` until this process ends. Its file stays only after a kill."""
    path = folder.absolute() / f"{uuid4().hex}.lock"
    # Exit handlers run last to first.
    atexit.register(path.unlink, missing_ok=True)
    hold(path, seconds=-1)
    return path


def signatures(folder: Path) -> set[Path]:
    """What `sign_in` made in `folder`, for live and killed processes alike."""
    return set(folder.absolute().glob("*.lock"))
