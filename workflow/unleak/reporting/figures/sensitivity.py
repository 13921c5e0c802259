"""Heat maps over the two settings of each sweep (Sarhan et al. 2020, figure 5)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unleak.reporting.figures.layout import empty_figure
from unleak.reporting.tables.columns import SETTING
from unleak.reporting.tables.formats import score
from unleak.store.parquet import read_frame
from unleak.store.paths import StudyPaths, format_weight

PANELS = {
    "target_accuracy": "Target accuracy",
    "leakage_paper": "Leakage, the paper's probe",
    "leakage": "Leakage, the strongest probe",
}


def draw(paths: StudyPaths) -> Figure:
    table = read_frame(paths.table("sensitivity"))
    # A task without the paper's evaluation has only the model's own head.
    table["target_accuracy"] = table["target_accuracy"].fillna(table["accuracy"])
    sweeps = table.groupby(
        [*SETTING, "sweep", "weight", "row_setting", "column_setting"], sort=False
    )
    if not len(sweeps):
        return empty_figure("The study has no sweep.")
    figure = Figure(figsize=(10, 0.3 + 2.9 * len(sweeps)))
    parts = figure.subfigures(len(sweeps), squeeze=False).flat
    for part, ((task, encoder, name, weight, rows, columns), models) in zip(
        parts, sweeps, strict=True
    ):
        part.suptitle(f"{task}, {encoder}: {name}, λ = {format_weight(float(str(weight)))}")
        for axes, (column, title) in zip(
            part.subplots(1, len(PANELS)), PANELS.items(), strict=True
        ):
            _heat_map(axes, models, column)
            axes.set(title=title, xlabel=columns, ylabel=rows)
    return figure


def _heat_map(axes: Axes, models: pd.DataFrame, column: str) -> None:
    cells = models.groupby(["row_value", "column_value"])[column]
    means, spreads = cells.mean().unstack(), cells.std().unstack().to_numpy()
    known = [mean for mean in cells.mean() if pd.notna(mean)] or [0.0]
    # At least 0.05 from light to dark, so that noise does not look like a pattern.
    low, high = min(known), max(min(known) + 0.05, *known)
    axes.imshow(means, cmap="Blues", vmin=low, vmax=high, aspect="auto", origin="lower")
    for (y, x), mean in np.ndenumerate(means):
        text = score(mean, float(spreads[y, x])).replace(" ±", "\n±")
        colour = "white" if mean > low + 0.6 * (high - low) else "black"
        axes.text(x, y, text, ha="center", va="center", size=8, color=colour)
    axes.set_xticks(range(means.shape[1]), [f"{value:g}" for value in means.columns])
    axes.set_yticks(range(len(means)), [f"{value:g}" for value in means.index])
    axes.grid(visible=False)
