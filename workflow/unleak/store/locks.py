"""File locks as signs of life: the system releases one when its process ends, however it ends."""

import atexit
from pathlib import Path
from uuid import uuid4

from filelock import FileLock, Timeout

from unleak.errors import InputError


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
