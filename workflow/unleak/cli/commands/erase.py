"""`unleak erase`"""

import shlex
import textwrap
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from unleak.cli import table_options as options
from unleak.cli.gate import FAILED_VERDICT, FailOnOption, fails
from unleak.errors import NotClearedError


def erase(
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
    seed: Annotated[int, Option(help="Of the sample, the split and the probes.")] = 0,
    device: options.DeviceOption = None,
) -> None:
    """Fit an eraser that takes an attribute out of vectors, and audit it. It needs no label.

    It writes the richest eraser that the audit clears. Failing that, it writes the report alone,
    and the exit status is 3.
    """
    from unleak.auditing.files import Names, origin_of, read_sample
    from unleak.auditing.submission import Reading
    from unleak.erasing.fitting import MOST_ROWS, Goal, fit_eraser
    from unleak.exporting.eraser_folder import require_room, write_eraser, write_report
    from unleak.reading.tables import reading
    from unleak.reporting.pages.eraser import EraserPage
    from unleak.store.paths import OTHER_LABEL, REPORT

    goal = Goal.of(min_neighbours, max_leakage, seed, device or "auto", linked)
    require_room(out)
    cuts = options.read_edges(edges, attribute or ["attribute"])
    how = Reading(missing or (), cuts, categorical or (), no_group)
    roles = {"group": group, "split": split}
    roles |= {f"{OTHER_LABEL}.{name}": name for name in other_label or ()}
    names = Names(
        roles, embedding, tuple(ignore or ()), sheet, tuple(attribute or ()), how, encoding, id
    )
    given = read_sample(vectors, names, table, MOST_ROWS, goal.setup.settings)
    with reading(vectors):
        erasure = fit_eraser(given, origin_of(given, vectors), goal, shows_progress=True)
    refusal = erasure.refusal(allow_over_budget)
    (write_report if refusal else write_eraser)(erasure, out, vectors.name)
    page = EraserPage(erasure.curve, erasure.audit, is_withheld=bool(refusal))
    notes = (textwrap.fill(note, 100) for note in erasure.audit.notes)
    print(page.as_text(), *notes, sep="\n\n", end="\n\n")
    if refusal:
        print(f"Report: {out / REPORT}", flush=True)
        raise NotClearedError(
            f"No eraser was written, as {refusal}. To get this one all the same, add "
            "--allow-over-budget. For one that keeps more and leaks more, add --min-neighbours."
        )
    applying = ["unleak", "embed", str(out), str(vectors)]
    applying += ["--encoding", encoding] if encoding else []
    if "id" in given.columns:
        applying += ["--keep", given.columns["id"], "--out", "erased.parquet"]
    else:
        applying += ["--out", "erased.npy"]
    print(f"To apply it: {shlex.join(applying)}")
    print(f"Report: {out / REPORT}")
    if fails(erasure.audit.verdict, fail_on):
        raise Exit(FAILED_VERDICT)
