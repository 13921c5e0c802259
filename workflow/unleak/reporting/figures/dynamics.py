"""The task's loss and the regulariser's value during training (Colombo et al. 2022, figure 4)."""

from itertools import cycle

from matplotlib.figure import Figure

from unleak.reporting.figures.layout import empty_figure, plot_mean
from unleak.reporting.figures.styles import method_styles
from unleak.reporting.tables.columns import SETTING
from unleak.store.parquet import read_frame
from unleak.store.paths import StudyPaths, format_weight
from unleak.store.study_records import StudyRecord

ROWS = {"task_loss": "cross-entropy", "penalty": "regulariser's value"}
_SETTING_HEIGHT = 4.2
_LARGEST_WEIGHT_FIRST = ("-", "--", ":", "-.", (0, (7, 2, 1, 2, 1, 2)))


def draw(paths: StudyPaths) -> Figure:
    """A panel for each method, as their values differ in scale, and a line for each λ."""
    study = StudyRecord.read(paths.description)
    styles = method_styles(study.methods)
    curves = read_frame(paths.table("curves"))
    settings = curves[~curves["regularizer"].isin(study.baselines)].groupby(SETTING, sort=False)
    if not len(settings):
        return empty_figure("The study has no regulariser.")
    columns = settings["regularizer"].nunique().max()
    # The constrained layout takes seconds for the hundred panels of a large study.
    height = _SETTING_HEIGHT * len(settings)
    width = 0.5 + 1.9 * max(3, columns)
    figure = Figure(figsize=(width, height))
    figure.set_layout_engine("none")
    for place, ((task, encoder), setting) in enumerate(settings):
        top = 1 - place / len(settings)
        grid = figure.add_gridspec(
            len(ROWS),
            columns,
            left=0.9 / width,
            right=1 - 0.15 / width,
            top=top - 0.6 / height,
            bottom=top - (_SETTING_HEIGHT - 0.5) / height,
            wspace=0.38,
            hspace=0.12,
        ).subplots(squeeze=False, sharex=True)
        figure.text(0.5, top - 0.25 / height, f"{task}, {encoder}", ha="center", weight="bold")
        methods = setting.groupby("regularizer", sort=False)
        for panels, (name, runs) in zip(grid.T, methods, strict=False):
            weights = sorted(runs["weight"].unique(), reverse=True)
            for weight, dashes in zip(weights, cycle(_LARGEST_WEIGHT_FIRST)):
                look = {"color": styles[str(name)].colour, "linestyle": dashes, "linewidth": 1.1}
                for axes, column in zip(panels, ROWS, strict=True):
                    label = f"λ = {format_weight(weight)}"
                    plot_mean(
                        axes, runs[runs["weight"] == weight], "step", column, label=label, **look
                    )
            for axes in panels:
                axes.locator_params(nbins=3)
            panels[0].set_title(str(name))
            panels[0].legend(fontsize=7, loc="upper right", labelspacing=0.1)
            panels[-1].set_xlabel("step")
        for unused in grid[:, len(methods) :].flat:
            unused.set_visible(False)
        for axes, title in zip(grid[:, 0], ROWS.values(), strict=True):
            axes.set_ylabel(title)
    return figure
