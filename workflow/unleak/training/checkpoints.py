"""Checkpoints, from which a run goes on as if it had never stopped.

A checkpoint is the files that its record names. They are written under new names, then the record
is replaced, and only then is the older checkpoint removed. So one is whole at every moment.
SIGTERM is held back until the run is between two steps, where it can be saved.
"""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NoReturn

from unleak.compute.tensors import read_tensors, write_tensors
from unleak.store.files import sha256
from unleak.store.model_records import CheckpointRecord
from unleak.store.paths import CHECKPOINT, RECORD
from unleak.training.loop import Loop
from unleak.training.snapshots import Recorder
from unleak.training.state import read_state, write_state


class Checkpoints:
    def __init__(self, loop: Loop, recorder: Recorder, minutes: float) -> None:
        self.loop = loop
        self.recorder = recorder
        self.interval = 60 * minutes
        self.folder = recorder.folder / CHECKPOINT
        self._checksums: dict[Path, str] = {}
        self._saved_at = time.monotonic()

    @property
    def due(self) -> bool:
        overdue = time.monotonic() - self._saved_at >= self.interval
        return overdue or self.loop.step in self.recorder.snapshot_steps

    def save(self) -> None:
        try:
            self._checksums = self._write()
        except OSError as error:
            print(f"No checkpoint at step {self.loop.step}: {error}", flush=True)
        self._remove_other_files()
        self._saved_at = time.monotonic()

    def resume(self) -> bool:
        """Put the loop and the recorder where the checkpoint left them, if there is a sound one."""
        if not (self.folder / RECORD).exists():
            return False
        try:
            step = self._verify()
        except (FileNotFoundError, KeyError, TypeError, ValueError) as error:
            print(f"Starting again, as the checkpoint is damaged: {error}", flush=True)
            (self.folder / RECORD).unlink()
            self._remove_other_files()
            return False
        state = read_state(*self._state_files(step))
        self.loop.load_state_dict(state["loop"])
        self.recorder.resume(state["recorder"], lambda at: read_tensors(self._candidate_file(at)))
        print(f"Resuming after step {step}.", flush=True)
        return True

    def _write(self) -> dict[Path, str]:
        step, recorder = self.loop.step, self.recorder
        state = {"loop": self.loop.state_dict(), "recorder": recorder.state_dict()}
        write_state(*self._state_files(step), state)
        candidates = {self._candidate_file(at): kept for at, kept in recorder.candidates.items()}
        for path, weights in candidates.items():
            if path not in self._checksums:
                write_tensors(path, weights)
        snapshots = [recorder.folder / s.file for s in (*recorder.early, *recorder.snapshots)]
        checksums = {
            path: self._checksums.get(path) or sha256(path)
            for path in (*self._state_files(step), *candidates, *snapshots)
        }
        files = {
            path.relative_to(recorder.folder).as_posix(): checksums[path] for path in checksums
        }
        CheckpointRecord(step=step, files=files).write(self.folder / RECORD)
        return checksums

    def _verify(self) -> int:
        record = CheckpointRecord.read(self.folder / RECORD)
        checksums = {self.recorder.folder / name: record.files[name] for name in record.files}
        for path in {*self._state_files(record.step), *checksums}:
            if sha256(path) != checksums[path]:
                raise ValueError(f"{path} has changed.")
        self._checksums = checksums
        return record.step

    def _remove_other_files(self) -> None:
        for path in self.folder.glob("*"):
            if path.name != RECORD and path not in self._checksums:
                path.unlink(missing_ok=True)

    def _state_files(self, step: int) -> tuple[Path, Path]:
        return self.folder / f"state-{step}.json", self.folder / f"state-{step}.safetensors"

    def _candidate_file(self, step: int) -> Path:
        return self.folder / f"candidate-{step}.safetensors"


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
