"""How far long work has come: a bar in a terminal or a notebook, and else a line now and then."""

import time
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

_SECONDS_BETWEEN_LINES = 30
_CELLS, _LINE = 30, 110


class ProgressBar:
    def __init__(self, shown: bool = True) -> None:
        self._console = Console(stderr=True)
        self._in_notebook = shown and self._console.is_jupyter
        self._in_terminal = shown and self._console.is_terminal
        self._last_line = time.monotonic() if shown else float("inf")
        self._printed = ""
        self._bar = Progress(
            *(BarColumn(), TaskProgressColumn(), TextColumn("{task.description}", markup=False)),
            console=self._console,
            transient=True,
        )
        self._task = self._bar.add_task("", total=1)

    def __enter__(self) -> Self:
        if self._in_terminal:
            self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._in_terminal:
            self._bar.stop()
        elif self._in_notebook:
            print(f"\r{'':{_LINE}}\r", end="", flush=True)

    def show(self, share: float, text: str) -> None:
        if self._in_terminal:
            self._bar.update(self._task, completed=share, description=text)
        elif self._in_notebook:
            # There, rich's own bar needs ipywidgets.
            line = f"{'█' * round(share * _CELLS):░<{_CELLS}} {share:4.0%} {text}"
            if line != self._printed:
                self._printed = line
                print(f"\r{line:{_LINE}}", end="", flush=True)
        elif (now := time.monotonic()) - self._last_line >= _SECONDS_BETWEEN_LINES:
            self._last_line = now
            self._console.out(f"{share:4.0%} {text}", highlight=False)
