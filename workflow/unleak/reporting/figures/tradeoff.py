"""Accuracy and leakage against λ (Colombo et al. 2022, figures 2, 3, 6 and 7)."""

from matplotlib.figure import Figure

from unleak.reporting.figures.layout import FAILED, GREY, add_legend
from unleak.reporting.figures.weights import plot_against_weight
from unleak.reporting.tables.columns import SETTING
from unleak.store.parquet import read_frame
from unleak.store.paths import StudyPaths
from unleak.store.study_records import StudyRecord

PANELS = {
    "accuracy": "Accuracy (higher is better)",
    "leakage_paper": "Leakage, the paper's probe",
    "leakage": "Leakage, the strongest probe",
}


def draw(paths: StudyPaths) -> Figure:
    study = StudyRecord.read(paths.description)
    table = read_frame(paths.table("models"))
    settings = table.groupby(SETTING, sort=False)
    figure = Figure(figsize=(10, 0.7 + 3.1 * len(settings)))
    grid = figure.subplots(len(settings), len(PANELS), squeeze=False)
    for row, ((task, encoder), models) in zip(grid, settings, strict=True):
        # The two probes share a scale, so that the gap between them shows.
        row[2].sharey(row[1])
        for axes, (column, title) in zip(row, PANELS.items(), strict=True):
            plot_against_weight(axes, models, column, study)
            axes.set_title(title)
        for axes in row[1:]:
            axes.axhline(models["chance"].iloc[0], color=GREY, linestyle=":", gid="chance")
        row[0].set_ylabel(f"{task}, {encoder}\ntest rows")
    add_legend(figure, last=("chance", FAILED), models=table)
    return figure
