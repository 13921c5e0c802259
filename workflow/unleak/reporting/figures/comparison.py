"""The trade-off of `unleak compare`: each label's accuracy against leakage, or leakage alone."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unleak.reporting.comparison import Comparison
from unleak.reporting.figures.frontier import (
    GUIDES,
    PANELS,
    POOLED_PANEL,
    SKILL,
    plot_budget,
    plot_points,
)
from unleak.reporting.figures.marks import legend_of
from unleak.reporting.figures.sheet import Block, Sheet, name_rows
from unleak.reporting.figures.styles import Style, method_styles
from unleak.store.study_records import Method


def draw(found: Comparison) -> Figure:
    table, audit = found.table, found.first.audit
    table = table.assign(regularizer=table["method"], sound=True, task="", encoder="")
    styles = method_styles([Method(name=name, kind=name) for name in table["method"]])
    panels = {"leakage": PANELS["leakage"]} | (POOLED_PANEL if audit.linked else {})
    names, room, height = name_rows(table["method"])
    if found.labels:
        blocks = [
            Block(f"{name} against {audit.attribute}", len(panels), 13)
            for name in found.labels.values()
        ]
        sheet = Sheet(blocks, least_width=20)
    else:
        sheet = Sheet([Block(audit.attribute, len(panels), height * (len(names) + 1))], 15, room)
    for row, label in zip(sheet.axes, found.labels or [None], strict=True):
        for axes, (column, (title, base)) in zip(row, panels.items(), strict=True):
            if label:
                skill = {SKILL: table[label], f"{SKILL}_sd": table[f"{label}_sd"]}
                plot_points(axes, table.assign(**skill), column, styles)
                axes.set_ylabel("Balanced accuracy")
            else:
                _plot_rows(axes, table, column, styles)
                axes.set_yticks(-table.index, list(names.values()))
            plot_budget(axes, table[base].mean(), None, audit.tolerance)
            axes.set_xlabel(title)
            axes.margins(0.08, 0.12)
    return sheet.finish(legend_of(sheet.figure, last=GUIDES, models=table))


def _plot_rows(axes: Axes, table: pd.DataFrame, column: str, styles: dict[str, Style]) -> None:
    for place, row in enumerate(table.to_dict("records")):
        style = styles[row["method"]]
        axes.plot(row[column], -place, linestyle="", zorder=3, **style.look)
        axes.hlines(-place, row[f"{column}_low"], row[f"{column}_high"], color=style.colour)
