"""A TensorBoard event file. Importing this module needs the `tensorboard` extra."""

import shutil
import time
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.summary.writer.record_writer import RecordWriter


class Curves:
    """Starts empty: an interrupted run's file holds steps past its checkpoint, or lacks some."""

    def __init__(self, folder: Path) -> None:
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True, exist_ok=True)
        # Under a new name, which a TensorBoard that is running reads from its start.
        self.path = folder / f"events.out.tfevents.{time.time_ns()}"
        self._write([Event(wall_time=time.time(), file_version="brain.Event:2")])

    def append(self, section: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Each row has a `step`, and a value for each curve."""
        self._write(_event(section, row) for row in rows)

    def _write(self, events: Iterable[Event]) -> None:
        with self.path.open("ab") as file:
            writer = RecordWriter(file)
            for event in events:
                writer.write(event.SerializeToString())


def _event(section: str, row: Mapping[str, Any]) -> Event:
    event = Event(wall_time=time.time(), step=row["step"])
    for name, value in row.items():
        if name != "step" and value is not None:
            event.summary.value.add(tag=f"{section}/{name}", simple_value=value)
    return event
