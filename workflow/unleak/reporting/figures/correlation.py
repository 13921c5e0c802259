"""How well each regulariser's value predicts leakage (Colombo et al. 2022, figure 5)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from unleak.reporting.columns import SETTING
from unleak.reporting.figures.styles import Style, method_styles
from unleak.reporting.formats import MISSING
from unleak.storage.parquet import read_frame
from unleak.storage.study_records import StudyRecord
from unleak.study.paths import StudyPaths

_WIDTH = 0.38
_PALE = 0.35


def draw(paths: StudyPaths) -> Figure:
    styles = method_styles(StudyRecord.read(paths.description).methods)
    settings = read_frame(paths.table("correlation")).groupby(SETTING, sort=False)
    figure = Figure(figsize=(8, 0.6 + 2.7 * max(1, len(settings))))
    figure.suptitle("Correlation between a regulariser's value and leakage")
    if not len(settings):
        figure.text(0.5, 0.5, "No regulariser has snapshots to correlate.", ha="center")
        return figure
    column = figure.subplots(len(settings), squeeze=False).flat
    for axes, ((task, encoder), table) in zip(column, settings, strict=True):
        _panel(axes, table, styles)
        axes.set_ylabel(f"{task}, {encoder}\nPearson's r")
    probes = [
        Patch(color="#555555", alpha=_PALE, label="the paper's probe"),
        Patch(color="#555555", label="the strongest probe"),
    ]
    figure.legend(handles=probes, loc="outside lower center", ncols=2)
    return figure


def _panel(axes: Axes, table: pd.DataFrame, styles: dict[str, Style]) -> None:
    """Signed, unlike the paper's: a value that falls as leakage rises is no good sign."""
    places = np.arange(len(table))
    colours = [styles[name].colour for name in table["regularizer"]]
    for column, side, alpha in (("pearson_paper", -1, _PALE), ("pearson", 1, 1)):
        bars = axes.bar(
            places + side * _WIDTH / 2, table[column].fillna(0), _WIDTH, color=colours, alpha=alpha
        )
        texts = [MISSING if pd.isna(r) else f"{r:.2f}" for r in table[column]]
        axes.bar_label(bars, texts, padding=2, fontsize=8)
    names = [f"{name}\nn = {n}" for name, n in zip(table["regularizer"], table["n"], strict=True)]
    axes.set_xticks(places, names)
    axes.axhline(0, color="black", linewidth=0.8)
    axes.set(ylim=(-1.15, 1.15), yticks=[-1, -0.5, 0, 0.5, 1])
    axes.grid(axis="x", visible=False)
