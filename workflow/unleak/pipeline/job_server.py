"""Local jobs, forked from one process that has loaded torch and the other libraries for them all.

Snakemake still starts a command for each job. That command hands its words, environment and log to
the server, passes signals on, and ends as the job does. If no server takes the job, it does the
work itself. It must start quickly, so this module loads little.
"""

import gc
import json
import multiprocessing
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from multiprocessing.connection import wait
from pathlib import Path
from pkgutil import resolve_name

SERVE = "serve"
SERVED_RULES = ("guide", "train", "erase", "probe", "tabulate", "correlate", "figure", "report")
"""The others run first, while the server is still loading."""
_VARIABLE = "UNLEAK_JOB_SERVER"
_PASSED_ON = (signal.SIGINT, signal.SIGTERM)
_STREAMS = (0, 1, 2)
_started: list[subprocess.Popen[bytes]] = []


def start_server(command: Sequence[str], needed: Iterable[str]) -> None:
    """Start a server for this process's jobs.

    The server ends when its input closes, as this process does.
    """
    address = Path(tempfile.mkdtemp(prefix="unleak-"), "jobs")  # Only its owner can enter it.
    quiet = subprocess.DEVNULL
    words = [*command, *(f"--load={name}" for name in needed), SERVE, str(address)]
    _started.append(subprocess.Popen(words, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet))
    os.environ[_VARIABLE] = str(address)


def hand_over() -> int | None:
    """The exit status of this command's job, or None if no server took it."""
    if _VARIABLE not in os.environ:
        return None
    order = {"words": sys.argv, "folder": str(Path.cwd()), "environment": dict(os.environ)}
    with socket.socket(socket.AF_UNIX) as line:
        try:
            line.connect(os.environ[_VARIABLE])
            socket.send_fds(line, [b"."], _STREAMS)
            line.sendall(json.dumps(order).encode() + b"\n")
            if not line.recv(1):
                return None
        except OSError:
            return None

        def pass_on(number: int, _: object) -> None:
            with suppress(OSError):  # The job has just ended.
                line.send(bytes([number]))

        for number in _PASSED_ON:
            signal.signal(number, pass_on)
        with suppress(OSError):
            line.send(b".")
            if status := line.recv(1):
                return status[0]
    return 128 + signal.SIGKILL


def serve(address: Path, needed: Iterable[str], job: Callable[[], int]) -> None:
    """Fork a process for each job that is handed over.

    `needed` names what to load, and `job` does the one that `sys.argv` describes.
    """
    started = time.time()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    try:
        with socket.create_server(str(address), family=socket.AF_UNIX) as listener:
            for name in needed:
                resolve_name(name)
            gc.freeze()  # Or each job's collector would touch, and so copy, all that is loaded.
            signal.signal(signal.SIGCHLD, signal.SIG_IGN)
            # Once the code is edited, jobs load it themselves: none may pass old code off as new.
            while wait([listener, _STREAMS[0]]) == [listener] and not _is_edited_since(started):
                with listener.accept()[0] as line:
                    if os.fork() == 0:
                        try:
                            listener.close()
                            _supervise(line, job)
                        finally:
                            os._exit(0)
    finally:
        shutil.rmtree(address.parent, ignore_errors=True)


def _is_edited_since(moment: float) -> bool:
    return any(file.stat().st_ctime > moment for file in Path(__file__).parents[1].rglob("*.py"))


def _supervise(line: socket.socket, job: Callable[[], int]) -> None:
    """Stand between a job and its command. The job is killed if the command is."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for given, stream in zip(socket.recv_fds(line, 1, len(_STREAMS))[1], _STREAMS, strict=True):
        os.dup2(given, stream)
    order = json.loads(line.makefile("rb").readline())
    os.chdir(order["folder"])
    os.environ.clear()
    os.environ.update(order["environment"])
    sys.argv = order["words"]

    def run() -> None:
        line.close()
        signal.signal(signal.SIGINT, signal.default_int_handler)
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _PASSED_ON)
        sys.exit(job())

    # The command answers once it passes signals on.
    line.send(b".")
    if not line.recv(1):
        return
    # A signal must wait until the job has stopped ignoring it.
    signal.pthread_sigmask(signal.SIG_BLOCK, _PASSED_ON)
    process = multiprocessing.get_context("fork").Process(target=run)
    process.start()
    assert process.pid is not None
    while process.sentinel not in wait([line, process.sentinel]):
        if not (number := line.recv(1)):
            process.kill()
            break
        os.kill(process.pid, number[0])
    process.join()
    status = process.exitcode or 0
    line.send(bytes([status if status >= 0 else 128 - status]))
