"""A figure of the style's width, whose panels flow into as many rows as they need.

Text never shrinks: it wraps, and the figure grows. Lengths here are in ems, the font's size.
"""

import math
import textwrap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

from matplotlib import rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.textpath import text_to_path

LINE = 1.25
"""The height of a line of text."""
_NUMBERS = 3.6
"""The room that an axis's numbers take beside it."""
_PAD = 0.35
_FULL_WIDTH = 0.96


@dataclass(frozen=True)
class Block:
    """The panels under one heading."""

    heading: str
    panels: int
    height: float = 8
    """The height of a panel's axes."""
    stacked: int = 1
    """Axes in each panel, one above the other, that share their x axis."""


class Sheet:
    def __init__(self, blocks: Sequence[Block], least_width: float, names: float = 0) -> None:
        """A panel gets at least `least_width`, or the whole width.

        With `names`, the panels of a block share a y axis whose names take that much room.
        """
        self.figure = _blank()
        self._blocks, self._names = blocks, names
        fitting = max(1, int((figure_width() - names) / least_width))
        most = max(block.panels for block in blocks)
        self._columns = _evenly(most, fitting)
        self._across = _evenly(
            len(blocks), max(1, int(figure_width() / (most * least_width + names)))
        )
        down = math.ceil(len(blocks) / self._across)
        self._grid = self.figure.add_gridspec(down, self._across)
        self._parts = [self.figure.add_subfigure(self._grid[place]) for place in range(len(blocks))]
        self.axes = [self._panels(place) for place in range(len(blocks))]
        """The axes of each block, panel by panel."""

    @property
    def panel_width(self) -> float:
        """The rough width of a panel's axes."""
        block = figure_width() / self._across
        if self._names:
            return (block - self._names) / self._columns - 1.5
        return block / self._columns - _NUMBERS - 0.5

    def _rows(self, block: Block) -> int:
        return math.ceil(block.panels / self._columns) * block.stacked

    def _panels(self, place: int) -> list[Axes]:
        block, part = self._blocks[place], self._parts[place]
        grid, made = part.add_gridspec(self._rows(block), self._columns), list[Axes]()
        for panel in range(block.panels):
            row, column = divmod(panel, self._columns)
            for level in range(block.stacked):
                axes = part.add_subplot(
                    grid[row * block.stacked + level, column],
                    sharex=made[-1] if level else None,
                    sharey=made[0] if self._names and made else None,
                )
                axes.tick_params(
                    labelbottom=level == block.stacked - 1, labelleft=not (self._names and column)
                )
                made.append(axes)
        return made

    def finish(self, legend: Sequence[tuple[Artist, str]] = ()) -> Figure:
        heights = [self._wrap(place) for place in range(len(self._blocks))]
        rows = [max(heights[i : i + self._across]) for i in range(0, len(heights), self._across)]
        below = _add_legend(self.figure, legend)
        total = sum(rows) + below
        self._grid.set_height_ratios(rows)
        self.figure.set_figheight(total * _em())
        pad = _PAD * _em()
        # Once, and not again for each format.
        ConstrainedLayoutEngine(
            h_pad=pad, w_pad=pad, hspace=0, wspace=0, rect=(0, below / total, 1, 1 - below / total)
        ).execute(self.figure)
        for axes in self.figure.axes:
            _thin_ticks(axes)
        return self.figure

    def _wrap(self, place: int) -> float:
        """Fit a block's texts to their room, and return the height that it then needs."""
        block, panels = self._blocks[place], self.axes[place]
        font = FontProperties(size=rcParams["figure.titlesize"], weight="bold")
        heading = wrapped(block.heading, _FULL_WIDTH * figure_width() / self._across, font)
        self._parts[place].suptitle(heading)
        for axes in panels:
            label = axes.yaxis.label
            label.set_text(wrapped(label.get_text(), block.height, label.get_fontproperties()))
        width = self.panel_width - LINE * max(lines(axes.get_ylabel()) for axes in panels)
        texts = [(axes.title, axes.xaxis.label) for axes in panels]
        for text in (text for pair in texts for text in pair):
            text.set_text(wrapped(text.get_text(), width, text.get_fontproperties()))
        around = sum(max(lines(t.get_text()) for t in side) for side in zip(*texts, strict=True))
        row = block.height + 2 * _PAD + (LINE * around + 2) / block.stacked
        return LINE * lines(heading) + 2 * _PAD + self._rows(block) * row


def _blank() -> Figure:
    figure = Figure()
    figure.set_layout_engine("none")  # Whatever the style says.
    return figure


def _em() -> float:
    """The font's size in inches."""
    return float(rcParams["font.size"]) / 72


def figure_width() -> float:
    return float(rcParams["figure.figsize"][0]) / _em()


def _evenly(count: int, most: int) -> int:
    """How many to set in a row, so that the last row is about as full as the others."""
    return math.ceil(count / math.ceil(count / most))


def lines(text: str) -> int:
    return len(text.splitlines())


def text_width(text: str, font: FontProperties | None = None) -> float:
    measure, font = text_to_path.get_text_width_height_descent, font or FontProperties()
    points = max((measure(line, font, ismath=False)[0] for line in text.splitlines()), default=0)
    return float(points / rcParams["font.size"])


def wrapped(text: str, width: float, font: FontProperties | None = None) -> str:
    letters, fitted = len(text), text
    while letters > 1 and (excess := text_width(fitted, font) / width) > 1:
        letters = max(1, min(letters - 1, int(1.2 * max(map(len, fitted.splitlines())) / excess)))
        fitted = "\n".join(textwrap.fill(line, letters) for line in text.splitlines())
    return fitted


def name_rows(names: Iterable[str]) -> tuple[dict[str, str], float, float]:
    """Lay out names down a y axis. Give each as it is written, their room, and a row's height."""
    written = {name: wrapped(name, min(16, 0.38 * figure_width())) for name in names}
    room = max(map(text_width, written.values())) + 1
    return written, room, LINE * max(map(lines, written.values())) + 0.25


def _add_legend(figure: Figure, entries: Sequence[tuple[Artist, str]]) -> float:
    """At the foot, in as many columns as fit. Returns its height."""
    if not entries:
        return 0
    room = _FULL_WIDTH * figure_width() - 1
    font = FontProperties(size=rcParams["legend.fontsize"])
    beside = rcParams["legend.handlelength"] + rcParams["legend.handletextpad"]
    handles = [handle for handle, _ in entries]
    labels = [wrapped(label, room - 1.2 * beside, font) for _, label in entries]
    most = int(room / (beside + min(text_width(label, font) for label in labels)))
    for columns in sorted(
        {_evenly(len(entries), n + 1) for n in range(max(1, most))}, reverse=True
    ):
        legend = figure.legend(
            handles, labels, loc="lower center", ncols=columns, borderaxespad=0.1
        )
        box = legend.get_window_extent()
        if columns == 1 or box.width / figure.dpi / _em() <= room:
            break
        legend.remove()
    return float(box.height / figure.dpi / _em()) + _PAD


def _thin_ticks(axes: Axes) -> None:
    """Keep every second number along the foot, or every third, until they stand apart."""
    low, high = sorted(axes.get_xlim())
    ticks = [
        (tick, label)
        for tick, label in zip(axes.get_xticks(), axes.get_xticklabels(), strict=False)
        if low <= tick <= high
    ]
    boxes = [label.get_window_extent() for _, label in ticks]
    gap, step = 0.4 * _em() * axes.figure.dpi, 1
    while any(left.x1 + gap > right.x0 for left, right in pairwise(boxes[::step])):
        step += 1
    if step > 1:
        axes.set_xticks([tick for tick, _ in ticks[::step]])


def empty_figure(reason: str) -> Figure:
    figure, text = _blank(), wrapped(reason, _FULL_WIDTH * figure_width())
    figure.set_figheight((LINE * lines(text) + 3) * _em())
    figure.text(0.5, 0.5, text, ha="center", va="center")
    return figure
