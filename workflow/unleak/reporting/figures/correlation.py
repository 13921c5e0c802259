"""How well each regulariser's value predicts leakage (Colombo et al. 2022, figure 5)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from unleak.reporting.figures.layout import empty_figure
from unleak.reporting.figures.styles import Style, method_styles
from unleak.reporting.tables.columns import SETTING
from unleak.reporting.tables.correlate import correlation_table
from unleak.reporting.tables.formats import MISSING
from unleak.store.parquet import read_frame
from unleak.store.paths import StudyPaths
from unleak.store.study_records import StudyRecord

_WIDTH = 0.38
_PALE = 0.35
_NEGATIVE = "///"


def draw(paths: StudyPaths) -> Figure:
    styles = method_styles(StudyRecord.read(paths.description).methods)
    # Not the stored table: an earlier release's has other points, and redrawing leaves it as it is.
    correlations = correlation_table(read_frame(paths.table("snapshots")))
    settings = correlations.groupby(SETTING, sort=False)
    if not len(settings):
        return empty_figure("No regulariser has snapshots to correlate.")
    figure = Figure(figsize=(10, 0.7 + 2.6 * len(settings)))
    figure.suptitle("Correlation between a regulariser's value and leakage, with 95% intervals")
    column = figure.subplots(len(settings), squeeze=False).flat
    for axes, ((task, encoder), table) in zip(column, settings, strict=True):
        _panel(axes, table, styles)
        axes.set_ylabel(f"{task}, {encoder}\n|Pearson's r|")
    kinds = [
        Patch(color="#555555", alpha=_PALE, label="the paper's probe"),
        Patch(color="#555555", label="the strongest probe"),
        Patch(fc="white", ec="black", hatch=_NEGATIVE, label="r < 0: a lower value, more leakage"),
    ]
    figure.legend(handles=kinds, loc="outside lower center", ncols=len(kinds))
    return figure


def _panel(axes: Axes, table: pd.DataFrame, styles: dict[str, Style]) -> None:
    """The paper shows |r| alone, under which a misleading value looks like a telling one."""
    places = np.arange(len(table))
    colours = [styles[name].colour for name in table["regularizer"]]
    for name, side, alpha in (("pearson_paper", -1, _PALE), ("pearson", 1, 1)):
        x = places + side * _WIDTH / 2
        axes.bar(x, table[f"abs_{name}"].fillna(0), _WIDTH, color=colours, alpha=alpha)
        negative = (-table[name]).clip(lower=0).fillna(0)
        axes.bar(x, negative, _WIDTH, fill=False, hatch=_NEGATIVE, linewidth=0)
        axes.vlines(x, table[f"abs_{name}_low"], table[f"abs_{name}_high"], "#333333", lw=0.8)
        for place, r in zip(x, table[name], strict=True):
            axes.text(place, 1.03, MISSING if pd.isna(r) else f"{abs(r):.2f}", ha="center", size=8)
    names = [f"{name}\nn = {n}" for name, n in zip(table["regularizer"], table["n"], strict=True)]
    axes.set_xticks(places, names)
    axes.set(ylim=(0, 1.12), yticks=[0, 0.5, 1])
    axes.grid(axis="x", visible=False)
