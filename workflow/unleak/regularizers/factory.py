"""Building a regulariser from its name or its settings."""

from typing import Any

from unleak.errors import InputError, unknown
from unleak.regularizers.base import LearnedPenalty, Penalty
from unleak.study.registry import REGULARIZERS
from unleak.study.settings.base import explained
from unleak.study.settings.regularizers import RegularizerSettings


def regularizer(
    name: str, *, width: int | None = None, values: int | None = None, **options: Any
) -> Penalty:
    """The regulariser `name` as a torch module: `penalty(z, s)` is a scalar.

    `options` are its settings, as in a study file. `adv` and `mi` have networks of their own, and
    need the embedding's `width` and the number of attribute `values`.
    """
    if REGULARIZERS.lookup(name) is None:
        raise InputError(unknown("regularizer", name, REGULARIZERS.names))
    with explained(f'regularizer "{name}"'):
        settings = REGULARIZERS.parse({"name": name, **options})
    return build_penalty(settings, width, values)


def build_penalty(settings: RegularizerSettings, width: int | None, values: int | None) -> Penalty:
    kind = REGULARIZERS.load(settings.kind)
    learned = issubclass(kind, LearnedPenalty)
    if learned and (width is None or values is None):
        raise InputError(f'regularizer "{settings.kind}" needs width= and values=.')
    penalty: Penalty = kind(settings, width, values) if learned else kind(settings)
    return penalty
