"""What all settings share: they are frozen, and refuse keys that they do not know."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails

from unleak.errors import InputError, unknown

T = TypeVar("T")


def _refuse_boolean(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError(f"should be a number, not {str(value).lower()}.")
    return value


def read_null(value: object) -> object:
    """Inside `--config`, null arrives as text."""
    return None if value == "null" else value


def as_list(value: object) -> object:
    """Read one value as a list, so that `seeds=0` means `seeds=[0]`."""
    if isinstance(value, list | tuple):
        if not value:
            raise ValueError("should have at least one item.")
        return value
    return [value]


def _without_repeats(values: tuple[T, ...]) -> tuple[T, ...]:
    return tuple(dict.fromkeys(values))


_NUMBER = BeforeValidator(_refuse_boolean)
# A field with bounds of its own takes one of these two: the bounds of the others would win.
Integer = Annotated[int, _NUMBER]
Number = Annotated[float, _NUMBER]
Count = Annotated[int, Field(ge=1), _NUMBER]
Whole = Annotated[int, Field(ge=0), _NUMBER]
Seed = Annotated[int, Field(ge=0, lt=2**32), _NUMBER]
Positive = Annotated[float, Field(gt=0), _NUMBER]
NonNegative = Annotated[float, Field(ge=0), _NUMBER]
Fraction = Annotated[float, Field(ge=0, lt=1), _NUMBER]
Weights = Annotated[
    tuple[NonNegative, ...], BeforeValidator(as_list), AfterValidator(_without_repeats)
]
Seeds = Annotated[tuple[Seed, ...], BeforeValidator(as_list), AfterValidator(_without_repeats)]


@dataclass(frozen=True)
class AddedLater:
    """Marks a setting that an earlier release lacked: `Annotated[int, AddedLater(old=1)]`.

    At the value that gives the old behaviour it is left out of the hash, so stored models stay
    valid. That value need not be the default, and a stored spec without the setting has it.
    """

    old: object


@dataclass(frozen=True)
class Origin:
    """The context of validation: where the settings that are being read look for files."""

    folder: Path = Path()
    mirror: Path | None = None
    is_stored: bool = False
    """Whether they come from a spec, which any release may have written."""

    def resolve(self, path: Path) -> Path:
        return (self.folder / path.expanduser()).resolve()


STORED = Origin(is_stored=True)


def origin_of(info: ValidationInfo) -> Origin:
    return info.context if isinstance(info.context, Origin) else Origin()


LocalPath = Annotated[Path, AfterValidator(lambda path, info: origin_of(info).resolve(path))]


class Settings(BaseModel):
    # Defaults are validated too, so that a default of 1 and a given 1.0 have one fingerprint.
    model_config = ConfigDict(frozen=True, allow_inf_nan=False, validate_default=True)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            for key in given:
                if key not in cls.model_fields:
                    raise ValueError(unknown("setting", key, cls.model_fields))
        return given

    @model_validator(mode="before")
    @classmethod
    def _fill_in_later_settings(cls, given: Any, info: ValidationInfo) -> Any:
        if not (isinstance(given, dict) and origin_of(info).is_stored):
            return given
        marks = ((name, mark) for name, f in cls.model_fields.items() for mark in f.metadata)
        return {name: mark.old for name, mark in marks if isinstance(mark, AddedLater)} | given


class Component(Settings):
    """One entry on an axis of the study: a task, an encoder or a regulariser.

    Fields with `exclude=True` describe the study, not a job: specs and fingerprints omit them.
    """

    kind: str
    """A built-in name, or `file.py:Class`. It may be left out if `name` is one."""
    name: str = Field(default="", exclude=True)
    """The name that tables and figures give this entry."""

    @property
    def slug(self) -> str:
        """The readable part of folder names."""
        return self.kind

    def __hash__(self) -> int:
        # Pydantic's own hash fails on settings that hold a mapping.
        return hash((self.kind, self.name))


@contextmanager
def explained(source: object) -> Iterator[None]:
    """Turn pydantic's errors into one line each, that names `source` and the key."""
    try:
        yield
    except ValidationError as failure:
        lines = [f"{source}: {_explain(error)}" for error in failure.errors()]
        raise InputError("\n".join(lines)) from None


def _explain(error: ErrorDetails) -> str:
    key = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error["loc"])
    match error["type"]:
        case "value_error":
            cause = str(error["ctx"]["error"])
        case "literal_error" if valid := re.findall(r"'([^']*)'", error["ctx"]["expected"]):
            cause = unknown("value", error["input"], valid)
        case "missing":
            cause = "is required."
        case "model_type":
            cause = f"should hold `key: value` settings, not {error['input']!r}."
        case _:
            cause = f"{error['msg'].removeprefix('Input ')}, not {error['input']!r}."
    return f"{key.removeprefix('.')}: {cause}" if key else cause
