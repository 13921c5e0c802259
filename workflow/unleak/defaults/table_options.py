"""From the options that say what a table's columns are to the task that they make."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any

from unleak.errors import InputError
from unleak.settings.base import explained
from unleak.settings.table_task import TableSettings

COLUMN_OPTIONS = (
    *("text", "features", "embeddings", "label", "attribute", "group", "split", "other_label"),
    *("missing", "edges", "categorical", "balance", "sheet", "encoding", "id", "no_group"),
)


def table_task(table: Path, options: dict[str, Any]) -> TableSettings:
    """`options` are those of `unleak run`, by name, with `edges` as a mapping."""
    given = {name: options[name] for name in COLUMN_OPTIONS if options[name]}
    if len(given.keys() & {"text", "features", "embeddings"}) != 1:
        raise InputError("Give exactly one of --text, --features and --embeddings.")
    for name in ("label", "attribute"):
        if name not in given:
            raise InputError(f"Name a column with --{name}.")
    for path in (table, given.get("embeddings")):
        if path and not Path(path).is_file():
            raise InputError(_no_file(Path(path)))
    given["attributes"] = given.pop("attribute")
    with explained("The options"):
        return TableSettings.model_validate({"kind": "table", "path": table} | given)


def _no_file(path: Path) -> str:
    if path.exists():
        return f"{path} is not a file. Name a table that is saved on disk."
    names = [file.name for file in path.parent.glob("*")]
    nearest = [f' Did you mean "{name}"?' for name in get_close_matches(path.name, names, 1)]
    return f"There is no file {path}.{''.join(nearest)}"
