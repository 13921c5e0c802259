"""What each term of the orthogonal method adds (Sarhan et al. 2020, figure 3)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unleak.reporting.figures.marks import GREY, heading, legend_of, ring_failed
from unleak.reporting.figures.sheet import Block, Sheet, name_rows
from unleak.reporting.figures.shown import NothingToShowError, Shown
from unleak.reporting.figures.styles import Style
from unleak.selection.columns import SETTING

PANELS = {
    "target_accuracy": ("Target accuracy", "published_target", "target_majority"),
    "sensitive_accuracy": (
        "Sensitive accuracy",
        "published_sensitive",
        "sensitive_majority",
    ),
    "leakage": ("Leakage, strongest probe", None, "floor"),
}
"""Each score's title, its published counterpart, and what it is read against."""
_PUBLISHED, _BASE = "published", "majority rate, or floor"


def draw(shown: Shown) -> Figure:
    study, table = shown.study, shown.table("orthogonal")
    table = table[table["regularizer"].isin([*study.baselines, *study.named("orthogonal")])]
    if table.empty:
        raise NothingToShowError("The study has no model of Sarhan et al. (2020).")
    settings = list(table.groupby(SETTING, sort=False))
    written, room, row = name_rows(table["regularizer"])
    blocks = [
        Block(
            heading(name) + (" (stand-in)" if m["stand_in"].any() else ""),
            len(PANELS),
            row * len(m),
        )
        for name, m in settings
    ]
    sheet = Sheet(blocks, least_width=13, names=room)
    for made, (_, methods) in zip(sheet.axes, settings, strict=True):
        for axes, (column, (title, _, _)) in zip(made, PANELS.items(), strict=True):
            _panel(axes, methods, column, shown.styles)
            axes.set_title(title)
        made[0].set_yticks(range(len(methods)), [written[name] for name in methods["regularizer"]])
        made[0].set_ylim(len(methods) - 0.5, -0.5)
    return sheet.finish(legend_of(sheet.figure))


def _panel(axes: Axes, methods: pd.DataFrame, column: str, styles: dict[str, Style]) -> None:
    _, published, base = PANELS[column]
    for place, method in enumerate(methods.to_dict("records")):
        style, spread = styles[method["regularizer"]], np.nan_to_num(method[f"{column}_sd"])
        axes.errorbar(method[column], place, xerr=spread, **style.look)
    failed = np.flatnonzero(methods["collapsed"] + methods["diverged"])
    ring_failed(axes, methods[column].iloc[failed], failed)
    if published:
        axes.plot(
            methods[published],
            range(len(methods)),
            "|",
            color="#D55E00",
            ms=8,
            mew=1.5,
            gid=_PUBLISHED,
        )
    axes.axvline(methods[base].mean(), color=GREY, linestyle=":", gid=_BASE)
