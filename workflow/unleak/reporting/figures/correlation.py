"""How well each regulariser's value predicts leakage (Colombo et al. 2022, figure 5)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from unleak.reporting.figures.marks import GREY, heading
from unleak.reporting.figures.sheet import Block, Sheet, name_rows
from unleak.reporting.figures.shown import NothingToShowError, Shown
from unleak.reporting.tables.correlate import correlation_table
from unleak.reporting.tables.formats import MISSING
from unleak.selection.columns import SETTING

_THICKNESS = 0.38
_NEGATIVE = "//////"


def draw(shown: Shown) -> Figure:
    # Not the stored table: an earlier release's has other points, and redrawing leaves it as it is.
    correlations = correlation_table(shown.table("snapshots"))
    if correlations.empty:
        raise NothingToShowError("No regulariser has snapshots to correlate.")
    settings = list(correlations.groupby(SETTING, sort=False))
    written, room, row = name_rows(correlations["regularizer"])
    blocks = [Block(heading(name), 1, (row + 0.4) * len(table)) for name, table in settings]
    sheet = Sheet(blocks, least_width=20, names=room)
    for (axes,), (_, table) in zip(sheet.axes, settings, strict=True):
        _bars(axes, table, [shown.styles[name].colour for name in table["regularizer"]])
        axes.set_yticks(range(len(table)), [written[name] for name in table["regularizer"]])
    legend = [
        (Patch(fc="white", ec=GREY), "paper's probe"),
        (Patch(color=GREY), "strongest probe"),
    ]
    if (correlations[["pearson_paper", "pearson"]] < 0).any(axis=None):
        legend.append((Patch(fc="white", ec="black", hatch=_NEGATIVE), "r < 0"))
    return sheet.finish(legend)


def _bars(axes: Axes, table: pd.DataFrame, colours: list[str]) -> None:
    """The paper shows |r| alone, under which a misleading value looks like a telling one."""
    places = np.arange(len(table))
    for name, side, faces in (("pearson_paper", -1, "white"), ("pearson", 1, colours)):
        y, size = places + side * _THICKNESS / 2, table[f"abs_{name}"].fillna(0)
        axes.barh(y, size, _THICKNESS, color=faces, edgecolor=colours, linewidth=0.7)
        negative = size.where(table[name] < 0, 0)
        axes.barh(y, negative, _THICKNESS, fill=False, hatch=_NEGATIVE, linewidth=0)
        axes.hlines(y, table[f"abs_{name}_low"], table[f"abs_{name}_high"], "black", lw=0.6)
    sizes = table[["abs_pearson_paper", "abs_pearson"]].to_numpy()
    for place, pair in enumerate(sizes):
        text = " / ".join(MISSING if np.isnan(r) else f"{r:.2f}" for r in pair)
        axes.annotate(text, (1, place), (3, 0), textcoords="offset points", va="center")
    axes.set(xlim=(0, 1), xticks=[0, 0.5, 1], ylim=(len(table) - 0.5, -0.5), xlabel="|r|")
    axes.grid(axis="y", visible=False)
