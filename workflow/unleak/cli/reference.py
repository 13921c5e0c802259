"""The manual's generated pages: `python -m unleak.cli.reference FOLDER` writes them."""

import inspect
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from typer.main import get_command

import unleak
from unleak.api.study import Study
from unleak.cli.main import app
from unleak.reporting.comparison import Comparison
from unleak.serving.eraser import StoredEraser
from unleak.serving.model import Model
from unleak.settings.reference import reference

_GENERATED = "This page is generated from the code by `make format`."
_RETURNED = {
    "A finished study": Study,
    "A comparison": Comparison,
    "A loaded model": Model,
    "A loaded eraser": StoredEraser,
}


def pages() -> dict[str, str]:
    """The text of each page, by its file's name."""
    commands, python = ("\n\n".join(parts) + "\n" for parts in (_commands(), _python()))
    return {"commands.md": commands, "python.md": python, "settings.md": reference()}


def _commands() -> Iterator[str]:
    yield f"# Commands\n\n{_GENERATED}"
    yield "The exit status is 0 when done, 1 if a job failed, 2 for bad input, and 3 for a refusal."
    group: Any = get_command(app)
    for name, command in group.commands.items():
        yield f"## unleak {name}\n\n{inspect.cleandoc(command.help)}"
        rows = ["| Option | Meaning |", "|---|---|"]
        for option in command.params:
            words = [
                word if word[0] == "-" else word.upper()
                for word in (*option.opts, *option.secondary_opts)
            ]
            rows.append(f"| `{'`, `'.join(words)}` | {option.help} |")
        yield "\n".join(rows)


def _python() -> Iterator[str]:
    yield f"# Python\n\n{_GENERATED} [Work from Python](../guides/python.md) has examples."
    for name in unleak.__all__:
        yield f"## unleak.{name}"
        yield from _described(f"unleak.{name}", getattr(unleak, name))
    for title, kind in _RETURNED.items():
        yield f"## {title}\n\n{inspect.getdoc(kind)}"
        yield from _members(kind)


def _described(name: str, thing: Any) -> Iterator[str]:
    if callable(thing):
        signature = inspect.signature(thing)
        own = (p for p in signature.parameters.values() if p.name != "self")
        plain = inspect.Signature([each.replace(annotation=each.empty) for each in own])
        name += str(plain)
    yield f"`{name}`\n\n{inspect.getdoc(thing)}"
    if inspect.isclass(thing):
        yield from _members(thing)


def _members(kind: type) -> Iterator[str]:
    for name, member in vars(kind).items():
        is_own = (
            isinstance(member, property) or getattr(member, "__module__", "") == kind.__module__
        )
        if is_own and not name.startswith("_"):
            yield from _described(f".{name}", member)


if __name__ == "__main__":
    for file, text in pages().items():
        Path(sys.argv[1], file).write_text(text, encoding="utf-8")
