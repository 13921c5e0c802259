"""Building a regulariser from its name or its settings."""

from typing import Any

from unleak.errors import InputError, unknown
from unleak.regularizers.base import LearnedPenalty, Penalty
from unleak.regularizers.measure import SimilarityMeasure
from unleak.settings.base import explained
from unleak.settings.registry import REGULARIZERS
from unleak.settings.regularizers import (
    AdversarySettings,
    MeasureSettings,
    RegularizerSettings,
    UserRegularizerSettings,
)
from unleak.settings.user_code import build, load_class, place

_OF_A_STUDY = ("tasks", "sweeps", "encoder", "ramp", "codes", "rung", "rows", "reconstruction")


def regularizer(
    name: str, *, width: int | None = None, values: int | None = None, **options: Any
) -> Penalty:
    """The regulariser `name` as a torch module: `penalty(z, s)` is a scalar.

    `options` are its settings, as in a study file. Those that have networks of their own, such as
    `adv`, need the embedding's `width` and the number of attribute `values`.
    """
    if REGULARIZERS.lookup(name) is None:
        raise InputError(unknown("regularizer", name, REGULARIZERS.names))
    with explained(f'regularizer "{name}"'):
        settings = REGULARIZERS.parse({"name": name, **options})
    if not settings.is_penalty:
        raise InputError(
            f'"{name}" changes the model and is no penalty on its own. Name it in a study.'
        )
    if given := [key for key in _OF_A_STUDY if options.get(key)]:
        raise InputError(f'regularizer "{name}": {" and ".join(given)} can be set in a study only.')
    return build_penalty(settings, width, values)


def build_penalty(settings: RegularizerSettings, width: int | None, values: int | None) -> Penalty:
    kind = REGULARIZERS.load(settings.kind)
    if isinstance(settings, UserRegularizerSettings):
        kind = load_class(settings.code, kind)
        _refuse_idle_settings(settings, kind)
    learned = issubclass(kind, LearnedPenalty)
    if learned and (width is None or values is None):
        raise InputError(f'regularizer "{settings.slug}" needs width= and values=.')
    arguments = (settings, width, values) if learned else (settings,)
    penalty: Penalty = (
        build(settings, kind, *arguments)
        if isinstance(settings, UserRegularizerSettings)
        else kind(*arguments)
    )
    return penalty


def _refuse_idle_settings(settings: UserRegularizerSettings, kind: type) -> None:
    for base, owner in ((SimilarityMeasure, MeasureSettings), (LearnedPenalty, AdversarySettings)):
        for name, field in owner.model_fields.items():
            is_set = getattr(settings, name) != field.default
            if (
                is_set
                and name not in RegularizerSettings.model_fields
                and not issubclass(kind, base)
            ):
                raise InputError(
                    f"{place(settings.code)} is no {base.__name__}, so {name} would do nothing. "
                    "Remove it, or move it under options."
                )
