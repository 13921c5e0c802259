"""A panel with λ across, and a line for each method."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, NullLocator

from unleak.reporting.figures.layout import BASELINE, FAILED
from unleak.reporting.figures.styles import method_styles
from unleak.store.paths import format_weight
from unleak.store.study_records import StudyRecord

_BASELINE_DASHES = ("--", "-.", (0, (7, 2, 1, 2, 1, 2)))


def plot_against_weight(axes: Axes, models: pd.DataFrame, column: str, study: StudyRecord) -> None:
    """Means over seeds, with a standard deviation either side. A diverged run leaves a gap."""
    styles = method_styles(study.methods)
    for name, runs in models.groupby("regularizer", sort=False):
        style = styles[str(name)]
        scores = runs.groupby("weight")[column].agg(["mean", "std"])
        if name in study.baselines:
            mean, spread = scores.iloc[0]
            dashes = _BASELINE_DASHES[study.baselines.index(str(name)) % len(_BASELINE_DASHES)]
            axes.axhline(mean, color=style.colour, linestyle=dashes, gid=f"{name!s}{BASELINE}")
            if pd.notna(spread):
                axes.axhspan(mean - spread, mean + spread, color=style.colour, alpha=0.08, lw=0)
        else:
            axes.plot(scores["mean"], color=style.colour, marker=style.marker, gid=str(name))
            failed = scores.loc[runs.loc[runs["status"] != "ok", "weight"].unique(), "mean"]
            if len(failed):
                axes.plot(failed, "o", color="black", ms=11, mfc="none", mew=0.8, gid=FAILED)
            low, high = scores["mean"] - scores["std"], scores["mean"] + scores["std"]
            axes.vlines(scores.index, low, high, color=style.colour, alpha=0.5, linewidth=1)
    axes.set_xlabel("λ")
    _weight_axis(axes, models.loc[~models["regularizer"].isin(study.baselines), "weight"])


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
