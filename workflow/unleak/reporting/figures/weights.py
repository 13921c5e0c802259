"""A panel with λ across, and a line for each method."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from unleak.reporting.figures.marks import BASELINE, ring_failed
from unleak.reporting.figures.shown import Shown
from unleak.reporting.figures.styles import dashes
from unleak.store.paths import format_weight


def plot_against_weight(axes: Axes, models: pd.DataFrame, column: str, shown: Shown) -> None:
    """Means over seeds, with a standard deviation either side. A diverged run leaves a gap."""
    baselines = shown.study.baselines
    for name, runs in models.groupby("regularizer", sort=False):
        style = shown.styles[str(name)]
        scores = runs.groupby("weight")[column].agg(["mean", "std"])
        if name in baselines:
            mean, spread = scores.iloc[0]
            # Dots alone are for chance.
            place = baselines.index(str(name))
            line = dashes(place + 2 if place else 1)
            axes.axhline(mean, color=style.colour, linestyle=line, gid=f"{name!s}{BASELINE}")
            if (runs["status"] != "ok").any():
                ring_failed(axes, [0.5], [mean], transform=axes.get_yaxis_transform())
            if pd.notna(spread):
                axes.axhspan(mean - spread, mean + spread, color=style.colour, alpha=0.08, lw=0)
        else:
            axes.plot(scores["mean"], gid=str(name), **style.look)
            failed = scores.loc[runs.loc[runs["status"] != "ok", "weight"].unique(), "mean"]
            ring_failed(axes, failed.index, failed)
            low, high = scores["mean"] - scores["std"], scores["mean"] + scores["std"]
            axes.vlines(scores.index, low, high, color=style.colour, alpha=0.5, linewidth=0.8)
    axes.set_xlabel("λ")
    _weight_axis(axes, models.loc[~models["regularizer"].isin(baselines), "weight"])


def _weight_axis(axes: Axes, weights: "pd.Series[float]") -> None:
    positive = weights[weights > 0]
    if positive.empty:
        axes.set_xticks(weights.unique())
        return
    if len(positive) < len(weights):
        axes.set_xscale("symlog", linthresh=positive.min())
        axes.set_xlim(-positive.min() / 4, positive.max() * 1.6)
    else:
        axes.set_xscale("log")
        axes.set_xlim(positive.min() / 1.6, positive.max() * 1.6)
    if weights.nunique() <= 7:
        axes.set_xticks(weights.unique())
    axes.xaxis.set_major_formatter(FuncFormatter(lambda weight, _: format_weight(weight)))
    axes.xaxis.set_minor_locator(NullLocator())
