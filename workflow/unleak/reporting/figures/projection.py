"""Embeddings in two dimensions as training goes on (Colombo et al. 2022, figure 1)."""

from itertools import cycle

from matplotlib.figure import Figure

from unleak.reporting.figures.layout import add_legend, empty_figure
from unleak.reporting.tables.columns import CANDIDATE
from unleak.store.model_records import SELECTED
from unleak.store.parquet import read_frame
from unleak.store.paths import StudyPaths, format_weight

# Paul Tol's high-contrast colours, which no method has.
_COLOURS = ("#004488", "#DDAA33", "#BB5566")
_MARKERS = "o^sx+"


def draw(paths: StudyPaths) -> Figure:
    points = read_frame(paths.table("projections"))
    if points.empty:
        return empty_figure("No model has embeddings to project.")
    models = points.groupby(CANDIDATE, sort=False)
    values = sorted(points["attribute"].unique())
    looks = dict(zip(values, zip(cycle(_COLOURS), cycle(_MARKERS)), strict=False))
    columns = models["snapshot"].nunique().max()
    figure = Figure(figsize=(10, 0.6 + min(3.2, 10 / columns) * len(models)))
    grid = figure.subplots(
        len(models), columns, squeeze=False, subplot_kw={"xticks": [], "yticks": []}
    )
    for row, ((task, encoder, name, weight), model) in zip(grid, models, strict=True):
        snapshots = model.groupby(["snapshot", "step"], sort=False)
        for axes, ((snapshot, step), shown) in zip(row, snapshots, strict=False):
            for value, side in shown.groupby("attribute"):
                colour, marker = looks[value]
                axes.plot(side["x"], side["y"], marker, color=colour, ms=2.5, alpha=0.7, gid=value)
            axes.set_title(f"step {step}" + " (selected)" * (snapshot == SELECTED))
        for unused in row[len(snapshots) :]:
            unused.set_visible(False)
        row[0].set_ylabel(f"{task}, {encoder}\n{name}, λ = {format_weight(float(str(weight)))}")
    if len(values) <= len(_COLOURS) * len(_MARKERS):
        add_legend(figure)
    return figure
