"""A job's time and peak memory, beside what was asked for it. The file lies beside its log."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from unleak.errors import InputError
from unleak.store.records import Record

_PEAK_UNIT = 1 if sys.platform == "darwin" else 1024


class Usage(Record):
    seconds: float = 0
    """The time of all its attempts, but for those that were killed outright."""
    peak_mb: float = 0
    """The peak of main memory, in the job's largest process."""
    asked_minutes: int | None = None
    asked_mb: int | None = None

    @classmethod
    def of(cls, log: Path) -> Self:
        """Read a job's usage. It decides no result, so one that is missing or damaged is empty."""
        try:
            return cls.read(_file(log))
        except InputError:
            return cls()

    @classmethod
    def ask(cls, log: Path, minutes: int | None, memory_mb: int | None, anew: bool) -> None:
        """Note what a job asks for. Unless `anew`, it goes on from its earlier attempts."""
        asked = {"asked_minutes": minutes, "asked_mb": memory_mb}
        (cls() if anew else cls.of(log)).model_copy(update=asked).write(_file(log))


@contextmanager
def measured(log: Path) -> Iterator[None]:
    started = time.monotonic()
    try:
        yield
    finally:
        processes = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        peak = max(resource.getrusage(who).ru_maxrss for who in processes) * _PEAK_UNIT / 2**20
        before = Usage.of(log)
        used = {
            "seconds": before.seconds + time.monotonic() - started,
            "peak_mb": max(before.peak_mb, peak),
        }
        with suppress(OSError):  # A full disk must not hide the job's own error.
            before.model_copy(update=used).write(_file(log))


def _file(log: Path) -> Path:
    return log.with_suffix(".usage.json")
