"""`unleak erase`"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Exit, Option

import unleak
from unleak.cli import table_options as options
from unleak.cli.gate import FAILED_VERDICT, FailOnOption
from unleak.cli.table_options import keywords
from unleak.selection.gate import fails


def erase(
    context: Context,
    vectors: Annotated[Path, Argument(help="A file of vectors, or a table that has them.")],
    out: Annotated[Path, Option(metavar="FOLDER", help="Where to write the eraser. New or empty.")],
    table: Annotated[
        Path | None, Option(help="The vectors' rows, by default the table of their name.")
    ] = None,
    attribute: options.AttributeOption = None,
    id: options.IdOption = None,
    group: options.GroupOption = None,
    no_group: options.NoGroupOption = False,
    min_neighbours: Annotated[
        float | None,
        Option(help="The share of ten nearest neighbours to keep, even if it then leaks."),
    ] = None,
    max_leakage: Annotated[
        float | None, Option(help="The budget. By default 0.05 over chance.")
    ] = None,
    allow_over_budget: Annotated[
        bool, Option("--allow-over-budget", help="Write it even if the audit does not clear it.")
    ] = False,
    other_label: options.OtherLabelOption = None,
    split: options.SplitOption = None,
    embedding: options.EmbeddingOption = None,
    ignore: options.IgnoreOption = None,
    missing: options.MissingOption = None,
    edges: options.EdgesOption = None,
    categorical: options.CategoricalOption = None,
    linked: options.LinkedOption = None,
    fail_on: FailOnOption = None,
    sheet: options.SheetOption = None,
    encoding: options.EncodingOption = None,
    seed: Annotated[int, Option(help="The seed of the sample, the split and the probes.")] = 0,
    device: options.DeviceOption = None,
) -> None:
    """Fit an eraser that takes an attribute out of vectors, and audit it. It needs no label.

    It writes the richest eraser that the audit clears. Failing that, it writes the report alone,
    and the exit status is 3.
    """
    eraser = unleak.erase(**keywords(context, "fail_on"), n_jobs=-1)
    if fails(eraser.audit_.verdict, fail_on):
        raise Exit(FAILED_VERDICT)
