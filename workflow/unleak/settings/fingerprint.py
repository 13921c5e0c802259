"""Fingerprints: short hashes of everything that decides an artefact's content."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from unleak.settings.base import AddedLater, Settings


@dataclass(frozen=True)
class CountsAs:
    """Marks a setting whose `value` gives the same artefact as `other`, and so has its hash."""

    value: object
    other: object


@dataclass(frozen=True)
class SupersededBy:
    """Marks a setting, such as an address, that counts only while the setting `name` is None."""

    name: str


class Fingerprinted(Settings):
    @cached_property
    def fingerprint(self) -> str:
        text = json.dumps(_fields(self), sort_keys=True, separators=(",", ":"))
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def _fields(settings: BaseModel) -> dict[str, object]:
    return {
        name: _canonical(_as_counted(field, getattr(settings, name)))
        for name, field in type(settings).model_fields.items()
        if _counts(field, getattr(settings, name)) and not _is_superseded(field, settings)
    }


def _counts(field: FieldInfo, value: object) -> bool:
    return not field.exclude and AddedLater(old=value) not in field.metadata


def _as_counted(field: FieldInfo, value: object) -> object:
    marks = (mark for mark in field.metadata if isinstance(mark, CountsAs))
    return next((mark.other for mark in marks if mark.value == value), value)


def _is_superseded(field: FieldInfo, settings: BaseModel) -> bool:
    marks = (mark for mark in field.metadata if isinstance(mark, SupersededBy))
    return any(getattr(settings, mark.name) is not None for mark in marks)


def _canonical(value: object) -> object:
    if isinstance(value, Fingerprinted):
        return value.fingerprint
    if isinstance(value, BaseModel):
        return _fields(value)
    if isinstance(value, tuple):
        return [_canonical(item) for item in value]
    return value
