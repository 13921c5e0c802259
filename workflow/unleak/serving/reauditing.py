"""`unleak audit MODEL_FOLDER`: a shipped model on new rows, read as its training rows were."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from unleak.data.enough import LEAST_ROWS
from unleak.data.files import Names, with_vectors
from unleak.data.fitted_rows import FittedRows
from unleak.data.submission import Submission
from unleak.errors import InputError
from unleak.reading.arrays import Vectors
from unleak.reading.categories import value_key
from unleak.reading.tables import Table, reading
from unleak.reading.vectors import Mask
from unleak.serving.inputs import as_content
from unleak.serving.loading import load
from unleak.serving.manifest import (
    CARD,
    FITTED_ROWS,
    Columns,
    Manifest,
    read_manifest,
    shipped_audits,
)
from unleak.serving.model import Model
from unleak.serving.predicting import Request, read_inputs
from unleak.settings.config import Device
from unleak.store.audit_records import Audit
from unleak.store.migrations import card_names_file

_UNKNOWN_ROWS = (
    "This folder has no record of the rows that it was fitted on. If some of those are among "
    "these, the leakage here is too low."
)


def read_through_model(
    folder: Path, table: Path | None, vectors: Path | None, names: Names, device: Device
) -> Submission:
    """Columns that `names` leaves open are those that the model was trained with."""
    manifest = read_manifest(folder)
    if table is None:
        raise InputError(f"Give the new rows on which to audit {folder} with --table.")
    if (manifest.reads == "embeddings") != (vectors is not None):
        need = "Give those of the new rows with" if vectors is None else "Leave out"
        raise InputError(f"This model reads {manifest.reads}. {need} --vectors.")
    if vectors is None and names.id is not None:
        raise InputError(f"This model reads {manifest.reads}, so --id has nothing to pair.")
    names = _completed(
        names, manifest.columns or Columns(), manifest.missing, shipped_audits(folder)
    )
    model, source, described = load(folder, device=device), vectors or table, names.table(table)
    fitted = _fitted_rows(folder, source)
    parts, besides, keys = [], [], []
    request = Request(folder, source, None, (), (), names.sheet, device, names.encoding)
    for rows, beside in _chunks(request, manifest, names, described):
        with reading(source):
            parts.append(model.outputs(rows) if isinstance(model, Model) else [model.embed(rows)])
            keys += [fitted.keys(as_content(rows, manifest))] if fitted else []
        besides.append(beside)
    embeddings, *predicted = map(np.concatenate, zip(*parts, strict=True))
    found = Vectors(pd.DataFrame(embeddings, copy=False), pd.concat(besides))
    given, order = with_vectors(table, described, names, found, source, notes_unused=False)
    if isinstance(model, Model):
        given = replace(given, scores=_by_label(predicted[0][order], model.labels, given.table))
    if fitted is None:
        return given.noted(_UNKNOWN_ROWS)
    return _without(fitted.among(np.concatenate(keys))[order], given)


def _chunks(
    request: Request, manifest: Manifest, names: Names, table: Table
) -> Iterator[tuple[Any, pd.DataFrame]]:
    """What the model reads, and the columns that pair it with the table's rows."""
    if manifest.reads == "embeddings":
        source = names.vector_file(request.source, table)
        chunks = replace(source, expected=manifest.dimensions or ()).chunks()
        return ((chunk.numbers, chunk.beside) for chunk in chunks)
    return ((rows, kept[[]]) for rows, kept in read_inputs(request))


def _fitted_rows(folder: Path, source: Path) -> FittedRows | None:
    if (folder / FITTED_ROWS).exists():
        return FittedRows.read(folder / FITTED_ROWS)
    if card_names_file(folder / CARD, source):
        raise InputError(
            f"{folder} was fitted on {source}, whose rows would flatter it. Audit it on new rows."
        )
    return None


def _without(were_fitted: Mask, given: Submission) -> Submission:
    """It hides the attribute in those by rote, and in the other rows of their groups."""
    if not were_fitted.any():
        return given
    if "group" in given.table:
        shares = pd.Series(were_fitted, given.table.index).groupby(given.table["group"])
        were_fitted = were_fitted | (shares.transform("mean") > 0.5).to_numpy()
    count = f"{were_fitted.sum():,} of the {len(were_fitted):,} rows"
    if (~were_fitted).sum() < LEAST_ROWS:
        raise InputError(f"It was fitted on {count}, which would flatter it. Audit it on new rows.")
    return given.among(~were_fitted).noted(
        f"{count} were left out: those that it was fitted on, which would flatter it, and a few "
        "that cannot be told from them."
    )


def _by_label(scores: np.ndarray, labels: list[str], table: pd.DataFrame) -> pd.DataFrame:
    by_label = pd.DataFrame(scores, columns=labels)
    for label in table["label"].dropna().unique() if "label" in table else ():
        if value_key(label) not in map(value_key, labels):
            # It is never predicted.
            by_label[label] = scores.min() - 1
    return by_label


def _completed(
    names: Names, trained: Columns, missing: tuple[str, ...], shipped: dict[str, Audit]
) -> Names:
    # An intersection comes first among several audits.
    audited = tuple(shipped)[len(shipped) > 1 :]
    attributes = names.attributes or trained.attributes or audited
    no_group = names.rules.no_group or (trained.no_group and not names.roles.get("group"))
    roles = {"label": trained.label, "group": None if no_group else trained.group}
    edges = {name: cuts for name, cuts in trained.edges.items() if name in attributes}
    how = replace(
        names.rules,
        missing=(*missing, *names.rules.missing),
        edges={**edges, **names.rules.edges},
        categorical=(*trained.categorical, *names.rules.categorical),
        no_group=no_group,
    )
    if trained.group in names.ignored and not (no_group or names.roles.get("group")):
        raise InputError(f'To audit without the groups of "{trained.group}", add --no-group.')
    kept = {
        role: given or (None if roles.get(role) in names.ignored else roles.get(role))
        for role, given in names.roles.items()
        if role != "scores"
    }
    ignored = tuple(name for name in names.ignored if name not in roles.values())
    return replace(names, roles=kept, attributes=attributes, rules=how, ignored=ignored)
