"""Accuracy and leakage against λ (Colombo et al. 2022, figures 2, 3, 6 and 7)."""

from matplotlib.figure import Figure

from unleak.reporting.figures.marks import GREY, heading, legend_of
from unleak.reporting.figures.sheet import Block, Sheet
from unleak.reporting.figures.shown import Shown
from unleak.reporting.figures.weights import plot_against_weight
from unleak.reporting.tables.formats import FAILED
from unleak.selection.columns import SETTING

PANELS = {
    "accuracy": "Accuracy ↑",
    "leakage_paper": "Leakage, paper's probe ↓",
    "leakage": "Leakage, strongest probe ↓",
}


def draw(shown: Shown) -> Figure:
    table = shown.table("models")
    settings = list(table.groupby(SETTING, sort=False))
    sheet = Sheet([Block(heading(name), len(PANELS), 9) for name, _ in settings], least_width=15)
    for row, (_, models) in zip(sheet.axes, settings, strict=True):
        # The two probes share a scale, so that the gap between them shows.
        row[2].sharey(row[1])
        for axes, (column, title) in zip(row, PANELS.items(), strict=True):
            plot_against_weight(axes, models, column, shown)
            axes.set_title(title)
        for axes in row[1:]:
            axes.axhline(models["chance"].iloc[0], color=GREY, linestyle=":", gid="chance")
    return sheet.finish(legend_of(sheet.figure, last=("chance", FAILED), models=table))
