"""How each method learned at its best λ."""

from matplotlib.figure import Figure

from unleak.reporting.figures.layout import add_legend, of_setting, plot_mean
from unleak.reporting.figures.styles import method_styles
from unleak.reporting.tables.columns import CANDIDATE, SETTING
from unleak.store.parquet import read_frame
from unleak.store.paths import StudyPaths
from unleak.store.study_records import StudyRecord

PANELS = {
    "task_loss": "Cross-entropy on training batches",
    "validation_accuracy": "Validation accuracy",
    "quick_leakage": "Validation leakage, a linear probe",
}


def draw(paths: StudyPaths) -> Figure:
    styles = method_styles(StudyRecord.read(paths.description).methods)
    best = read_frame(paths.table("best_weight"))
    curves = read_frame(paths.table("curves")).merge(best[CANDIDATE])
    settings = best[SETTING].drop_duplicates().to_numpy()
    figure = Figure(figsize=(10, 0.7 + 3 * len(settings)))
    grid = figure.subplots(len(settings), len(PANELS), squeeze=False)
    for row, (task, encoder) in zip(grid, settings, strict=True):
        methods = of_setting(curves, task, encoder).groupby("regularizer", sort=False)
        for axes, (column, title) in zip(row, PANELS.items(), strict=True):
            for name, runs in methods:
                style = styles[str(name)]
                look = {"color": style.colour, "marker": style.marker, "markevery": 0.15, "ms": 4}
                plot_mean(axes, runs, "step", column, gid=name, **look)
            axes.set(title=title, xlabel="step")
        row[0].set_ylabel(f"{task}, {encoder}")
    add_legend(figure)
    return figure
