"""Holding SIGTERM back until the run is between two steps, where it can be saved."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn


class Termination:
    requested = False

    def proceed(self) -> NoReturn:
        # As a shell reports it. After 0, Slurm and Snakemake would take the job for finished.
        raise SystemExit(128 + signal.SIGTERM)


@contextmanager
def deferred_termination() -> Iterator[Termination]:
    """Note SIGTERM, however often it comes. If the block ends without acting on it, act then."""
    termination = Termination()
    if threading.current_thread() is not threading.main_thread():
        yield termination
        return

    def note(*_: object) -> None:
        termination.requested = True

    previous = signal.signal(signal.SIGTERM, note)
    try:
        yield termination
    finally:
        signal.signal(signal.SIGTERM, previous)
    if termination.requested:
        termination.proceed()
