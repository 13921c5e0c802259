"""What a run shows while it trains: its step for `unleak status`, and curves for TensorBoard."""

import math
import shutil
import time
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from importlib.util import find_spec
from typing import Any, Self

from unleak.store.model_records import Progress
from unleak.store.paths import CURVES, PROGRESS
from unleak.training.loop import Loop
from unleak.training.snapshots import Recorder

_INTERVAL_SECONDS = 5
_QUEUED_POINTS = 10_000
"""With the default of 10, waiting for the writer's thread doubles the cost of a point."""


class Monitor:
    def __init__(self, loop: Loop, recorder: Recorder) -> None:
        self.loop = loop
        self.recorder = recorder
        self.curves = None
        if find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            # An interrupted run's file holds steps past its checkpoint, or lacks some.
            shutil.rmtree(recorder.folder / CURVES, ignore_errors=True)
            self.curves = SummaryWriter(recorder.folder / CURVES, max_queue=_QUEUED_POINTS)
        self._shown_step = 0
        self._shown_at = -math.inf

    def __enter__(self) -> Self:
        # Before the first step, so that SIGTERM never waits for a long history to be drawn again.
        if self.loop.step:
            self._show()
        return self

    def __exit__(self, *_: object) -> None:
        self._show()
        if self.curves:
            self.curves.close()

    def after_step(self) -> None:
        if time.monotonic() - self._shown_at >= _INTERVAL_SECONDS:
            self._show()

    def _show(self) -> None:
        loop, evaluations = self.loop, self.recorder.selector.evaluations
        Progress(step=loop.step, steps=loop.steps).write(self.recorder.folder / PROGRESS)
        self._draw("train", loop.history[self._shown_step :])
        new = [asdict(e) for e in evaluations if self._shown_step < e.step <= len(loop.history)]
        self._draw("evaluation", new)
        self._shown_step, self._shown_at = len(loop.history), time.monotonic()

    def _draw(self, section: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Each row has a `step`, and a value for each curve."""
        if self.curves:
            for row in rows:
                for name, value in row.items():
                    if name != "step" and value is not None:
                        self.curves.add_scalar(f"{section}/{name}", value, row["step"])
            self.curves.flush()
