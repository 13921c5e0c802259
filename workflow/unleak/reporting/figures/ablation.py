"""What each term of the orthogonal method adds (Sarhan et al. 2020, figure 3)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unleak.reporting.figures.layout import GREY, add_legend, empty_figure
from unleak.reporting.figures.styles import Style, method_styles
from unleak.reporting.tables.columns import SETTING
from unleak.store.parquet import read_frame
from unleak.store.paths import StudyPaths
from unleak.store.study_records import StudyRecord

PANELS = {
    "target_accuracy": ("Target accuracy", "published_target", "target_majority"),
    "sensitive_accuracy": (
        "Sensitive accuracy",
        "published_sensitive",
        "sensitive_majority",
    ),
    "leakage": ("The strongest probe, balanced", None, "floor"),
}
"""Each score's title, its published counterpart, and what it is read against."""
_PUBLISHED, _BASE = "published", "majority rate, or floor"


def draw(paths: StudyPaths) -> Figure:
    study = StudyRecord.read(paths.description)
    table = read_frame(paths.table("orthogonal"))
    shown = table[table["regularizer"].isin([*study.baselines, *study.named("orthogonal")])]
    settings = shown.groupby(SETTING, sort=False)
    if not len(settings):
        return empty_figure("The study has no model of Sarhan et al. (2020).")
    heights = [0.7 + 0.22 * len(methods) for _, methods in settings]
    figure = Figure(figsize=(10, 0.8 + sum(heights)))
    grid = figure.subplots(
        len(settings), len(PANELS), squeeze=False, sharey="row", height_ratios=heights
    )
    for row, ((task, encoder), methods) in zip(grid, settings, strict=True):
        for axes, column in zip(row, PANELS, strict=True):
            _panel(axes, methods, column, method_styles(study.methods))
        row[0].set_yticks(range(len(methods)), methods["regularizer"])
        row[0].set_ylim(len(methods) - 0.5, -0.5)
        stand_in = "\n(stand-in)" * bool(methods["stand_in"].any())
        row[0].set_ylabel(f"{task}, {encoder}{stand_in}", weight="bold")
    for axes, (title, _, _) in zip(grid[0], PANELS.values(), strict=True):
        axes.set_title(title)
    figure.align_ylabels()
    add_legend(figure)
    return figure


def _panel(axes: Axes, methods: pd.DataFrame, column: str, styles: dict[str, Style]) -> None:
    _, published, base = PANELS[column]
    for place, method in enumerate(methods.to_dict("records")):
        style, spread = styles[method["regularizer"]], np.nan_to_num(method[f"{column}_sd"])
        axes.errorbar(method[column], place, xerr=spread, color=style.colour, marker=style.marker)
    if published:
        axes.plot(
            methods[published],
            range(len(methods)),
            "|",
            color="#D55E00",
            ms=11,
            mew=2,
            gid=_PUBLISHED,
        )
    axes.axvline(methods[base].mean(), color=GREY, linestyle=":", gid=_BASE)
