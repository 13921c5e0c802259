"""The reference page of all settings, from their classes."""

import ast
import inspect
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import pairwise
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo

from unleak.settings.base import Settings
from unleak.settings.config import Config
from unleak.settings.figures import FigureSettings
from unleak.settings.probes import DiagnosisSettings, ProbeSettings, ReplicationSettings
from unleak.settings.registry import ENCODERS, REGULARIZERS, TASKS, Registry
from unleak.settings.study import Study
from unleak.settings.training import TrainingSettings

_INTRODUCTION = """# Settings

This page is generated from the code by `make format`. [Run a study](../guides/study.md) says
how to write the files. The kind `file` is [a class of your own](../guides/extending.md).
"""
_WITH_OWN_SECTION = (TrainingSettings, ProbeSettings)


def reference() -> str:
    axes: dict[str, Registry[Any]] = {
        "Tasks": TASKS,
        "Encoders": ENCODERS,
        "Regularisers": REGULARIZERS,
    }
    sections: dict[str, Mapping[str, type[Settings]]] = {
        "config.yaml": {"": Config},
        "figures": {"": FigureSettings},
        "A study file": {"": Study},
        **{title: {k: cls for k, (cls, _) in axis.kinds.items()} for title, axis in axes.items()},
        "training": {"": TrainingSettings},
        "probes": {"": ProbeSettings},
        "probes.replication": {"": ReplicationSettings},
        "probes.diagnosis": {"": DiagnosisSettings},
    }
    tables = (f"## {title}\n\n{_table(kinds)}\n" for title, kinds in sections.items())
    return "\n".join([_INTRODUCTION, *tables])


def _table(kinds: Mapping[str, type[Settings]]) -> str:
    found: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for kind, settings in kinds.items():
        for name, meaning, default in _fields(settings):
            found[name, meaning][default].append(kind)
    rows = [["Setting", "Of", "Default", "Meaning"], ["---"] * 4]
    for (name, meaning), by_default in found.items():
        usual, *others = sorted(by_default, key=lambda default: -len(by_default[default]))
        defaults = [usual, *(f"{other} for {_listed(by_default[other])}" for other in others)]
        having = [kind for kind in kinds if any(kind in some for some in by_default.values())]
        lacking = [kind for kind in kinds if kind not in having]
        of = _listed(having)
        if len(lacking) < len(having):
            of = "all" + (f" but {_listed(lacking)}" if lacking else "")
        rows.append([f"`{name}`", of, "; ".join(defaults), meaning])
    return "\n".join(f"| {' | '.join(r if len(kinds) > 1 else [r[0], *r[2:]])} |" for r in rows)


def _fields(settings: type[Settings], prefix: str = "") -> Iterator[tuple[str, str, str]]:
    for name, field in settings.model_fields.items():
        yield prefix + name, _meaning(settings, name) + _options(field), _default(field)
        if isinstance(field.default, Settings) and not isinstance(field.default, _WITH_OWN_SECTION):
            yield from _fields(type(field.default), f"{name}.")


def _meaning(settings: type[Settings], name: str) -> str:
    for owner in settings.__mro__:
        if issubclass(owner, Settings) and name in _docstrings(owner):
            return _docstrings(owner)[name]
    raise LookupError(f"{settings.__name__}.{name} needs a docstring.")


@cache
def _docstrings(owner: type) -> dict[str, str]:
    """Pydantic can read them too, but would then do so at the start of every job."""
    [definition] = ast.parse(inspect.getsource(owner)).body
    assert isinstance(definition, ast.ClassDef)
    return {
        ast.unparse(field.target): " ".join(ast.literal_eval(below.value).split())
        for field, below in pairwise(definition.body)
        if isinstance(field, ast.AnnAssign) and isinstance(below, ast.Expr)
    }


def _options(field: FieldInfo) -> str:
    kinds = (field.annotation, *get_args(field.annotation))
    values = [value for kind in kinds if get_origin(kind) is Literal for value in get_args(kind)]
    return f" Takes {_listed(values)}." if values else ""


def _default(field: FieldInfo) -> str:
    return "required" if field.is_required() else _written(field.default)


def _written(value: Any) -> str:
    if isinstance(value, Settings) or value in (None, "", (), {}):
        return "-"
    if isinstance(value, tuple):
        return ", ".join(map(_written, value))
    return str(value).lower() if isinstance(value, int | float) else f"`{value}`"


def _listed(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
