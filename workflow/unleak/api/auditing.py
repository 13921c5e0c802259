"""`unleak.audit`, which is also the command `unleak audit`."""

from contextlib import nullcontext
from os import PathLike
from typing import Any, cast

import pandas as pd

from unleak.auditing.attributes import audit_submission, probe_setup
from unleak.compute.progress_bar import ProgressBar
from unleak.data.arrays import Keywords, submission_of
from unleak.data.files import Names, origin_of, read_submission, read_whole_frame
from unleak.errors import InputError
from unleak.reading.containers import as_pandas
from unleak.reading.tables import reading
from unleak.reporting.pages.audit import audit_page, audit_summary, require_room
from unleak.reporting.pages.statement import FIT_AGAIN, Statement
from unleak.serving.manifest import is_exported, shipped_audits
from unleak.settings.config import Device
from unleak.settings.probes import ProbeSettings, are_linked
from unleak.store.audit_records import Audit
from unleak.store.files import write_text
from unleak.store.paths import AUDIT, REPORT, Place, as_path
from unleak.store.study_records import Origin


def audit(
    embeddings: Any,
    attribute: Any = None,
    label: Any = None,
    group: Any = None,
    *,
    split: Any = None,
    scores: Any = None,
    missing: Any = (),
    edges: Any = None,
    categorical: Any = (),
    id: str | None = None,
    no_group: bool = False,
    linked: bool | None = None,
    unlinked: bool = False,
    tolerance: float | None = None,
    seed: int = 0,
    device: str = "auto",
    n_jobs: int | None = None,
    progress: bool = True,
    table: Place | None = None,
    vectors: Place | None = None,
    embedding: str | None = None,
    ignore: Any = (),
    sheet: str | None = None,
    encoding: str | None = None,
    out: Place | None = None,
    verbose: bool = False,
) -> Audit:
    """Measure how well probes read `attribute` from `embeddings` (rows, dimensions).

    Each argument before `missing` has one entry a row: an array, a tensor, a series or a list.
    pandas objects are matched by their index, or by the column `id`. `attribute` may be a frame or
    a dictionary of several. If `embeddings` is the path of a file or of an exported folder, those
    arguments name columns instead, and those from `table` to `encoding` apply. They may also name
    the columns of a frame of pandas, Polars, DuckDB or Arrow, whose vectors `embedding` names.

    The keywords are the options of `unleak audit`. `edges` are as in {"age": [30, 50]}, and
    `categorical` may be True for all attributes. `n_jobs` probes are fitted at once: by default
    one, and with −1 one on each core. `progress` shows a bar, and `verbose` prints the summary.
    Bad input raises a ValueError that names the cause.
    """
    path = as_path(embeddings) if isinstance(embeddings, str | PathLike) else None
    folder, table, vectors = (as_path(each) if each else None for each in (out, table, vectors))
    if folder:
        require_room(folder)
    shipped = shipped_audits(path) if path and is_exported(path) else {}
    if vectors and not shipped:
        raise InputError("--vectors goes with a model's folder. Audit the vectors themselves.")
    linked = are_linked(linked, unlinked)
    if linked is None and any(each.unlinked for each in shipped.values()):
        linked = False
    if tolerance is None:
        tolerance = next(iter(shipped.values()), ProbeSettings()).tolerance
    setup = probe_setup(tolerance, seed, device, linked, n_jobs)
    keywords = Keywords(missing, edges, categorical, id, no_group)
    roles = {"label": label, "group": group, "split": split, "scores": scores}

    embeddings = as_pandas(embeddings)
    if isinstance(embeddings, pd.DataFrame) and _names_columns(attribute, embeddings):
        if any((table, id, sheet, encoding)):
            raise InputError("With the names of a frame's columns, give no option for files.")
        names = Names.of(attribute, roles, keywords, embedding, ignore, None, None)
        given = read_whole_frame(embeddings, names)
        origin = origin_of(given)
    elif path is None:
        if attribute is None or any((table, embedding, ignore, sheet, encoding)):
            raise InputError(
                "With embeddings in memory, give the attribute's values, and no option for files."
            )
        given, origin = submission_of(embeddings, attribute, roles, keywords), Origin()
    else:
        names = Names.of(attribute, roles, keywords, embedding, ignore, sheet, encoding, shipped)
        if shipped:
            from unleak.serving.reauditing import read_through_model  # It loads every encoder.

            given = read_through_model(path, table, vectors, names, cast("Device", device))
        else:
            given = read_submission(path, names, table)
        origin = origin_of(given, path, vectors)
    source = table if shipped else path
    with reading(source) if source else nullcontext(), ProgressBar(progress) as bar:
        result = audit_submission(given, setup, bar.show)

    audits = result.by_attribute
    said = Statement(audits, origin, title="These embeddings")
    if shipped:
        said = Statement(audits, origin, "", shipped, "On the new rows", "As shipped", FIT_AGAIN)
    if verbose:
        print(audit_summary(said))
    if folder:
        result.write(folder / AUDIT)
        write_text(folder / REPORT, audit_page(said, (path or folder).resolve().name))
        if verbose:
            print(f"\nReport: {folder / REPORT}")
    return result


def _names_columns(attribute: Any, frame: pd.DataFrame) -> bool:
    are_few = isinstance(attribute, list | tuple) and len(attribute) < len(frame.columns)
    return isinstance(attribute, str) or (are_few and len(attribute) != len(frame))
