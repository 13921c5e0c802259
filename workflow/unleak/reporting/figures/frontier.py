"""Accuracy against leakage, with intervals, the budget and the chosen model."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unleak.reporting.figures.marks import GREY, heading, legend_of, of_setting, ring_failed
from unleak.reporting.figures.sheet import Block, Sheet
from unleak.reporting.figures.shown import NothingToShowError, Shown
from unleak.reporting.figures.styles import Style
from unleak.reporting.tables.formats import FAILED, UNDEFINED
from unleak.selection.budget import budget_of
from unleak.selection.choices import WITHIN_BUDGET, over_seeds
from unleak.selection.columns import CANDIDATE, MODEL, SETTING

PANELS = {
    "leakage": ("Leakage, strongest probe", "floor"),
    "leakage_within": ("Leakage within the worst label", "chance_within"),
}
"""Each leakage figure's title, and the column that it is read against."""
POOLED_PANEL = {"leakage_pooled": ("Leakage from a group's rows together", "floor_pooled")}
SKILL = "balanced_accuracy"
GUIDES = ("no leak", "budget", "frontier", "recommended", "nearest", FAILED)


def draw(shown: Shown) -> Figure:
    study, models, audits = shown.study, shown.table("models"), shown.whole_table("attributes")
    described = models.drop(columns=audits.columns.drop(MODEL))
    candidates = over_seeds(described.merge(audits, "left", MODEL), [*CANDIDATE, "attribute"])
    if candidates.empty:
        raise NothingToShowError("Every model diverged.")
    chosen = shown.whole_table("recommendation").drop(columns="attribute")
    attributes = candidates[[*SETTING, "attribute"]].drop_duplicates()
    chosen = chosen.merge(attributes, on=SETTING)
    named = chosen[SETTING].assign(name=chosen["attribute"][chosen.duplicated(SETTING, False)])
    # Where it counts, a model may fail by it alone.
    panels = PANELS | (POOLED_PANEL if any(m.audit.linked for m in study.featured) else {})
    blocks = [Block(heading(row.dropna()), len(panels), 12) for _, row in named.iterrows()]
    sheet = Sheet(blocks, least_width=20)
    for row, (_, choice) in zip(sheet.axes, chosen.iterrows(), strict=True):
        setting = of_setting(candidates, choice["task"], choice["encoder"])
        if setting["attribute"].nunique() > 1:
            setting = setting[setting["attribute"] == choice["attribute"]]
        marked = setting[(setting[CANDIDATE] == choice[CANDIDATE]).all(axis=1)]
        for other in row[1:]:
            other.sharex(row[0])
            other.sharey(row[0])
        for axes, (column, (title, base)) in zip(row, panels.items(), strict=True):
            plot_points(axes, setting.dropna(subset=column), column, shown.styles)
            if setting[column].isna().all():
                axes.text(0.5, 0.5, UNDEFINED, ha="center", transform=axes.transAxes)
            plot_budget(axes, setting[base].mean(), study.max_leakage, study.tolerance)
            if len(marked):
                mark = "recommended" if choice["choice"] == WITHIN_BUDGET else "nearest"
                shape = "ks" if choice["choice"] == WITHIN_BUDGET else "kD"
                axes.plot(marked[column], marked[SKILL], shape, ms=9, mfc="none", gid=mark)
            axes.set(xlabel=title, ylabel="Balanced accuracy")
            axes.margins(0.08)
    return sheet.finish(legend_of(sheet.figure, last=GUIDES, models=candidates))


def plot_budget(axes: Axes, base: float, max_leakage: float | None, tolerance: float) -> None:
    axes.axvline(base, color=GREY, linestyle=":", gid=GUIDES[0])
    axes.axvline(budget_of(max_leakage, base, tolerance), color=GREY, linestyle="--", gid="budget")


def plot_points(
    axes: Axes, candidates: pd.DataFrame, column: str, styles: dict[str, Style]
) -> None:
    """A point for each λ. Its bars are the 95% interval across, and the seeds' spread upwards."""
    for name, part in candidates.groupby("regularizer", sort=False):
        style, x, y, spread = styles[str(name)], part[column], part[SKILL], part[f"{SKILL}_sd"]
        axes.plot(x, y, linestyle="", gid=str(name), zorder=3, **style.look)
        low, high = part[f"{column}_low"], part[f"{column}_high"]
        axes.hlines(y, low, high, color=style.colour, alpha=0.55, linewidth=0.7)
        axes.vlines(x, y - spread, y + spread, color=style.colour, alpha=0.55, linewidth=0.7)
    sound, failed = candidates[candidates["sound"]], candidates[~candidates["sound"]]
    ranked = sound.sort_values(column)
    front = ranked[ranked[SKILL] >= ranked[SKILL].cummax()]
    axes.step(front[column], front[SKILL], where="post", color="#cccccc", zorder=1, gid="frontier")
    ring_failed(axes, failed[column], failed[SKILL])
