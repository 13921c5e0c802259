"""The `figure` job: one figure in every format, from its study's folder alone."""

from pathlib import Path
from pkgutil import resolve_name

import matplotlib.style

from unleak.store.files import atomic
from unleak.store.outputs import FIGURES
from unleak.store.paths import FIGURE_FORMATS, StudyPaths

STYLE = Path(__file__).with_name("unleak.mplstyle")


def draw_figure(output: Path) -> None:
    study, name = StudyPaths(output.parent.parent), output.stem
    with matplotlib.style.context(["default", STYLE]):
        figure = resolve_name(FIGURES[name])(study)
        for extension in FIGURE_FORMATS:
            with atomic(study.figure(name, extension)) as partial:
                figure.savefig(partial, format=extension)
