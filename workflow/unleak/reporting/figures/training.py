"""How each method learned at its best λ."""

from matplotlib.figure import Figure

from unleak.reporting.figures.marks import heading, legend_of, of_setting, plot_mean
from unleak.reporting.figures.sheet import Block, Sheet
from unleak.reporting.figures.shown import Shown
from unleak.selection.columns import CANDIDATE, SETTING

PANELS = {
    "task_loss": "Training cross-entropy",
    "validation_accuracy": "Validation accuracy",
    "quick_leakage": "Validation leakage, linear",
}


def draw(shown: Shown) -> Figure:
    best = shown.table("best_weight")
    curves = shown.whole_table("curves").merge(best[CANDIDATE])
    settings = best[SETTING].drop_duplicates().to_numpy()
    sheet = Sheet([Block(heading(name), len(PANELS), 9) for name in settings], least_width=15)
    for row, (task, encoder) in zip(sheet.axes, settings, strict=True):
        methods = of_setting(curves, task, encoder).groupby("regularizer", sort=False)
        for axes, (column, title) in zip(row, PANELS.items(), strict=True):
            for place, (name, runs) in enumerate(methods):
                # Staggered, or the markers of lines that run together would hide each other.
                every = 0.25 * place / len(methods), 0.25
                look = shown.styles[str(name)].look | {"markevery": every}
                plot_mean(axes, runs, "step", column, gid=name, **look)
            axes.set(title=title, xlabel="step")
    return sheet.finish(legend_of(sheet.figure))
