"""The options that say what a table's columns are, and the task that they make."""

from collections.abc import Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from pathlib import Path
from typing import Any

from unleak.data.arrays import as_list, named_edges
from unleak.errors import InputError
from unleak.settings.base import explained
from unleak.settings.table_task import TableSettings

_REPEATED = ("text", "features", "attribute", "other_label", "missing", "categorical")
Names = str | Sequence[str]


@dataclass(frozen=True, kw_only=True)
class TableOptions:
    """The options of `run` and `inspect` that say what a table's columns are."""

    text: Names = ()
    features: Names = ()
    embeddings: Any = None
    embedding: str | None = None
    label: str | None = None
    attribute: Names = ()
    group: str | None = None
    split: str | None = None
    other_label: Names | None = None
    missing: Any = ()
    edges: Any = None
    categorical: Names = ()
    balance: bool = False
    sheet: str | None = None
    encoding: str | None = None
    id: str | None = None
    no_group: bool = False

    @property
    def columns(self) -> list[str]:
        """The names of the columns that have a role."""
        roles = self.text, self.features, self.attribute, self.label, self.group, self.split
        return [str(name) for role in (*roles, self.other_label) for name in as_list(role)]

    @property
    def given(self) -> dict[str, Any]:
        """The options that are set, with a list for each that can be repeated."""
        options = vars(self) | {name: as_list(getattr(self, name)) for name in _REPEATED}
        options["edges"] = named_edges(self.edges, options["attribute"])
        return {name: value for name, value in options.items() if value}

    def task(self, table: Path) -> TableSettings:
        """Check them, and give the task that they make of a file."""
        given = self.given
        if len(given.keys() & {"text", "features", "embeddings"}) != 1:
            raise InputError("Give exactly one of --text, --features and --embeddings.")
        for name in ("label", "attribute"):
            if name not in given:
                raise InputError(f"Name a column with --{name}.")
        for path in (table, given.get("embeddings")):
            if path and not (Path(path).is_file() or Path(path).is_dir()):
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
