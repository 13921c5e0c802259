"""How far each attribute value's covariance is from diagonal (Colombo et al. 2022, figure 8).

`w`, `j` and `fr` assume that it is diagonal.
"""

from matplotlib.figure import Figure

from unleak.reporting.figures.marks import heading, legend_of
from unleak.reporting.figures.sheet import Block, Sheet
from unleak.reporting.figures.shown import NothingToShowError, Shown
from unleak.reporting.figures.weights import plot_against_weight
from unleak.reporting.tables.formats import FAILED
from unleak.selection.columns import SETTING

_MOST_VALUES = 4


def draw(shown: Shown) -> Figure:
    table = shown.table("covariance")
    if table.empty:
        raise NothingToShowError("No model has embeddings to measure.")
    # With many values, the lines are means over them, and their bars show the spread.
    many = table.groupby(SETTING)["attribute"].transform("nunique") > _MOST_VALUES
    table["attribute"] = table["attribute"].mask(many, "all attribute values")
    settings = list(table.groupby(SETTING, sort=False))
    blocks = [Block(heading(name), part["attribute"].nunique(), 9.5) for name, part in settings]
    sheet = Sheet(blocks, least_width=14)
    for row, (_, setting) in zip(sheet.axes, settings, strict=True):
        for axes in row[1:]:
            axes.sharey(row[0])
        for axes, (value, models) in zip(row, setting.groupby("attribute"), strict=True):
            plot_against_weight(axes, models, "off_diagonal", shown)
            axes.set_title(str(value))
        row[0].set_ylabel("‖C − diag C‖ / ‖C‖")
    return sheet.finish(legend_of(sheet.figure, last=(FAILED,)))
