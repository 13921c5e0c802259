"""`unleak audit`"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast

from typer import Argument, Exit, Option

from unleak.cli.gate import FAILED_VERDICT, FailOnOption, fails
from unleak.cli.table_options import (
    CategoricalOption,
    EdgesOption,
    EmbeddingOption,
    EncodingOption,
    IdOption,
    IgnoreOption,
    LinkedOption,
    MissingOption,
    NoGroupOption,
    Repeated,
    column,
    read_edges,
)
from unleak.errors import InputError

if TYPE_CHECKING:
    from unleak.settings.config import Device


def audit(
    embeddings: Annotated[Path, Argument(help="A table, a file of vectors, or an exported model.")],
    table: Annotated[
        Path | None,
        Option(
            help="The vectors' rows, by default the table of their name. Or a model's new rows."
        ),
    ] = None,
    attribute: Annotated[Repeated, column("What should be hidden. Can be repeated.")] = None,
    label: Annotated[str | None, column("What the embedding is meant to predict.")] = None,
    group: Annotated[str | None, column("Rows that belong together, such as an author's.")] = None,
    no_group: NoGroupOption = False,
    id: IdOption = None,
    split: Annotated[str | None, column("train, aux, validation or test.")] = None,
    scores: Annotated[
        str | None, column("The classifier's outputs: lists, or a start of names.")
    ] = None,
    embedding: EmbeddingOption = None,
    ignore: IgnoreOption = None,
    vectors: Annotated[
        Path | None, Option(metavar="FILE", help="The new rows' vectors, if the model reads those.")
    ] = None,
    missing: MissingOption = None,
    edges: EdgesOption = None,
    categorical: CategoricalOption = None,
    linked: LinkedOption = None,
    fail_on: FailOnOption = None,
    sheet: Annotated[str | None, Option(help="Of a workbook.")] = None,
    encoding: EncodingOption = None,
    tolerance: Annotated[
        float | None, Option(help="How far over the floor is a leak. By default 0.05.")
    ] = None,
    seed: Annotated[int, Option(help="Of the split and the probes.")] = 0,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    as_json: Annotated[bool, Option("--json", help="Print one JSON object.")] = False,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Write report.html and audit.json here.")
    ] = None,
) -> None:
    """Measure how much of an attribute leaks from embeddings made anywhere.

    A column that is called attribute, label, group, split, scores or embedding needs no flag.
    Without --fail-on, the exit status is 0 whatever the verdict.
    """
    from unleak.auditing.files import Names, origin_of, read_submission
    from unleak.auditing.submission import Reading, audit_submission, probe_setup
    from unleak.progress_bar import ProgressBar
    from unleak.reading.tables import reading
    from unleak.reporting.pages.audit import audit_page, audit_summary, require_room
    from unleak.reporting.pages.statement import FIT_AGAIN, Statement
    from unleak.store.files import write_text
    from unleak.store.paths import AUDIT, REPORT

    if out:
        require_room(out)
    shipped, is_model = {}, embeddings.is_dir()
    if is_model:
        from unleak.exporting.model import shipped_audits
        from unleak.exporting.reauditing import read_through_model

        shipped = shipped_audits(embeddings)
    elif vectors:
        raise InputError("--vectors goes with a model's folder. Audit the vectors themselves.")
    if linked is None and any(each.unlinked for each in shipped.values()):
        linked = False
    if tolerance is None:
        tolerance = next((each.tolerance for each in shipped.values()), 0.05)
    setup = probe_setup(tolerance, seed, device, linked)
    cuts = read_edges(edges, attribute or list(shipped) or ["attribute"])
    how = Reading(missing or (), cuts, categorical or (), no_group)
    roles = {"label": label, "group": group, "split": split, "scores": scores}
    names = Names(
        roles, embedding, tuple(ignore or ()), sheet, tuple(attribute or ()), how, encoding, id
    )
    if is_model:
        given = read_through_model(embeddings, table, vectors, names, cast("Device", device))
    else:
        given = read_submission(embeddings, names, table)
    with reading(table if table and is_model else embeddings), ProgressBar() as bar:
        result = audit_submission(given, setup, bar.show)

    origin = origin_of(given, embeddings, vectors)
    audits = result.by_attribute
    said = Statement(audits, origin, title="These embeddings")
    if is_model:
        said = Statement(audits, origin, "", shipped, "On the new rows", "As shipped", FIT_AGAIN)
    beside = (
        {"shipped": {name: each.model_dump() for name, each in shipped.items()}} if shipped else {}
    )
    print(json.dumps(result.model_dump() | beside, indent=2) if as_json else audit_summary(said))
    if out:
        result.write(out / AUDIT)
        write_text(out / REPORT, audit_page(said, embeddings.resolve().name))
        if not as_json:
            print(f"\nReport: {out / REPORT}")
    if fails(result.verdict, fail_on):
        raise Exit(FAILED_VERDICT)
