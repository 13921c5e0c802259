"""From embeddings and their columns to rows that can be audited."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from unleak.auditing.audit import full_audit
from unleak.auditing.probes.mlp import ProbeSetup
from unleak.auditing.rows import AuditRows, Column
from unleak.data.dataset import Rows
from unleak.data.enough import require_rows
from unleak.data.splits import (
    equal_rows,
    find_copies,
    repeat_often,
    share_out,
    split_names,
    with_splits,
)
from unleak.devices import choose_device
from unleak.errors import InputError
from unleak.reading.categories import as_categories, as_groups, value_key
from unleak.reading.limits import MOST_CATEGORIES
from unleak.reading.vectors import Numbers, from_columns, in_float32, require_finite
from unleak.settings.base import explained
from unleak.settings.config import Config
from unleak.settings.probes import ProbeSettings
from unleak.settings.tasks import SplitSettings
from unleak.store.audit_records import Audit

_CATEGORIES = ("attribute", "label")


@dataclass(frozen=True)
class Submission:
    vectors: Numbers
    table: pd.DataFrame
    """`attribute`, and any of `label`, `group` and `split`. Errors name a row by its index."""
    scores: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()

    @classmethod
    def of(
        cls,
        vectors: Numbers,
        columns: Mapping[str, pd.Series],
        scores: pd.DataFrame | None,
        missing: Collection[object],
        typed: bool = True,
    ) -> Self:
        """Whole numbers sort as numbers, unless the columns are `typed` and hold them as text."""
        table: dict[str, pd.Series] = {}
        notes: tuple[str, ...] = ()
        for role, values in columns.items():
            if role == "group":
                texts, notes = as_groups(values)
            else:
                texts = as_categories(values, missing if role in _CATEGORIES else ())
            is_text = typed and any(isinstance(value, str) for value in values[texts.notna()])
            are_whole = not is_text and texts.dropna().str.fullmatch(r"-?(0|[1-9]\d*)").all()
            table[role] = _as_integers(texts) if are_whole else texts
        return cls(vectors, pd.DataFrame(table), scores, notes)

    def noted(self, *notes: str) -> Self:
        return replace(self, notes=(*notes, *self.notes))


def _as_integers(texts: "pd.Series[str]") -> pd.Series:
    """As objects, or one missing value would round all long ids."""
    return pd.Series([None if pd.isna(text) else int(text) for text in texts], texts.index, object)


def require_matched(name: str, rows: int, embeddings: int) -> None:
    if rows != embeddings:
        raise InputError(
            f"The rows do not match: there are {embeddings:,} embeddings, and {rows:,} rows of "
            f"{name}. Give one for each, in the same order."
        )


def probe_setup(tolerance: float, seed: int, device: str) -> ProbeSetup:
    with explained("audit"):
        settings = ProbeSettings(tolerance=tolerance, seed=seed)
        return ProbeSetup(settings, choose_device(Config.model_validate({"device": device}).device))


def audit_submission(given: Submission, setup: ProbeSetup) -> Audit:
    rows, notes = audit_rows(given, setup.settings.seed)
    return full_audit(rows, setup, notes=notes)


def audit_rows(given: Submission, seed: int) -> tuple[AuditRows, tuple[str, ...]]:
    """The rows that can be used, in their splits, and notes on how they came to be."""
    require_finite(given.vectors, "The embedding", given.table.index)
    rows = Rows(given.table, notes=given.notes)
    for role in given.table.filter(_CATEGORIES):
        if len(lacking := rows.table.index[rows.table[role].isna()]):
            rows = replace(rows, table=rows.table.drop(lacking)).noted(
                f"{len(lacking):,} rows have no {role} and were left out, the first of them row "
                f"{lacking[0]}."
            )
    _require_categories(rows.table)
    rows = _split(
        rows, equal_rows(pd.DataFrame(given.vectors, given.table.index, copy=False)), seed
    )
    kept = given.table.index.isin(rows.table.index)
    vectors, standardised = in_float32(given.vectors if kept.all() else given.vectors[kept])
    if standardised:
        rows = rows.noted("The dimensions were standardised, as float32 would lose their spread.")
    scores = None
    if given.scores is not None:
        logits = from_columns(_by_label(given.scores, rows.table))
        require_finite(logits, "The scores column", given.table.index)
        scores = logits[kept].astype(np.float32)
    return AuditRows.of(vectors, rows.table, scores), rows.notes


def _require_categories(table: pd.DataFrame) -> None:
    require_rows(table)
    for role, count in table.filter(_CATEGORIES).nunique().items():
        if count > min(MOST_CATEGORIES, len(table) / 4):
            raise InputError(
                f"The {role} has {count:,} values in {len(table):,} rows, like an id or a "
                "measurement. It should be a category: cut it into a few ranges."
            )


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


def _split(rows: Rows, equal: "pd.Series[int]", seed: int) -> Rows:
    given = rows.table
    rows, copies = find_copies(rows, equal[given.index], "embedding")
    # Without groups, a row and its copies are one.
    groups = Column.of(given["group"]).codes if "group" in given else copies.factorize()[0]
    if alone := int((groups < 0).sum()):
        groups[groups < 0] = groups.max() + 1 + np.arange(alone)
        rows = rows.noted(f"{alone:,} rows have no group. Each counts as a group of its own.")
    rows = replace(rows, table=given.assign(label=given.get("label", 0), group=groups))
    columns = {*given.columns, "split"}
    if "split" in given:
        rows = _with_given_split(rows, seed)
    else:
        rows = with_splits(rows, SplitSettings(aux=0, validation=0.2, test=0.2, seed=seed), copies)
        rows = rows.noted(
            "No split was given, so the rows were split 60/20/20"
            + (", keeping each group whole." if "group" in given else " at random."),
            *(f"{count:,} rows were left out, as {why}." for why, count in rows.dropped.items()),
        )
        if repeat_often(given, copies):
            # Copies add no evidence, and as groups they do not narrow the intervals.
            columns.add("group")
    return replace(rows, table=rows.table.filter(sorted(columns)))


def _with_given_split(rows: Rows, seed: int) -> Rows:
    """No row of it is moved or left out, so that a model's stored rows give their stored audit."""
    split = split_names(rows.table["split"])
    if "validation" not in set(split) and "train" in set(split):
        rows = rows.noted("No validation rows were given, so a quarter of train was set aside.")
        shares = SplitSettings(aux=0, validation=0.125, test=0.125).shares
        dealt = share_out(rows.table[split == "train"], shares, seed)
        split[dealt.index[dealt != "train"]] = "validation"
    if crossing := (split.groupby(rows.table["group"]).nunique() > 1).sum():
        rows = rows.noted(
            f"{crossing:,} groups, or vectors with their copies, lie in several of the given "
            "splits. A probe may know them again, so the figures do not hold for unseen ones."
        )
    return replace(rows, table=rows.table.assign(split=split))
