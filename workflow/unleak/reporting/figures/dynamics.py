"""The task's loss and the regulariser's value during training (Colombo et al. 2022, figure 4)."""

from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from unleak.reporting.figures.marks import heading, plot_mean
from unleak.reporting.figures.sheet import Block, Sheet
from unleak.reporting.figures.shown import NothingToShowError, Shown
from unleak.reporting.figures.styles import dashes
from unleak.selection.columns import METHOD, SETTING
from unleak.store.paths import format_weight

ROWS = {"task_loss": "task loss", "penalty": "regulariser"}


def draw(shown: Shown) -> Figure:
    """A panel for each method, as their values differ in scale, and a line for each λ."""
    curves = shown.table("curves")
    curves = curves[~curves["regularizer"].isin(shown.study.baselines)]
    if curves.empty:
        raise NothingToShowError("The study has no regulariser.")
    settings = list(curves.groupby(SETTING, sort=False))
    sets = {tuple(sorted(set(own), reverse=True)) for _, own in curves.groupby(METHOD)["weight"]}
    blocks = [
        Block(heading(name), s["regularizer"].nunique(), 6, len(ROWS)) for name, s in settings
    ]
    sheet = Sheet(blocks, least_width=14)
    for made, (_, setting) in zip(sheet.axes, settings, strict=True):
        methods = setting.groupby("regularizer", sort=False)
        for top, foot, (name, runs) in zip(made[::2], made[1::2], methods, strict=True):
            weights = sorted(runs["weight"].unique(), reverse=True)
            for axes, (column, title) in zip((top, foot), ROWS.items(), strict=True):
                for place, weight in enumerate(weights):
                    look = {"color": shown.styles[str(name)].colour, "linestyle": dashes(place)}
                    own = runs[runs["weight"] == weight]
                    plot_mean(axes, own, "step", column, label=_named(weight), **look)
                axes.locator_params(nbins=3)
                spec = axes.get_subplotspec()
                axes.set_ylabel(title if spec and spec.is_first_col() else "")
            listed = f"\nλ = {', '.join(map(format_weight, weights))}" if len(sets) > 1 else ""
            top.set_title(f"{name!s}{listed}")
            foot.set_xlabel("step")
    return sheet.finish(_legend(sets))


def _named(weight: float) -> str:
    return f"λ = {format_weight(weight)}"


def _legend(sets: set[tuple[float, ...]]) -> list[tuple[Artist, str]]:
    """Where methods differ in their λ, their titles list them, and the legend counts along."""
    longest = max(sets, key=len)
    if len(sets) > 1 and len(longest) == 1:
        return []
    return [
        (
            Line2D([], [], color="black", linestyle=dashes(place)),
            _named(weight) if len(sets) == 1 else f"λ number {place + 1}",
        )
        for place, weight in enumerate(longest)
    ]
