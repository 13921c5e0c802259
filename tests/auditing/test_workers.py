import multiprocessing
import os
import subprocess
import sys
import time
from functools import partial
from unittest.mock import Mock

import numpy as np
import psutil
import pytest
import torch
from threadpoolctl import threadpool_info

import unleak
from unleak.errors import InputError
from unleak.probes import workers as module
from unleak.probes.workers import Workers

CPU = torch.device("cpu")


@pytest.fixture
def two_cores():
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(1)


def audit(**options):
    rng = np.random.default_rng(0)
    x, s = rng.normal(size=(500, 30)), rng.integers(2, size=500)
    x[:, 0] += s
    return unleak.audit(x, s, np.arange(500) % 2, device="cpu", **options).model_dump()


@pytest.mark.slow
def test_the_audit_is_the_same_in_one_thread_in_several_and_in_processes(two_cores, monkeypatch):
    before = threadpool_info()
    in_processes = audit(n_jobs=-1)
    assert (torch.get_num_threads(), threadpool_info()) == (2, before)
    assert not multiprocessing.active_children()
    monkeypatch.setattr(module, "_SMALL", 0)
    in_threads = audit(n_jobs=2)
    torch.set_num_threads(1)
    assert in_processes == in_threads == audit()


def test_the_bar_moves_on_and_can_be_turned_off(monkeypatch, capsys):
    monkeypatch.setattr("unleak.compute.progress_bar._SECONDS_BETWEEN_LINES", 0)
    audit(progress=False)
    assert capsys.readouterr().err == ""
    audit()
    shares = [int(line.partition("%")[0]) for line in capsys.readouterr().err.splitlines()]
    assert shares == sorted(shares)
    assert shares[0] == 0
    assert 60 < shares[-1] < 100


def test_nothing_is_forked_unasked(two_cores, monkeypatch):
    monkeypatch.setattr("os.fork", Mock(side_effect=RuntimeError("forked")))
    audit()
    with pytest.raises(RuntimeError, match="forked"):
        audit(n_jobs=2)


def test_tasks_within_tasks_do_not_wait_for_each_other(two_cores):
    with Workers.started(CPU, -1) as workers:
        sums = workers.map(lambda n: sum(workers.map(abs, range(n))), range(9))
    assert sums == [n * (n - 1) // 2 for n in range(9)]


def refuse():
    raise InputError("No.")


def test_an_error_ends_the_other_probes_at_once(two_cores):
    def endless_here():
        while True:
            workers.pulse()
            time.sleep(0.01)

    for endless in (endless_here, lambda: workers.fit(partial(time.sleep, 1e6), 0)):
        with pytest.raises(InputError, match="No"), Workers.started(CPU, -1) as workers:
            workers.run(partial(workers.fit, refuse, 0), endless)
        assert not multiprocessing.active_children()


@pytest.mark.skipif(sys.platform != "linux", reason="forks on Linux only")
def test_no_process_outlives_an_audit_that_is_killed():
    program = (
        "import torch; from unleak.probes.workers import Workers\n"
        "with Workers.started(torch.device('cpu'), -1): print(flush=True); input()"
    )
    pipe, environment = subprocess.PIPE, os.environ | {"OMP_NUM_THREADS": "2"}
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment) as process:
        process.stdout.readline()
        assert len(psutil.Process(process.pid).children()) == 2
        process.kill()
        # The pipe ends only when the last process that holds it has.
        process.communicate(timeout=60)
