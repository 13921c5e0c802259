"""The options that say what a table's columns are."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from unleak.errors import InputError

if TYPE_CHECKING:
    from unleak.settings.table_task import TableSettings


def column(help_text: str) -> object:
    return Option(metavar="COL", help=help_text)


Repeated = list[str] | None

TextOption = Annotated[Repeated, column("The text to read. Can be repeated.")]
FeaturesOption = Annotated[Repeated, column("Or a number or category to read. Can be repeated.")]
EmbeddingsOption = Annotated[
    Path | None, Option(metavar="FILE", help="Or vectors to read, one for each row.")
]
LabelOption = Annotated[str | None, column("What to predict.")]
AttributeOption = Annotated[Repeated, column("What to hide. Can be repeated.")]
GroupOption = Annotated[str | None, column("Rows that stay in one split, such as a user's.")]
SplitOption = Annotated[str | None, column("Your own split: train, validation or test.")]
OtherLabelOption = Annotated[
    Repeated, Option(metavar="COL", help="A harmless label, to see what survives. Can be repeated.")
]
MissingOption = Annotated[
    Repeated, Option(metavar="[COL=]VALUE", help="Means an empty cell. Can be repeated.")
]
EdgesOption = Annotated[
    Repeated, Option(metavar="COL=X,Y", help="Cut a numeric attribute, as in age=30,50.")
]
CategoricalOption = Annotated[Repeated, column("Its numbers are codes. Can be repeated.")]
BalanceOption = Annotated[
    bool, Option("--balance", help="Drop rows until all label × attribute cells are alike.")
]
EmbeddingOption = Annotated[str | None, column("Lists, the start of numbered columns, or *.")]
IgnoreOption = Annotated[Repeated, column("Leave a column out. Can be repeated.")]
SheetOption = Annotated[str | None, Option(help="Of a workbook.")]
DeviceOption = Annotated[Literal["auto", "cpu", "cuda"] | None, Option(help="By default auto.")]
LinkedOption = Annotated[
    bool | None,
    Option(
        "--linked/--unlinked",
        help="--unlinked states that nobody who holds the embeddings can tell which rows share a "
        "group. By default the verdict covers a group's rows together.",
    ),
]
NoGroupOption = Annotated[
    bool, Option("--no-group", help="Each row is another person's, whatever a column looks like.")
]
IdOption = Annotated[
    str | None,
    Option("--id", metavar="COL", help="Pairs vectors with rows. Or VECTORS_COL=TABLE_COL."),
]
EncodingOption = Annotated[
    str | None, Option(metavar="NAME", help="Of text files, such as cp1252. By default UTF-8.")
]


def table_task(table: Path, options: dict[str, Any]) -> "TableSettings":
    """`options` are a command's arguments, by name."""
    from unleak.defaults.table_options import table_task

    edges = read_edges(options["edges"], options["attribute"]) if options["attribute"] else {}
    return table_task(table, options | {"edges": edges})


def read_edges(texts: Repeated, attributes: list[str]) -> dict[str, list[str]]:
    edges: dict[str, list[str]] = {}
    for name, cuts in (_edges(text, attributes) for text in texts or ()):
        if name in edges:
            raise InputError(f'--edges is given twice for "{name}". List all its edges in one.')
        edges[name] = cuts
    return edges


def _edges(text: str, attributes: list[str]) -> tuple[str, list[str]]:
    from unleak.reading.names import find_column

    name, _, edges = text.rpartition("=")
    if not name and len(attributes) > 1:
        raise InputError(f"--edges {text} should name its attribute, as in age={text}.")
    return find_column(attributes, name or attributes[0]) or name, edges.split(",")
