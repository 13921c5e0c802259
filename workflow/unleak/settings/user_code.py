"""A task, an encoder, a regulariser or an eraser that a study names as `file.py:Name`.

Planning reads the file's text for its fingerprint. Only jobs run it.
"""

import ast
import inspect
import json
import linecache
import re
import sys
from functools import cache
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import Field, JsonValue, TypeAdapter, ValidationInfo, field_validator, model_validator

from unleak.errors import InputError, unknown
from unleak.settings.base import Component, Settings, explained, origin_of
from unleak.settings.fingerprint import SupersededBy

USER_KIND, USER_ERASER = "file", "file-eraser"
USER_KINDS = USER_KIND, USER_ERASER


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
    """The file's path, for messages and tracebacks."""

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

    @property
    def methods(self) -> set[str]:
        """The names of the methods that this file gives the class, or its bases."""
        nodes = ast.walk(ast.parse(self.text))
        classes = {node.name: node for node in nodes if isinstance(node, ast.ClassDef)}
        found, names = set[str](), [self.name]
        for name in names:
            if node := classes.pop(name, None):
                found |= {each.name for each in node.body if isinstance(each, ast.FunctionDef)}
                names += map(ast.unparse, node.bases)
        return found


class UserComponent(Component):
    code: UserCode
    """The text of your class's file. It is set for you from a `kind` such as `file.py:Class`."""
    options: dict[str, JsonValue] = Field(default={})
    """Keyword arguments that your class is built with."""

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


def place(code: UserCode) -> str:
    return f"{code.path}:{code.name}"


@cache
def load_class(code: UserCode, base: type = object) -> type:
    module = ModuleType(f"unleak_user_{abs(hash(code))}")
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    # Tracebacks show the lines that ran, even if the file has changed since.
    linecache.cache[code.path] = (len(code.text), None, code.text.splitlines(True), code.path)
    try:
        exec(compile(code.text, code.path, "exec"), vars(module))
    except ModuleNotFoundError as error:
        raise InputError(
            f"{code.path}: {error}. Install it where jobs run. A file beside this one cannot be "
            "imported, as no fingerprint would follow its edits."
        ) from None
    found = getattr(module, code.name, None)
    if not (isinstance(found, type) and issubclass(found, base)):
        raise InputError(
            f"{place(code)} should be a top-level subclass of {base.__module__}.{base.__name__}."
        )
    return found


def build(settings: UserComponent, kind: type, *arguments: object) -> Any:
    """Build a user's class, with each option read as the type that the class declares."""
    signature = inspect.signature(kind, eval_str=True)
    accepted = dict(list(signature.parameters.items())[len(arguments) :])
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in accepted.values())
    options: dict[str, Any] = dict(settings.options)
    for name, value in options.items():
        if name not in accepted and not takes_any:
            problem = unknown("option", name, accepted) if accepted else "it takes no options."
            raise InputError(f"{place(settings.code)}: {problem}")
        if name in accepted and accepted[name].annotation is not signature.empty:
            # YAML reads 1e-5 as text, and so are all values after --config.
            with explained(f"{place(settings.code)}: options.{name}"):
                options[name] = TypeAdapter(accepted[name].annotation).validate_python(value)
    try:
        signature.bind(*arguments, **options)
    except TypeError as error:
        raise InputError(
            f"{place(settings.code)}{signature} cannot be built: {error}. It is given "
            f"{len(arguments)} arguments, then its options. See docs/guides/extending.md."
        ) from None
    return kind(*arguments, **options)
