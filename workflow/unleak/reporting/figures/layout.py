"""What figures share."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.figure import Figure

FAILED = "a run collapsed or diverged"
GREY = "#777777"


def of_setting(table: pd.DataFrame, task: object, encoder: object) -> pd.DataFrame:
    return table[(table["task"] == task) & (table["encoder"] == encoder)]


def add_legend(figure: Figure, last: Sequence[str] = ()) -> None:
    """One entry for each line's gid. As a label, a name that starts with _ would be left out."""
    lines = {gid: line for axes in figure.axes for line in axes.lines if (gid := line.get_gid())}
    if names := sorted(lines, key=lambda name: name in last):
        handles = [lines[name] for name in names]
        figure.legend(handles, names, loc="outside lower center", ncols=min(5, len(names)))
