"""Probes side by side, each on one core.

Threads that share one product wait for each other, and all stand still when another process takes
the core of one. Whole probes wait for nothing, and their sums do not depend on the number of cores.

A large probe runs in a thread, and shares the rows. A small one spends its time in Python, which
runs one thread at a time, so its thread hands it to a process.
"""

import multiprocessing
import os
import re
import signal
import sys
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ProcessPoolExecutor, ThreadPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from multiprocessing.connection import Connection
from typing import Any, Self, TypeVar

import torch
from threadpoolctl import threadpool_limits
from torch.__config__ import parallel_info

from unleak.compute.memory import tune_memory
from unleak.errors import KilledError

Item = TypeVar("Item")
Result = TypeVar("Result")
_MOST = 8
"""Each holds a copy of the rows, and more would mostly wait for the slowest probe."""
_WAITING = 3
_SMALL = 8_000_000
"""The most numbers that are sent to a process."""


@contextmanager
def on_one_thread() -> Iterator[None]:
    """The caller gets its thread counts back afterwards."""
    torch.get_num_threads()  # At its first call in a thread, torch would undo the limit.
    with threadpool_limits(1), ExitStack() as stack:
        # Once its number is set, torch's MKL never follows OpenMP's again. So it is set only where
        # the caller has done that already.
        counts = re.findall(r"(?:mkl_get_max|at::get_num)_threads\(\) : (\d+)", parallel_info())
        if (threads := max(map(int, counts))) > 1:
            stack.callback(torch.set_num_threads, threads)
            torch.set_num_threads(1)
        yield


class Workers:
    """Runs probes side by side.

    Unless they come from `started`, all work is in the caller's thread.
    """

    def __init__(self, show: Callable[[int], None] | None = None) -> None:
        """`show` is told now and then how many probes have been fitted."""
        self._show, self._fitted = show, 0
        self._threads: ThreadPoolExecutor | None = None
        self._processes: ProcessPoolExecutor | None = None
        self._this_thread, self._is_stopped = threading.local(), False
        self._cores = threading.Semaphore()

    def __reduce__(self) -> tuple[Any, ...]:
        """A process that is handed a probe fits it alone."""
        return Workers, ()

    @classmethod
    @contextmanager
    def started(
        cls, device: torch.device, n_jobs: int, show: Callable[[int], None] | None = None
    ) -> Iterator[Self]:
        """Start `n_jobs` workers, or with −1 as many as torch has threads. One starts nothing."""
        workers, cores = cls(show), n_jobs if n_jobs > 0 else torch.get_num_threads()
        with on_one_thread(), ExitStack() as stack:
            if (count := min(cores, _MOST)) > 1:
                # More threads than cores, as some only wait for the probes of others.
                workers._cores = threading.Semaphore(count)
                workers._threads = ThreadPoolExecutor(count + _WAITING, initializer=workers._enlist)
                stack.callback(workers._threads.shutdown, cancel_futures=True)
                if _can_fork(device):
                    with suppress(OSError):  # Some sandboxes have no semaphores.
                        workers._processes = stack.enter_context(_forked(count))
                stack.callback(setattr, workers, "_is_stopped", True)
            yield workers

    def _enlist(self) -> None:
        self._this_thread.is_worker = True
        torch.get_num_threads()  # As in `on_one_thread`.
        threadpool_limits(1, "openmp")  # Each thread has its own limit.

    def map(self, work: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        return self.run(*(partial(work, item) for item in items))

    def run(self, *tasks: Callable[[], Any]) -> list[Any]:
        """Run the tasks, and give their results in order. A task may run further ones."""
        if self._threads is None:
            return [task() for task in tasks]
        futures = [self._threads.submit(task) for task in tasks]
        if getattr(self._this_thread, "is_worker", False):
            # A worker takes back what nobody has begun, or all could wait for each other.
            for place, task in enumerate(tasks):
                if futures[place].cancel():
                    futures[place] = Future()
                    futures[place].set_result(task())
        return [future.result() for future in futures]

    @contextmanager
    def core(self) -> Iterator[None]:
        """Hold a core for one probe. It should copy its rows only once it has one."""
        with self._cores:
            self.pulse()
            yield
        self._fitted += 1

    def fit(self, probe: Callable[[], Result], numbers: int) -> Result:
        """Fit a probe, which can be pickled and holds about so many `numbers`."""
        elsewhere = self._processes if numbers <= _SMALL else None
        try:
            return elsewhere.submit(probe).result() if elsewhere else probe()
        except BrokenProcessPool:
            raise KilledError(
                "A process of the audit was killed, perhaps for want of memory. Fewer cores need "
                "less: try OMP_NUM_THREADS=1."
            ) from None

    def pulse(self) -> None:
        """Long work calls this often, so that the bar moves and Ctrl-C ends it."""
        if self._is_stopped:
            raise CancelledError
        if self._show:
            self._show(self._fitted)


def _can_fork(device: torch.device) -> bool:
    """A process that is started afresh would load torch for longer than most audits take."""
    is_allowed = not multiprocessing.current_process().daemon
    return sys.platform == "linux" and device.type == "cpu" and is_allowed


@contextmanager
def _forked(count: int) -> Iterator[ProcessPoolExecutor]:
    context = multiprocessing.get_context("fork")
    listening, lifeline = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(count, context, _follow, (listening, lifeline))
    with pool, listening, lifeline:
        pool.submit(int).result()  # This forks them all, before any of our threads holds a lock.
        try:
            yield pool
        finally:
            lifeline.send(None)


def _follow(listening: Connection, lifeline: Connection) -> None:
    """End with the audit, however that ends."""

    def watch() -> None:
        listening.poll(None)
        os._exit(0)

    lifeline.close()
    tune_memory()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Those of a notebook or a progress bar need threads that were left behind.
    sys.stdout, sys.stderr = sys.__stdout__, sys.__stderr__
    threading.Thread(target=watch, daemon=True).start()
