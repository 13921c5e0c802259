"""Rendering a page. All that is put into one is escaped."""

from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from pandas import DataFrame

from unleak.reporting.tables.formats import markdown_table, markdown_text

_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_MARKDOWN = _TEMPLATES.overlay(
    autoescape=False,
    finalize=lambda value: (markdown_table if isinstance(value, DataFrame) else markdown_text)(
        value
    ),
)

LIMITS = (
    "Leakage is a lower bound: it is what these probes found, and another may find more. No "
    "verdict is a guarantee. It does not cover other attributes, re-identification or recovery of "
    "the text."
)
_TEMPLATES.globals["terms"] = (
    "An embedding is the list of numbers that a model makes of a row. A probe is a new classifier "
    "that we train to guess the attribute from it. Its score, the leakage, is the share of right "
    "guesses on unseen rows, with each attribute value counting alike. In brackets is the 95% "
    "interval."
)


def render(name: str, /, **content: object) -> str:
    return _TEMPLATES.get_template(f"{name}.html.jinja").render(**content)


def is_our_page(path: Path, title: str) -> bool:
    """Whether `render` made that file, and its title starts so. It is then ours to replace."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return f"<title>unleak: {title}".encode() in file.read(500)


def render_markdown(name: str, /, **content: object) -> str:
    return _MARKDOWN.get_template(f"{name}.md.jinja").render(**content)
