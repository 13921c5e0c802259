"""What figures share."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

FAILED = "a run collapsed or diverged"
GREY = "#777777"


def of_setting(table: pd.DataFrame, task: object, encoder: object) -> pd.DataFrame:
    return table[(table["task"] == task) & (table["encoder"] == encoder)]


def add_legend(figure: Figure, last: Sequence[str] = ()) -> None:
    """One entry for each line's gid. As a label, a name that starts with _ would be left out."""
    lines = {gid: line for axes in figure.axes for line in axes.lines if (gid := line.get_gid())}
    if names := sorted(lines, key=lambda name: name in last):
        handles = [lines[name] for name in names]
        figure.legend(handles, names, loc="outside lower center", ncols=min(5, len(names)))


def plot_mean(axes: Axes, table: pd.DataFrame, x: str, y: str, **look: Any) -> None:
    """The mean over seeds, with a standard deviation either side."""
    values = table.dropna(subset=y).groupby(x)[y]
    mean, spread = values.mean(), values.std()
    axes.plot(mean.index.to_numpy(), mean.to_numpy(), **look)
    if spread.notna().any():
        low, high = mean - spread, mean + spread
        axes.fill_between(mean.index, low, high, color=look["color"], alpha=0.12, linewidth=0)


def empty_figure(reason: str) -> Figure:
    figure = Figure(figsize=(10, 0.8))
    figure.text(0.5, 0.5, reason, ha="center", va="center")
    return figure
