"""Heat maps over the two settings of each sweep (Sarhan et al. 2020, figure 5)."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unleak.reporting.figures.marks import heading, legend_of, ring_failed
from unleak.reporting.figures.sheet import LINE, Block, Sheet
from unleak.reporting.figures.shown import NothingToShowError, Shown
from unleak.reporting.tables.formats import score
from unleak.selection.columns import SETTING
from unleak.store.paths import format_weight

PANELS = {
    "target_accuracy": "Target accuracy",
    "leakage_paper": "Leakage, paper's probe",
    "leakage": "Leakage, strongest probe",
}
_CELL = 3.4
"""The least width in which a cell's numbers fit, in ems."""


def draw(shown: Shown) -> Figure:
    table = shown.table("sensitivity")
    if table.empty:
        raise NothingToShowError("The study has no sweep.")
    # A task without the paper's evaluation has only the model's own head.
    table["target_accuracy"] = table["target_accuracy"].fillna(table["accuracy"])
    keys = [*SETTING, "sweep", "weight", "row_setting", "column_setting"]
    sweeps = list(table.groupby(keys, sort=False))
    blocks = [
        Block(
            f"{heading(names)}, λ = {format_weight(float(str(weight)))}",
            len(PANELS),
            max(8.5, (2 * LINE + 0.3) * models["row_value"].nunique()),
        )
        for (*names, weight, _, _), models in sweeps
    ]
    cells = _CELL * max(models["column_value"].nunique() for _, models in sweeps)
    sheet = Sheet(blocks, least_width=max(15, cells + 5.5))
    for made, ((*_, rows, columns), models) in zip(sheet.axes, sweeps, strict=True):
        for axes, (column, title) in zip(made, PANELS.items(), strict=True):
            _heat_map(axes, models, column, has_numbers=cells <= sheet.panel_width - LINE)
            axes.set(title=title, xlabel=columns, ylabel=rows)
    return sheet.finish(legend_of(sheet.figure))


def _heat_map(axes: Axes, models: pd.DataFrame, column: str, has_numbers: bool) -> None:
    cells = models.groupby(["row_value", "column_value"])[column]
    means, spreads = cells.mean().unstack(), cells.std().unstack().to_numpy()
    known = [mean for mean in cells.mean() if pd.notna(mean)] or [0.0]
    # At least 0.05 from light to dark, so that noise does not look like a pattern.
    low, high = min(known), max(min(known) + 0.05, *known)
    image = axes.imshow(means, cmap="Blues", vmin=low, vmax=high, aspect="auto", origin="lower")
    if not has_numbers:
        axes.figure.colorbar(image, ax=axes)
    for (y, x), mean in np.ndenumerate(means) if has_numbers else ():
        text = score(mean, float(spreads[y, x])).replace(" ± 0", "\n±")
        colour = "white" if mean > low + 0.6 * (high - low) else "black"
        axes.text(x, y, text, ha="center", va="center", color=colour)
    failed = (models["status"] != "ok").groupby([models["row_value"], models["column_value"]]).any()
    rows, columns = np.nonzero(failed.unstack(fill_value=False).to_numpy())
    # In a corner of the cell, clear of its numbers.
    ring_failed(axes, columns + 0.35, rows + 0.3)
    axes.set_xticks(range(means.shape[1]), [f"{value:g}" for value in means.columns])
    axes.set_yticks(range(len(means)), [f"{value:g}" for value in means.index])
    axes.grid(visible=False)
