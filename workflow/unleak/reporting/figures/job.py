"""The `figure` job: one figure in every format, from its study's folder alone."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import matplotlib
import matplotlib.style
from matplotlib.figure import Figure

from unleak.errors import InputError
from unleak.reporting.figures.sheet import empty_figure
from unleak.reporting.figures.shown import NothingToShowError, Shown
from unleak.reporting.outputs import FIGURES, TABLE_OF_FIGURE, shown_figures
from unleak.settings.figures import FigureSettings
from unleak.store.files import atomic
from unleak.store.paths import FIGURE_FORMATS, StudyPaths
from unleak.study.jobs import ordered_settings

STYLE = Path(__file__).with_name("unleak.mplstyle")
_LEAST_WIDTH = 20
"""The least width of a figure, in units of the font's size."""
_TEXT_SIZES = (
    *("figure.titlesize", "axes.titlesize", "axes.labelsize"),
    *("xtick.labelsize", "ytick.labelsize", "legend.fontsize"),
)


@contextmanager
def styled(settings: FigureSettings) -> Iterator[None]:
    with matplotlib.style.context(["default", STYLE, _read_style(settings.style)]):
        # A style's own cropping would change the width.
        own: dict[Any, Any] = {"savefig.bbox": "standard"}
        if settings.width:
            own["figure.figsize"] = settings.width, settings.width
        if settings.font_size:
            own |= {"font.size": settings.font_size} | dict.fromkeys(_TEXT_SIZES, "medium")
        matplotlib.rcParams.update(own)
        width, size = matplotlib.rcParams["figure.figsize"][0], matplotlib.rcParams["font.size"]
        if 72 * width / size < _LEAST_WIDTH:
            raise InputError(
                f"figures: text of {size:g} points does not fit into {width:g} inches. Raise the "
                "width, or lower the font_size."
            )
        yield


def _read_style(file: Path | None) -> dict[Any, Any]:
    def refuse(record: logging.LogRecord) -> bool:
        raise InputError(f"figures: style: {record.getMessage().strip().splitlines()[0]}")

    if file is None:
        return {}
    # Of a line that it cannot read, matplotlib only logs a warning.
    logger = logging.getLogger("matplotlib")
    logger.addFilter(refuse)
    try:
        return dict(matplotlib.rc_params_from_file(file, use_default_template=False))
    finally:
        logger.removeFilter(refuse)


@contextmanager
def drawn(paths: StudyPaths, name: str, settings: FigureSettings) -> Iterator[Figure]:
    """Draw a figure. It must be saved inside the block, where its style holds."""
    shown = Shown(paths, settings)
    with styled(settings):
        try:
            if name not in shown_figures(shown.study.left_out):
                table = TABLE_OF_FIGURE[name]
                raise NothingToShowError(f'No model of the study is in the table "{table}".')
            figure = resolve_name(FIGURES[name])(shown)
        except NothingToShowError as reason:
            figure = empty_figure(str(reason))
        yield figure


def draw_figure(output: Path) -> None:
    study, name = StudyPaths(output.parent.parent), output.stem
    with drawn(study, name, ordered_settings(study, name)) as figure:
        save_figure(figure, study, name)


def save_figure(figure: Figure, study: StudyPaths, name: str) -> None:
    for extension in FIGURE_FORMATS:
        with atomic(study.figure(name, extension)) as partial:
            figure.savefig(partial, format=extension)
