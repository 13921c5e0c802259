"""Settings of a task, an encoder or a regulariser that a study names as `file.py:Name`."""

import ast
import json
import re
from importlib.util import decode_source
from pathlib import Path
from typing import Annotated, Any

from pydantic import Field, JsonValue, ValidationInfo, field_validator, model_validator

from unleak.errors import unknown
from unleak.study.fingerprint import SupersededBy
from unleak.study.settings.base import Component, Settings, origin_of

USER_KIND = "file"


def names_a_file(name: str) -> bool:
    return bool(re.search(r"\.py(:|$)", name))


def anchored(name: str) -> str:
    """The same entry from any folder: a `file.py:Name` gets its absolute path."""
    return str(Path(name).expanduser().absolute()) if names_a_file(name) else name


class UserCode(Settings):
    """The file as it was when the study was planned. Jobs run this text, never the file."""

    text: str
    name: str
    path: Annotated[str, SupersededBy("text")]
    """For messages and tracebacks."""

    @model_validator(mode="before")
    @classmethod
    def _read(cls, given: Any, info: ValidationInfo) -> Any:
        if not isinstance(given, str):
            return given
        file, _, name = given.rpartition(":")
        if not (file and name.isidentifier()):
            raise ValueError(f'"{given}" should name a file and its class, as in mine.py:Name.')
        path = origin_of(info).resolve(Path(file))
        try:
            text = decode_source(path.read_bytes())
            tree = ast.parse(text, path.name)
        except OSError as error:
            raise ValueError(
                f"{path} cannot be read ({error.strerror}). In a study file, a path starts from "
                "that file's folder."
            ) from None
        except (SyntaxError, ValueError) as error:
            raise ValueError(f"{path} is not valid Python: {error}.") from None
        classes = {node.name for node in ast.walk(tree) if isinstance(node, ast.ClassDef)}
        if name not in classes:
            problem = unknown("class", name, classes) if classes else "it defines no class."
            raise ValueError(f"{path}: {problem}")
        return {"text": text, "name": name, "path": str(path)}


class UserComponent(Component):
    code: UserCode
    """Is set for you from a `kind` such as `file.py:Class`."""
    options: dict[str, JsonValue] = Field(default={})
    """Keyword arguments of the class."""

    @property
    def slug(self) -> str:
        return re.sub(r"[^a-z0-9]", "", self.code.name.lower())[:32] or self.kind

    @field_validator("options")
    @classmethod
    def _require_finite(cls, options: dict[str, JsonValue]) -> dict[str, JsonValue]:
        try:
            json.dumps(options, allow_nan=False)
        except ValueError:
            raise ValueError("should hold finite numbers only.") from None
        return options
