"""The kinds of eraser that `unleak erase` tries, in the order of its report."""

from dataclasses import dataclass

UNTOUCHED, LEACE, MATCHED, TILTED, BALANCED = "none", "leace", "matched", "tilted", "balanced"


@dataclass(frozen=True)
class EraserKind:
    """A kind of eraser, with its code and its name on a page."""

    code: str
    """The import string of its class, which is a `FittedEraser`."""
    title: str
    """The eraser's name on a page. It may hold `{rank}`."""
    has_guide: bool = False
    """Whether it holds a classifier of the attribute."""


ERASERS = {
    LEACE: EraserKind("unleak.erasers.subspace:Leace", "LEACE"),
    MATCHED: EraserKind("unleak.erasers.subspace:Matched", "a subspace of rank {rank}"),
    TILTED: EraserKind(
        "unleak.erasers.tilted:TiltedMoments", "tilted moments of rank {rank}", True
    ),
    BALANCED: EraserKind("unleak.erasers.balanced:BalancedCodes", "{rank} balanced codes", True),
}
