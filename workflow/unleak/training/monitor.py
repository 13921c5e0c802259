"""What a run shows while it trains: its step for `unleak status`, and curves for TensorBoard."""

import math
import time
from dataclasses import asdict
from importlib.util import find_spec
from typing import Self

from unleak.store.model_records import Progress
from unleak.store.paths import CURVES, PROGRESS
from unleak.training.loop import Loop
from unleak.training.snapshots import Recorder

_INTERVAL_SECONDS = 5


class Monitor:
    def __init__(self, loop: Loop, recorder: Recorder) -> None:
        self.loop = loop
        self.recorder = recorder
        self.curves = None
        if find_spec("tensorboard"):
            from unleak.training.curves import Curves

            self.curves = Curves(recorder.folder / CURVES)
        self._shown_step = 0
        self._shown_at = -math.inf

    def __enter__(self) -> Self:
        # Before the first step, so that SIGTERM never waits for a long history to be drawn again.
        if self.loop.step:
            self._show()
        return self

    def __exit__(self, *_: object) -> None:
        self._show()

    def after_step(self) -> None:
        if time.monotonic() - self._shown_at >= _INTERVAL_SECONDS:
            self._show()

    def _show(self) -> None:
        loop, evaluations = self.loop, self.recorder.selector.evaluations
        Progress(step=loop.step, steps=loop.steps).write(self.recorder.folder / PROGRESS)
        if self.curves:
            self.curves.append("train", loop.history[self._shown_step :])
            new = [asdict(e) for e in evaluations if self._shown_step < e.step <= len(loop.history)]
            self.curves.append("evaluation", new)
        self._shown_step, self._shown_at = len(loop.history), time.monotonic()
