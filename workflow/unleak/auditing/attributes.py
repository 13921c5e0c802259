"""The audit of embeddings that were made elsewhere: each attribute, and their intersection."""

import re
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from unleak.auditing.audit import full_audit
from unleak.compute.devices import choose_device
from unleak.data.enough import listed
from unleak.data.submission import Submission
from unleak.data.submission_splits import split_for_audit
from unleak.errors import InputError
from unleak.probes.mlp import ProbeSetup
from unleak.probes.rows import AuditRows, Column
from unleak.probes.views import some_columns
from unleak.reading.categories import intersection, value_key
from unleak.reading.vectors import from_columns, in_float32, require_finite
from unleak.settings.base import explained
from unleak.settings.config import Config
from unleak.settings.probes import ProbeSettings
from unleak.settings.table_task import LEAST_VALUE_ROWS
from unleak.store.audit_records import LEAST_TEST_GROUPS, Audit, as_one_audit


def probe_setup(
    tolerance: float, seed: int, device: str, linked: bool | None = None, n_jobs: int | None = None
) -> ProbeSetup:
    """Check a user's settings of the audit."""
    if n_jobs is not None and n_jobs < 1 and n_jobs != -1:
        raise InputError("n_jobs should be 1 or more, or -1 for all cores.")
    stated = {} if linked is None else {"linked": linked}
    with explained("audit"):
        settings = ProbeSettings.model_validate({"tolerance": tolerance, "seed": seed} | stated)
        chosen = choose_device(Config.model_validate({"device": device}).device)
    return ProbeSetup(settings, chosen, n_jobs or 1)


def require_groups_if_stated(given: Submission, setup: ProbeSetup) -> None:
    """Whoever asks for linked rows to be tested must not get a verdict on single ones."""
    if (
        "linked" in setup.settings.model_fields_set
        and setup.settings.linked
        and "group" not in given.table
    ):
        raise InputError("Linked rows are those of one group. Name the column of the groups too.")


def audit_submission(
    given: Submission, setup: ProbeSetup, progress: Callable[[float, str], None] | None = None
) -> Audit:
    """Audit each attribute as it would be audited alone, and then their intersection."""
    require_groups_if_stated(given, setup)
    settings, prepared = setup.settings, each_attribute(given, setup.settings)
    notes: tuple[str, ...] = ()
    if len(prepared) > 1:
        try:
            prepared[" × ".join(given.attributes)] = audit_rows(_intersected(given), settings)
        except InputError as error:
            notes = (f"The intersection of the attributes was not audited. {error}",)
    audits: dict[str, Audit] = {}

    def of_all(share: float, text: str) -> None:
        if progress:
            name = f"{list(prepared)[len(audits)]}: " if len(prepared) > 1 else ""
            progress((len(audits) + share) / len(prepared), name + text)

    for name, (rows, own) in prepared.items():
        audit = full_audit(rows, setup, notes=(*own, *notes), progress=of_all)
        audits[name] = audit.model_copy(update={"attribute": name})
    return as_one_audit(audits)


def each_attribute(
    given: Submission, settings: ProbeSettings
) -> dict[str, tuple[AuditRows, tuple[str, ...]]]:
    prepared = {}
    for name, values in given.attributes.items():
        try:
            prepared[name] = audit_rows(given.on(name, values), settings)
        except InputError as error:
            raise InputError(
                (f'"{name}": ' if len(given.attributes) > 1 else "") + str(error)
            ) from None
    return prepared


def _intersected(given: Submission) -> Submission:
    values = intersection(pd.DataFrame(given.attributes).astype("str").fillna(""))
    known = given.table.assign(attribute=values)[values != ""]
    sizes = known["attribute"].value_counts()
    is_rare = sizes < LEAST_VALUE_ROWS
    if "group" in known:
        is_rare |= known.groupby("attribute")["group"].nunique() < LEAST_TEST_GROUPS
    joined = given.on("", values.where(values.isin(sizes.index[~is_rare[sizes.index]])))
    note = (
        f"These values have too few rows or groups, and were not audited: {listed(sizes[is_rare])}."
    )
    return joined.noted(note) if is_rare.any() else joined


def audit_rows(given: Submission, settings: ProbeSettings) -> tuple[AuditRows, tuple[str, ...]]:
    """The rows that can be used, in their splits, and notes on how they came to be."""
    rows = split_for_audit(given, settings)
    kept = given.table.index.isin(rows.table.index)
    as_given = given.vectors if kept.all() else given.vectors[kept]
    vectors, standardised = in_float32(as_given)
    if standardised:
        rows = rows.noted("The dimensions were standardised, as float32 would lose their spread.")
    scores = None
    if given.scores is not None:
        logits = from_columns(_by_label(given.scores, rows.table))
        require_finite(logits, "The scores column", given.table.index)
        scores = logits[kept].astype(np.float32)
    as_given = some_columns(as_given)
    audited = AuditRows.of(vectors, rows.table, scores)
    return replace(audited, has_many_copies=rows.has_many_copies, as_given=as_given), rows.notes


def _by_label(scores: pd.DataFrame, table: pd.DataFrame) -> pd.DataFrame:
    """Columns such as `cat` or `probability.cat` in the labels' order. Others keep their own."""
    if "label" not in table or scores.columns.equals(pd.RangeIndex(scores.shape[1])):
        return scores
    labels = [value_key(label) for label in Column.of(table["label"]).names]
    names = [str(name) for name in scores.columns]
    starts = ["", *(names[0][: mark.end()] for mark in re.finditer(r"[_.: ]", names[0]))]
    spellings = [[value_key(name.removeprefix(start)) for name in names] for start in starts]
    for keys in spellings:
        if all(keys.count(label) == 1 for label in labels):
            # The scores of a label that no row has may leak too.
            others = [place for place, key in enumerate(keys) if key not in labels]
            return scores.iloc[:, [*map(keys.index, labels), *others]]
    if any(key in labels and not key.isdigit() for keys in spellings for key in keys):
        raise InputError(
            f"The scores have the columns {', '.join(names)}, and the labels are "
            f"{', '.join(labels)}. Name one column after each label."
        )
    return scores
