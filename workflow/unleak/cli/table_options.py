"""The options that say what a table's columns are."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Context, Option

from unleak.errors import InputError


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
    Repeated, Option(metavar="COL=X,Y", help="Ask only about ranges, as in age=30,50.")
]
CategoricalOption = Annotated[Repeated, column("Its numbers are codes. Can be repeated.")]
BalanceOption = Annotated[
    bool, Option("--balance", help="Drop rows until all label × attribute cells are alike.")
]
EmbeddingOption = Annotated[
    str | None, column("The vectors: lists, the start of numbered columns, or *.")
]
IgnoreOption = Annotated[Repeated, column("Leave a column out. Can be repeated.")]
SheetOption = Annotated[str | None, Option(help="The sheet of a workbook.")]
DeviceOption = Annotated[
    Literal["auto", "cpu", "cuda"] | None, Option(help="Where to compute. By default auto.")
]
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
    str | None, Option(metavar="NAME", help="The encoding of text files. By default UTF-8.")
]
ToleranceOption = Annotated[
    float | None, Option(help="How far over the floor is a leak. By default 0.05.")
]
AuditSeedOption = Annotated[int, Option(help="The seed of the split and the probes.")]
ProfileOption = Annotated[str | None, Option(help="slurm, or a Snakemake profile.")]
ConfigOption = Annotated[
    Repeated,
    Option(metavar="KEY=VALUE", help="As in config.yaml, such as 'slurm={partition: gpu}'."),
]


def keywords(context: Context, *left_out: str) -> dict[str, Any]:
    """The options that a command was given, as the keywords of its function."""
    given = {k: v for k, v in context.params.items() if k not in left_out and v not in (None, ())}
    if "edges" in given:
        named = given.get("attribute", ())
        given["edges"] = _read_edges(given["edges"], [named] if isinstance(named, str) else named)
    return given


def _read_edges(texts: Sequence[str], attributes: Sequence[str]) -> Any:
    from unleak.reading.names import find_column

    edges: dict[str, list[str]] = {}
    for text in texts:
        name, _, cuts = text.rpartition("=")
        if not name and len(attributes) > 1:
            raise InputError(f"--edges {text} should name its attribute, as in age={text}.")
        if attributes:
            name = find_column(attributes, name or attributes[0]) or name
        if name in edges:
            raise InputError(f'--edges is given twice for "{name}". List all its edges in one.')
        edges[name] = cuts.split(",")
    # With no name at all, they are those of the one attribute that is audited.
    return edges[""] if list(edges) == [""] else edges
