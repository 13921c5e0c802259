"""A full disk, a killed process and a held lock are each told in a line."""

import errno
import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch

from unleak.api import running
from unleak.errors import InputError, KilledError
from unleak.pipeline import launch
from unleak.pipeline.progress import waits
from unleak.probes.workers import Workers
from unleak.store import locks
from unleak.store.paths import ATTEMPT, LOCK
from unleak.store.privacy import restrict
from unleak.store.records import Attempt

FULL = OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@pytest.fixture
def audit(unleak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez(
        "v.npz", embedding=np.random.default_rng(0).normal(size=(120, 2)), attribute=[0, 1] * 60
    )
    return lambda *words: unleak("audit", "v.npz", *words)


@pytest.mark.parametrize(
    ("error", "said"),
    [(FULL, "No space left on device. Free"), (KilledError("Killed."), "Killed.")],
)
def test_a_command_ends_in_one_line(audit, monkeypatch, error, said):
    monkeypatch.setattr("unleak.auditing.attributes.full_audit", Mock(side_effect=error))
    status, output = audit()
    assert (status, output.startswith(said), len(output.splitlines())) == (1, True, 1)


def test_an_audit_replaces_only_an_earlier_audit(audit):
    Path("report.html").write_text("mine")
    assert "would replace report.html" in audit("--out", ".")[1]
    assert Path("report.html").read_text() == "mine"
    assert audit("--out", "audit")[0] == audit("--out", "audit")[0] == 0
    Path("audit/report.html").write_text("mine")
    assert "would replace audit/report.html" in audit("--out", "audit")[1]
    assert Path("audit/report.html").read_text() == "mine"


def die():
    os.kill(os.getpid(), signal.SIGKILL)


@pytest.mark.skipif(sys.platform != "linux", reason="forks on Linux only")
def test_a_probes_process_that_is_killed_is_named_as_the_cause():
    torch.set_num_threads(2)
    try:
        with (
            pytest.raises(KilledError, match="memory"),
            Workers.started(torch.device("cpu"), -1) as w,
        ):
            w.fit(die, 0)
    finally:
        torch.set_num_threads(1)


def test_a_run_tells_a_killed_job_and_a_full_disk(workshop, tmp_path):
    grid, log = workshop.plan(), tmp_path / "log"
    folder = workshop.context.folder(grid.entries[0].probe.model)
    Attempt(host="here", slurm_job=None).write(folder / ATTEMPT)
    log.write_text("Error in rule train\n" * 20)
    jobs = launch.survey(grid, tmp_path)
    assert "was killed, perhaps for want of memory" in launch._failure(jobs, tmp_path, log, 1)
    log.write_text(f"Traceback\n{FULL}\nError in rule train")
    [line] = launch._failure(jobs, tmp_path, log, 1).splitlines()
    assert line.startswith(f"No space is left for {tmp_path}.")


@contextmanager
def held(lock):
    program = (
        "import filelock, sys\nwith filelock.FileLock(sys.argv[1]): print(flush=True); input()"
    )
    lock.parent.mkdir(parents=True, exist_ok=True)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program, lock], **pipes) as process:
        process.stdout.readline()
        try:
            yield process
        finally:
            process.kill()


def test_whoever_waits_for_a_lock_names_its_holder(workshop, tmp_path, monkeypatch, capsys):
    spec, holder = workshop.plan().entries[0].probe.model, locks.holder
    with held(lock := workshop.context.folder(spec) / LOCK) as process:
        [line] = waits([spec], tmp_path)
        assert f"train {spec.id} waits for process {process.pid} (" in line
        monkeypatch.setattr(locks, "holder", lambda path: (holder(path), process.kill())[0])
        with locks.waited_for(lock):
            assert f"Waiting for process {process.pid} (" in capsys.readouterr().err
    with held(tmp_path / "store/cache/run.lock") as process:
        refusal = pytest.raises(InputError, match=f"It is process {process.pid} ")
        with refusal, launch.sole_run(tmp_path):
            pass


@pytest.mark.parametrize("resumes", [False, True])
def test_no_other_command_replaces_a_study_that_is_about_to_run(
    invented_rows, tmp_path, monkeypatch, resumes
):
    invented_rows(count=400).table.to_csv(table := tmp_path / "t.csv", index=False)
    columns = {name: name for name in ("text", "label", "attribute", "group")}
    run = partial(running.run, table, **columns, encoder="gru", out=tmp_path / "results")
    if resumes:
        run(steps=5, dry_run=True)
    study = tmp_path / "results/t/study.yaml"

    def interrupted_plan(*_):
        monkeypatch.undo()
        saved = study.read_text()
        with pytest.raises(InputError, match="Another run is at work"):
            run(steps=6, dry_run=True)
        assert study.read_text() == saved
        raise KeyboardInterrupt

    monkeypatch.setattr(running, "plan_run", interrupted_plan)
    with pytest.raises(KeyboardInterrupt):
        run(steps=5)
    run(steps=6, dry_run=True)
    assert "steps: 6" in study.read_text()


def test_a_closed_folder_above_a_table_closes_what_is_made_of_it_elsewhere(tmp_path):
    (home := tmp_path / "home").mkdir(0o700)
    for file in (
        table := home / "t.csv",
        beside := home / "out.csv",
        outside := tmp_path / "o.csv",
    ):
        file.touch()
        file.chmod(0o644)
        restrict(file, [table])
    assert [file.stat().st_mode & 0o777 for file in (beside, outside)] == [0o644, 0o600]
