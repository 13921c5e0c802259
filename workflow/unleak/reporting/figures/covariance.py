"""How far each attribute value's covariance is from diagonal (Colombo et al. 2022, figure 8).

`w`, `j` and `fr` assume that it is diagonal.
"""

from matplotlib.figure import Figure

from unleak.reporting.figures.layout import FAILED, add_legend, empty_figure
from unleak.reporting.figures.weights import plot_against_weight
from unleak.reporting.tables.columns import SETTING
from unleak.store.parquet import read_frame
from unleak.store.paths import StudyPaths
from unleak.store.study_records import StudyRecord

_MOST_VALUES = 4


def draw(paths: StudyPaths) -> Figure:
    study = StudyRecord.read(paths.description)
    table = read_frame(paths.table("covariance"))
    if table.empty:
        return empty_figure("No model has embeddings to measure.")
    # With many values, the lines are means over them, and their bars show the spread.
    many = table.groupby(SETTING)["attribute"].transform("nunique") > _MOST_VALUES
    table["attribute"] = table["attribute"].mask(many, "all attribute values")
    settings = table.groupby(SETTING, sort=False)
    figure = Figure(figsize=(10, 1 + 2.9 * len(settings)))
    figure.suptitle("Distance of the covariance C from diagonal, ‖C − diag C‖ / ‖C‖, on test rows")
    columns = settings["attribute"].nunique().max()
    grid = figure.subplots(len(settings), columns, squeeze=False, sharey="row")
    for row, ((task, encoder), setting) in zip(grid, settings, strict=True):
        sides = setting.groupby("attribute")
        for axes, (value, models) in zip(row, sides, strict=False):
            plot_against_weight(axes, models, "off_diagonal", study)
            axes.set_title(str(value))
        for unused in row[len(sides) :]:
            unused.set_visible(False)
        row[0].set_ylabel(f"{task}, {encoder}")
    add_legend(figure, last=(FAILED,))
    return figure
