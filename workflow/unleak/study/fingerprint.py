"""Fingerprints: short hashes of everything that decides an artefact's content."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from unleak.study.settings.base import Settings


@dataclass(frozen=True)
class AddedLater:
    """Marks a setting that an earlier release lacked: `Annotated[int, AddedLater(old=1)]`.

    At the value that gives the old behaviour it is left out of the hash, so stored models stay
    valid. That value need not be the default.
    """

    old: object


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
        name: _canonical(getattr(settings, name))
        for name, field in type(settings).model_fields.items()
        if _counts(field, getattr(settings, name)) and not _is_superseded(field, settings)
    }


def _counts(field: FieldInfo, value: object) -> bool:
    return not field.exclude and AddedLater(old=value) not in field.metadata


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
