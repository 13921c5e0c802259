"""`unleak audit`"""

import json
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from unleak.cli.table_options import MissingOption, column


def audit(
    embeddings: Annotated[Path, Argument(help="A table, or an .npy, .npz or safetensors file.")],
    table: Annotated[
        Path | None, Option(help="The rows of an .npy. By default the table of its name.")
    ] = None,
    attribute: Annotated[str | None, column("What should be hidden.")] = None,
    label: Annotated[str | None, column("What the embedding is meant to predict.")] = None,
    group: Annotated[str | None, column("Rows that belong together, such as an author's.")] = None,
    split: Annotated[str | None, column("train, aux, validation or test.")] = None,
    scores: Annotated[
        str | None, column("The classifier's outputs: lists, or a start of names.")
    ] = None,
    embedding: Annotated[str | None, column("Lists, or the start of numbered columns.")] = None,
    ignore: Annotated[list[str] | None, column("Leave a column out. Can be repeated.")] = None,
    missing: MissingOption = None,
    sheet: Annotated[str | None, Option(help="Of a workbook.")] = None,
    tolerance: Annotated[float, Option(help="How far over the floor is a leak.")] = 0.05,
    seed: Annotated[int, Option(help="Of the split and the probes.")] = 0,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write report.html and audit.json here.")
    ] = None,
) -> None:
    """Measure how much of an attribute leaks from embeddings made anywhere.

    A column that is called attribute, label, group, split, scores or embedding needs no flag.
    The exit status is 0 whatever the verdict.
    """
    from unleak.auditing.files import Names, read_submission
    from unleak.auditing.submission import audit_submission, probe_setup
    from unleak.reading.tables import reading
    from unleak.reporting.pages.audit import audit_summary, require_writable, write_audit

    setup = probe_setup(tolerance, seed, device)
    roles = {"attribute": attribute, "label": label, "group": group, "split": split}
    names = Names(
        roles | {"scores": scores}, embedding, tuple(ignore or ()), sheet, tuple(missing or ())
    )
    submission = read_submission(embeddings, names, table)
    if out:
        require_writable(out)
    with reading(embeddings):
        result = audit_submission(submission, setup)
    print(json.dumps(result.model_dump(), indent=2) if as_json else audit_summary(result))
    if out:
        report = write_audit(result, embeddings.name, out)
        if not as_json:
            print(f"\nReport: {report}")
