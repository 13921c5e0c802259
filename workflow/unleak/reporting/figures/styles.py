"""A method's colour and marker, the same in every figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import cycle
from typing import Any

from unleak.store.study_records import Method

# Okabe and Ito's palette for colour-blind readers, with Paul Tol's wine and indigo for its yellow.
_COLOURS = {
    "none": "#000000",
    "adv": "#E69F00",
    "mi": "#D55E00",
    "w": "#0072B2",
    "j": "#56B4E9",
    "fr": "#009E73",
    "mmd": "#CC79A7",
    "sd": "#882255",
    "orthogonal": "#332288",
    "wmmd": "#EE3377",
    "guided": "#117733",
    "balanced": "#999933",
}
# Paul Tol's muted scheme, for all other kinds.
_SPARE_COLOURS = ("#44AA99", "#AA4499", "#CC6677", "#88CCEE")
_MARKERS = "ov^sDPX*<>"
_IS_FILLED = (True, False)


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str
    is_filled: bool

    @property
    def look(self) -> dict[str, Any]:
        """The style as keywords of `plot`."""
        face = self.colour if self.is_filled else "white"
        return {"color": self.colour, "marker": self.marker, "markerfacecolor": face}


def dashes(place: int) -> Any:
    """A solid line, then dashes, then dots, then dashes with ever more dots between them."""
    return ("-", "--", ":")[place] if place < 3 else (0, (5, 1.5, *(1, 1.5) * (place - 2)))


def method_styles(methods: Sequence[Method]) -> dict[str, Style]:
    """The kind gives the colour. Markers tell all methods apart, also in grey."""
    others = dict.fromkeys(method.kind for method in methods if method.kind not in _COLOURS)
    colours = _COLOURS | dict(zip(others, cycle(_SPARE_COLOURS)))
    markers = [(marker, filled) for filled in _IS_FILLED for marker in _MARKERS]
    return {
        method.name: Style(colours[method.kind], *marker)
        for method, marker in zip(methods, cycle(markers))
    }
