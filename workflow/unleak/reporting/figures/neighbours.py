"""An eraser's figure: leakage against the share of nearest neighbours that is kept."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from unleak.reporting.figures.marks import GREY, legend_of
from unleak.reporting.figures.sheet import Block, Sheet
from unleak.selection.erasers import limit_of
from unleak.settings.erasers import BALANCED, LEACE, MATCHED, TILTED, UNTOUCHED
from unleak.store.audit_records import Audit
from unleak.store.eraser_records import Curve

_LABEL_ROOM = 0.04
_LOOKS = {
    UNTOUCHED: ("the vectors as they were", "o", "#000000"),
    LEACE: ("LEACE", "D", "#E69F00"),
    MATCHED: ("subspaces, by rank", "o-", "#0072B2"),
    TILTED: ("tilted moments", "^", "#CC79A7"),
    BALANCED: ("balanced codes", "v-", "#009E73"),
}


def draw(curve: Curve, audit: Audit) -> Figure:
    names = list(curve.point.test.leakage)
    sheet = Sheet([Block(name, 1, 20) for name in names], least_width=40)
    for (axes,), name in zip(sheet.axes, names, strict=True):
        _points(axes, curve, name)
        at, full = curve.point.test.neighbours, audit.by_attribute[name].leakage
        axes.plot(
            at, full, "s", color="#D55E00", ms=9, mfc="none", mew=1.5, gid="chosen, full audit"
        )
        reading = curve.point.test.leakage[name]
        axes.axhline(reading.base, color=GREY, linestyle=":", gid="no leak")
        axes.axhline(limit_of(curve, reading), color=GREY, linestyle="--", gid="leakage budget")
        if curve.min_neighbours:
            axes.axvline(
                curve.min_neighbours, color=GREY, linestyle="-.", gid="neighbours asked for"
            )
        axes.set_xlim(0, 1.03)
        axes.set_xlabel("Share of a row's ten nearest neighbours that is kept (higher is better)")
        axes.set_ylabel("Leakage (lower is better)")
    return sheet.finish(legend_of(sheet.figure))


def _points(axes: Axes, curve: Curve, name: str) -> None:
    for method in dict.fromkeys(point.method for point in curve.points):
        title, marker, colour = _LOOKS.get(method, (method, "s-", GREY))
        own = [point for point in curve.points if point.method == method]
        x, readings = [p.test.neighbours for p in own], [p.test.leakage[name] for p in own]
        axes.plot(x, [r.score for r in readings], marker, color=colour, gid=title)
        ends = [r.low for r in readings], [r.high for r in readings]
        axes.vlines(x, *ends, color=colour, alpha=0.5, linewidth=1)
        last = 2.0
        for point, at, top in zip(own, x, ends[1], strict=True) if method == MATCHED else ():
            if abs(last - at) > _LABEL_ROOM:
                last = at
                axes.annotate(
                    str(point.rank), (at, top), (0, 2), textcoords="offset points", ha="center"
                )
