"""`unleak inspect`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

import unleak
from unleak.cli import table_options as options
from unleak.cli.table_options import keywords


def inspect(
    context: Context,
    table: Annotated[Path, Argument(help="A table, or a folder of its parts.")],
    text: options.TextOption = None,
    features: options.FeaturesOption = None,
    embeddings: options.EmbeddingsOption = None,
    embedding: options.EmbeddingOption = None,
    label: options.LabelOption = None,
    attribute: options.AttributeOption = None,
    id: options.IdOption = None,
    group: options.GroupOption = None,
    no_group: options.NoGroupOption = False,
    linked: options.LinkedOption = None,
    split: options.SplitOption = None,
    other_label: options.OtherLabelOption = None,
    missing: options.MissingOption = None,
    edges: options.EdgesOption = None,
    categorical: options.CategoricalOption = None,
    balance: options.BalanceOption = False,
    sheet: options.SheetOption = None,
    encoding: options.EncodingOption = None,
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Show what `unleak run` would read from a table, without training."""
    found = unleak.inspect(**keywords(context, "as_json"))
    print(json.dumps(found.as_json(), indent=2) if as_json else found)
