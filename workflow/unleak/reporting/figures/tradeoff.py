"""Accuracy and leakage against λ (Colombo et al. 2022, figures 2 and 3)."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, NullLocator

from unleak.reporting.columns import SETTING
from unleak.reporting.figures.layout import FAILED, add_legend
from unleak.reporting.figures.styles import method_styles
from unleak.storage.parquet import read_frame
from unleak.storage.study_records import StudyRecord
from unleak.study.paths import StudyPaths, format_weight

PANELS = {
    "accuracy": "Accuracy (higher is better)",
    "leakage_paper": "Leakage, the paper's probe",
    "leakage": "Leakage, the strongest probe",
}


def draw(paths: StudyPaths) -> Figure:
    study = StudyRecord.read(paths.description)
    settings = read_frame(paths.table("models")).groupby(SETTING, sort=False)
    figure = Figure(figsize=(10, 0.7 + 3.1 * len(settings)))
    grid = figure.subplots(len(settings), len(PANELS), squeeze=False)
    for row, ((task, encoder), models) in zip(grid, settings, strict=True):
        # The two probes share a scale, so that the gap between them shows.
        row[2].sharey(row[1])
        for axes, (column, title) in zip(row, PANELS.items(), strict=True):
            _panel(axes, models, column, study)
            axes.set(title=title, xlabel="λ")
        row[0].set_ylabel(f"{task}, {encoder}\ntest rows")
    add_legend(figure, last=("chance", FAILED))
    return figure


def _panel(axes: Axes, models: pd.DataFrame, column: str, study: StudyRecord) -> None:
    """Means over seeds, with a standard deviation either side. A diverged run leaves a gap."""
    styles = method_styles(study.methods)
    for name, runs in models.groupby("regularizer", sort=False):
        style = styles[str(name)]
        scores = runs.groupby("weight")[column].agg(["mean", "std"])
        if name in study.baselines:
            mean, spread = scores.iloc[0]
            axes.axhline(mean, color=style.colour, linestyle="--", gid=f"{name!s} (CE)")
            if pd.notna(spread):
                axes.axhspan(mean - spread, mean + spread, color=style.colour, alpha=0.08, lw=0)
        else:
            axes.plot(scores["mean"], color=style.colour, marker=style.marker, gid=str(name))
            failed = scores.loc[runs.loc[runs["status"] != "ok", "weight"].unique(), "mean"]
            if len(failed):
                axes.plot(failed, "o", color="black", ms=11, mfc="none", mew=0.8, gid=FAILED)
            low, high = scores["mean"] - scores["std"], scores["mean"] + scores["std"]
            axes.vlines(scores.index, low, high, color=style.colour, alpha=0.5, linewidth=1)
    if column != "accuracy":
        axes.axhline(models["chance"].iloc[0], color="#777777", linestyle=":", gid="chance")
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
