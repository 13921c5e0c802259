"""Errors that the user can mend, shown without a traceback."""

import errno
import os
from collections.abc import Iterable
from difflib import get_close_matches
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from unleak.store.audit_records import Audit

NO_SPACE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class InputError(ValueError):
    """A setting or a file is wrong. The message names the place, the cause and the way out."""


class NotClearedError(InputError):
    """The audit does not clear a model or an eraser, so it is not handed over."""

    def __init__(self, message: str, audit: "Audit | None" = None) -> None:
        super().__init__(message)
        self.audit = audit


class KilledError(RuntimeError):
    """A process that did a part of the work was ended from outside."""


class JobError(RuntimeError):
    """A job of the workflow failed. Its cause has been printed."""

    def __init__(self, message: str, status: int = 1) -> None:
        super().__init__(message)
        self.status = status
        """The command's exit status."""


def in_one_line(error: Exception) -> str:
    if isinstance(error, OSError) and error.errno in NO_SPACE:
        return f"{os.strerror(error.errno)}. Free some space, and give the same command again."
    is_ours = isinstance(error, InputError | KilledError)
    return (str(error) if is_ours else f"{type(error).__name__}: {error}").partition("\n")[0]


def unknown(noun: str, given: object, valid: Iterable[str]) -> str:
    """Say that `given` is not one of `valid`, and name the nearest one that is."""
    choices = sorted(valid)
    nearest = get_close_matches(str(given).lower(), choices, n=1, cutoff=0)[0]
    return f'unknown {noun} "{given}". Did you mean "{nearest}"? Valid: {", ".join(choices)}.'
