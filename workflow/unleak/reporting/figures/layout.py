"""What figures share."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unleak.reporting.tables.columns import SETTING

BASELINE = " (CE)"
FAILED = "a run collapsed or diverged"
GREY = "#777777"


def of_setting(table: pd.DataFrame, task: object, encoder: object) -> pd.DataFrame:
    return table[(table["task"] == task) & (table["encoder"] == encoder)]


def add_legend(
    figure: Figure, last: Sequence[str] = (), models: pd.DataFrame | None = None
) -> None:
    """One entry for each line's gid. As a label, a name that starts with _ would be left out.

    Where `models` of one task and encoder differ in width, each method's entry gives its own.
    """
    lines = {gid: line for axes in figure.axes for line in axes.lines if (gid := line.get_gid())}
    if names := sorted(lines, key=lambda name: name in last):
        handles = [lines[name] for name in names]
        widths = {} if models is None else _unequal_widths(models)
        labels = [name + widths.get(name.removesuffix(BASELINE), "") for name in names]
        figure.legend(handles, labels, loc="outside lower center", ncols=min(5, len(names)))


def _unequal_widths(models: pd.DataFrame) -> dict[str, str]:
    """A narrower embedding hides more by itself, which a reader must not credit to its method."""
    if models.groupby(SETTING)["width"].nunique().max() < 2:
        return {}
    return {
        str(name): f", {' or '.join(f'{width:g}' for width in sorted(set(widths)))} wide"
        for name, widths in models.dropna(subset="width").groupby("regularizer")["width"]
    }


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
