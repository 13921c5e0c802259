"""`unleak compare`"""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Context, Option

import unleak
from unleak.cli import table_options as options
from unleak.cli.configured import read_config
from unleak.cli.table_options import Repeated, column, keywords
from unleak.errors import InputError


def compare(
    context: Context,
    embeddings: Annotated[
        list[str],
        Argument(metavar="NAME=FILE...", help="Files of vectors. Repeat a name for its seeds."),
    ],
    table: Annotated[Path | None, Option(help="The rows that all the vectors are of.")] = None,
    attribute: Annotated[str | None, column("What should be hidden.")] = None,
    label: Annotated[Repeated, column("What they should predict. Can be repeated.")] = None,
    group: options.GroupOption = None,
    no_group: options.NoGroupOption = False,
    id: options.IdOption = None,
    split: options.SplitOption = None,
    baseline: Annotated[
        str | None, Option(metavar="NAME", help="Test the others against this one alone.")
    ] = None,
    fail_on: Annotated[
        Literal["worse"] | None,
        Option(help="Exit with status 3 if any leaks significantly more than the baseline."),
    ] = None,
    embedding: options.EmbeddingOption = None,
    ignore: options.IgnoreOption = None,
    missing: options.MissingOption = None,
    edges: options.EdgesOption = None,
    categorical: options.CategoricalOption = None,
    linked: options.LinkedOption = None,
    sheet: options.SheetOption = None,
    encoding: options.EncodingOption = None,
    tolerance: options.ToleranceOption = None,
    seed: options.AuditSeedOption = 0,
    device: options.DeviceOption = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="Gets the results, and keeps each audit.")
    ] = Path("comparison"),
    profile: options.ProfileOption = None,
    config: options.ConfigOption = None,
) -> None:
    """Audit several embeddings of the same rows on one split, and test which differ."""
    files: dict[str, list[str]] = {}
    for word in embeddings:
        name, _, file = word.partition("=")
        if not (name and file):
            raise InputError(
                f'Give each embedding as NAME=FILE, such as raw=raw.npy, not "{word}".'
            )
        files.setdefault(name, []).append(file)
    settings = read_config(config or (), only_ours=True, without_axes=True, device=device)
    given = keywords(context, "embeddings", "config")
    unleak.compare(files, **given, config=settings, n_jobs=-1, verbose=True)
