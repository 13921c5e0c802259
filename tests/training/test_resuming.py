"""An interrupted run ends as an unbroken one does."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from itertools import count
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from unleak.pipeline.jobs import run_store_job
from unleak.store.model_records import ModelRecord
from unleak.study.jobs import StoreOrder
from unleak.training import loop, monitor
from unleak.training.snapshots import Recorder

# Small batches of a task with many cells leave some penalties skipped, and some partial.
TRAINING = {"steps": 20, "batch_size": 6, "min_rows_per_value": 2, "accuracy_margin": 0.5}
COUNTING = {"name": "mmd", "within_label": True}
APART = {"name": "w", "rows": 10}
ALWAYS = 1e-9


class Killed(BaseException):
    pass


class Job:
    def __init__(self, workshop, method=COUNTING, minutes=10, training=None, **study):
        grid = workshop.plan(method, TRAINING | (training or {}), **study)
        spec = grid.entries[0].probe.model
        for needed in spec.inputs:
            workshop.make(needed, labels=3, values=3, count=600)
        self.folder = workshop.context.folder(spec)
        frozen, device = spec.model_dump(mode="json"), workshop.context.device
        order = StoreOrder(spec=frozen, device=device, mirror=None, checkpoint_minutes=minutes)
        order.write(self.folder / "spec.json")

    def run(self):
        run_store_job("train", self.folder / "done")
        return self

    def stop_after(self, last_step, how=Killed):
        after_step = Recorder.after_step

        def stop(recorder, step):
            after_step(recorder, step)
            if step == last_step and how is Killed:
                raise Killed
            if step == last_step:
                signal.raise_signal(signal.SIGTERM)
                signal.raise_signal(signal.SIGTERM)

        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Recorder, "after_step", stop)
            with pytest.raises(how) as stopped:
                self.run()
        assert not (self.folder / "done").exists()
        return stopped.value

    def checkpoint_step(self):
        return json.loads((self.folder / "checkpoint/record.json").read_text())["step"]

    def results(self):
        """Every file that is left, and all of the record but its timing."""
        apart = {"spec.json", "record.json", "job.usage.json", "tensorboard"}
        files = {path.relative_to(self.folder) for path in self.folder.rglob("*") if path.is_file()}
        contents = {f: (self.folder / f).read_bytes() for f in files if f.parts[0] not in apart}
        record = ModelRecord.read(self.folder / "record.json")
        return contents, record.model_dump(exclude={"step_seconds"})


@pytest.fixture(scope="module")
def unbroken(workshop_in, tmp_path_factory):
    return Job(workshop_in(tmp_path_factory.mktemp("unbroken"))).run().results()


@pytest.mark.slow
@pytest.mark.parametrize(
    "method", ["none", "adv", "mi", "w", "j", "fr", COUNTING, APART, "sd", "orthogonal"], ids=str
)
def test_every_objective_resumes_to_the_same_bytes(workshop_in, tmp_path, capsys, method):
    job = Job(workshop_in(tmp_path / "broken"), method)
    assert job.stop_after(3, SystemExit).code == 143
    job.stop_after(14)
    job.stop_after(20, SystemExit)
    job.run()
    resumed = [line for line in capsys.readouterr().out.splitlines() if "Resuming" in line]
    assert resumed == [f"Resuming after step {step}." for step in (3, 12, 20)]
    assert job.results() == Job(workshop_in(tmp_path / "whole"), method).run().results()
    assert not (job.folder / "checkpoint").exists()


def test_a_run_out_of_patience_stops_and_stays_stopped_when_it_resumes(workshop_in, tmp_path):
    training = {"steps": 400, "evaluations": 80, "patience": 2}
    whole = Job(workshop_in(tmp_path / "whole"), "none", training=training).run()
    last = len(pd.read_parquet(whole.folder / "history.parquet"))
    assert last == whole.results()[1]["outcome"]["step"] + 2 * 5 < 400
    broken = Job(workshop_in(tmp_path / "broken"), "none", training=training)
    broken.stop_after(last, SystemExit)
    assert broken.run().results() == whole.results()


def test_the_unbroken_run_has_counts_and_an_earlier_step_to_lose(unbroken):
    record = unbroken[1]
    assert min(record["skipped_penalties"], record["partial_penalties"]) > 0
    assert record["outcome"]["step"] < 20


@pytest.mark.slow
@pytest.mark.parametrize("frozen", [False, True])
def test_a_pretrained_encoder_resumes_to_the_same_bytes(workshop, tiny_bert, frozen):
    training = {"steps": 6, "learning_rate": 1e-4, "evaluations": 1, "snapshot_rows": 100}
    job = Job(workshop, "adv", training=training, encoders={"name": tiny_bert, "frozen": frozen})
    order = (job.folder / "spec.json").read_text()
    expected = job.run().results()
    shutil.rmtree(job.folder)
    job.folder.mkdir()
    (job.folder / "spec.json").write_text(order)
    job.stop_after(3, SystemExit)
    assert job.run().results() == expected


def test_the_timer_saves_between_snapshots(workshop, unbroken):
    job = Job(workshop, minutes=ALWAYS)
    job.stop_after(11)
    assert job.checkpoint_step() == 10
    assert len(list(job.folder.glob("checkpoint/state-*.safetensors"))) == 1
    assert job.run().results() == unbroken


def test_a_kill_at_any_write_loses_nothing(workshop, unbroken, monkeypatch):
    """Each attempt gets one file further than the last before it dies, until one gets through."""
    job, replace = Job(workshop), Path.replace
    for allowed in count():
        left = count(allowed, -1)

        def rename_or_die(partial, path, left=left):
            if next(left) > 0:
                return replace(partial, path)
            # As SIGKILL would, leave the temporary file behind.
            shutil.copy(partial, partial.with_name(f".{path.name}.0123abcd.partial"))
            raise Killed

        monkeypatch.setattr(Path, "replace", rename_or_die)
        try:
            job.run()
            break
        except Killed:
            continue
    assert allowed > 8
    assert job.results() == unbroken


@pytest.mark.slow
def test_real_signals_to_a_real_process(workshop_in, tmp_path):
    training = {"steps": 60}
    job = Job(workshop_in(tmp_path / "broken"), "mi", minutes=0.001, training=training)
    command = [sys.executable, "-m", "unleak.cli.job", "train", job.folder / "done"]
    step = 0
    for stop, status in ((signal.SIGTERM, 143), (signal.SIGKILL, -signal.SIGKILL)):
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
            record = job.folder / "checkpoint/record.json"
            while not record.exists() or job.checkpoint_step() == step:
                assert process.poll() is None
                time.sleep(0.005)
            process.send_signal(stop)
        assert process.returncode == status
        step = job.checkpoint_step()
    whole = Job(workshop_in(tmp_path / "whole"), "mi", training=training)
    assert job.run().results() == whole.run().results()


def flip_last_bit(path):
    content = path.read_bytes()
    path.write_bytes(content[:-1] + bytes([content[-1] ^ 1]))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("checkpoint/state-*.safetensors", flip_last_bit),
        ("checkpoint/state-*.json", lambda path: os.truncate(path, 10)),
        ("checkpoint/candidate-*", Path.unlink),
        ("checkpoint/record.json", lambda path: path.write_bytes(b"\xff")),
        ("checkpoint/record.json", lambda path: path.write_text("[]")),
        ("snapshots/*", Path.unlink),
    ],
)
def test_a_damaged_checkpoint_is_not_trusted(workshop, unbroken, capsys, pattern, damage):
    job = Job(workshop)
    job.stop_after(9)
    damage(next(job.folder.glob(pattern)))
    assert job.run().results() == unbroken
    assert "the checkpoint is damaged" in capsys.readouterr().out


def test_a_full_disk_spares_the_last_checkpoint(workshop, unbroken, capsys):
    def fill_up(tensors, path, metadata):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    job = Job(workshop)
    job.stop_after(9)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("unleak.compute.tensors.save_file", fill_up)
        with pytest.raises(OSError, match="No space"):
            job.run()
    assert "No checkpoint at step 20" in capsys.readouterr().out
    assert job.checkpoint_step() == 8
    assert job.run().results() == unbroken
    assert "Resuming after step 8" in capsys.readouterr().out


def test_each_step_is_timed_once(workshop, monkeypatch):
    """Steps take 1 s before the interruption, and 3 s after it."""
    job = Job(workshop)
    monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=count(step=1).__next__))
    job.stop_after(11)
    monkeypatch.setattr(loop, "time", SimpleNamespace(perf_counter=count(step=3).__next__))
    record = ModelRecord.read(job.run().folder / "record.json")
    assert record.step_seconds == (8 * 1 + 12 * 3) / 20


def test_curves_hold_each_step_once_during_and_after_an_interrupted_run(workshop):
    def curve(tag):
        events = EventAccumulator(str(job.folder / "tensorboard"), purge_orphaned_data=False)
        return [(event.step, event.value) for event in events.Reload().Scalars(tag)]

    job = Job(workshop)
    job.stop_after(11)
    assert len(curve("train/loss")) == 11
    history = pd.read_parquet(job.run().folder / "history.parquet")
    assert curve("train/loss") == list(zip(history["step"], history["loss"], strict=True))
    assert [step for step, _ in curve("evaluation/quick_leakage")] == list(range(2, 21, 2))


def test_training_needs_no_tensorboard(workshop, unbroken, monkeypatch):
    monkeypatch.setitem(sys.modules, "tensorboard", None)
    assert monitor.find_spec("tensorboard") is None
    job = Job(workshop).run()
    assert job.results() == unbroken
    assert not (job.folder / "tensorboard").exists()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("method", ["none", "mi", "sd"])
def test_a_run_resumes_on_cuda(workshop_in, tmp_path, method):
    """A GPU sums in no fixed order, but other dropout masks would differ by far more than that."""
    job, whole = (Job(workshop_in(tmp_path / name, "cuda"), method) for name in "ab")
    job.stop_after(7, SystemExit)
    assert job.checkpoint_step() == 7
    resumed, expected = (pd.read_parquet(j.run().folder / "history.parquet") for j in (job, whole))
    pd.testing.assert_frame_equal(resumed, expected, rtol=1e-3, atol=1e-3)
