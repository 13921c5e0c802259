"""Running the code of a `file.py:Name` entry. Jobs do this, and planning never does."""

import inspect
import linecache
import sys
from functools import cache
from types import ModuleType
from typing import Any

from pydantic import TypeAdapter

from unleak.errors import InputError, unknown
from unleak.study.settings.base import explained
from unleak.study.settings.user_code import UserCode, UserComponent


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
    """`kind(*arguments, **options)`, with each option read as the type that the class declares."""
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
            f"{len(arguments)} arguments, then its options. See docs/extending.md."
        ) from None
    return kind(*arguments, **options)
