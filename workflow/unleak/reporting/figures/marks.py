"""The marks that several figures share, and their entries in a legend."""

from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import StrMethodFormatter

from unleak.reporting.tables.formats import FAILED
from unleak.selection.columns import SETTING

BASELINE = " (CE)"
GREY = "#777777"


def of_setting(table: pd.DataFrame, task: object, encoder: object) -> pd.DataFrame:
    return table[(table["task"] == task) & (table["encoder"] == encoder)]


def heading(setting: Iterable[object]) -> str:
    return ", ".join(map(str, setting))


def legend_of(
    figure: Figure, last: Sequence[str] = (), models: pd.DataFrame | None = None
) -> list[tuple[Artist, str]]:
    """One entry for each line's gid. As a label, a name that starts with _ would be left out.

    Where `models` of one task and encoder differ in width, each method's entry gives its own.
    """
    lines = {gid: line for axes in figure.axes for line in axes.lines if (gid := line.get_gid())}
    widths = {} if models is None else _unequal_widths(models)
    return [
        (lines[name], name + widths.get(name.removesuffix(BASELINE), ""))
        for name in sorted(lines, key=lambda name: name in last)
    ]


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
    # An exponent above the axis would run into the title.
    axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    if spread.notna().any():
        low, high = mean - spread, mean + spread
        axes.fill_between(mean.index, low, high, color=look["color"], alpha=0.12, linewidth=0)


def ring_failed(axes: Axes, x: Any, y: Any, **look: Any) -> None:
    if len(x):
        axes.plot(x, y, "ko", ms=9, mfc="none", mew=0.6, gid=FAILED, **look)
