"""Embeddings in two dimensions as training goes on (Colombo et al. 2022, figure 1)."""

from itertools import cycle

from matplotlib.figure import Figure

from unleak.reporting.figures.marks import heading, legend_of
from unleak.reporting.figures.sheet import Block, Sheet
from unleak.reporting.figures.shown import NothingToShowError, Shown
from unleak.selection.columns import CANDIDATE
from unleak.store.model_records import SELECTED
from unleak.store.paths import format_weight

# Paul Tol's high-contrast colours, which no method has.
_COLOURS = ("#004488", "#DDAA33", "#BB5566")
_MARKERS = "o^sx+"


def draw(shown: Shown) -> Figure:
    points = shown.table("projections")
    if points.empty:
        raise NothingToShowError("No model has embeddings to project.")
    models = list(points.groupby(CANDIDATE, sort=False))
    values = sorted(points["attribute"].unique())
    looks = dict(zip(values, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))
    blocks = [
        Block(f"{heading(names)}, λ = {format_weight(float(str(weight)))}", m["snapshot"].nunique())
        for (*names, weight), m in models
    ]
    sheet = Sheet(blocks, least_width=9, names=0.5)
    for row, (_, model) in zip(sheet.axes, models, strict=True):
        snapshots = model.groupby(["snapshot", "step"], sort=False)
        for axes, ((snapshot, step), own) in zip(row, snapshots, strict=True):
            # The panels share an axis, and t-SNE's scale means nothing.
            xy = own[["x", "y"]] - own[["x", "y"]].min()
            for value, side in (xy / xy.max().clip(lower=1e-9)).groupby(own["attribute"]):
                colour, marker = looks[value]
                axes.plot(side["x"], side["y"], marker, color=colour, ms=1.8, mew=0.4, gid=value)
            axes.set(title=f"step {step}" + (" (selected)" if snapshot == SELECTED else ""))
            axes.set(xticks=[], yticks=[])
    is_readable = len(values) <= len(_COLOURS) * len(_MARKERS)
    return sheet.finish(legend_of(sheet.figure) if is_readable else ())
