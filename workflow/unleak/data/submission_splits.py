"""The splits of embeddings that were made elsewhere, for an audit or an eraser."""

from dataclasses import replace

import numpy as np
import pandas as pd

from unleak.data.columns import require_categories
from unleak.data.copies import find_copies
from unleak.data.dataset import Rows
from unleak.data.enough import require_rows, shortfall
from unleak.data.splits import share_out, split_names, with_splits
from unleak.data.submission import Submission
from unleak.reading.vectors import require_finite
from unleak.settings.probes import ProbeSettings
from unleak.settings.tasks import SplitSettings

_CATEGORIES = ("attribute", "label")


_FOLDS = dict.fromkeys("123", 1 / 3)


_AMPLE = 0.25
"""With four times the test rows that a verdict takes, cross-fitting is not worth its time."""


def split_for_audit(given: Submission, settings: ProbeSettings) -> Rows:
    """The rows that have an attribute and any label, in their splits."""
    require_finite(given.vectors, "The embedding", given.table.index)
    rows = Rows(given.table, notes=given.notes)
    for role in given.table.filter(_CATEGORIES):
        if len(lacking := rows.table.index[rows.table[role].isna()]):
            rows = replace(rows, table=rows.table.drop(lacking)).noted(
                f"{len(lacking):,} rows have no {role} and were left out, the first of them row "
                f"{lacking[0]}."
            )
    require_rows(rows.table)
    for role in rows.table.filter(_CATEGORIES):
        require_categories(rows.table[role], str(role))
    content = pd.DataFrame(given.vectors, given.table.index, copy=False)
    is_whole = len(rows.table) == len(content)
    if given.is_split:
        rows = replace(rows, has_many_copies=given.has_many_copies)
    else:
        content = content if is_whole else content.loc[rows.table.index]
        rows = _split(rows, content, settings, given.rules.no_group)
    return rows


def _in_groups(rows: Rows, content: pd.DataFrame, no_group: bool) -> tuple[Rows, "pd.Series[int]"]:
    """With a label and a group for every row, as the splitter takes them, and the copies."""
    given = rows.table
    rows, copies = find_copies(rows, content, "embedding", no_group)
    # Without groups, a row and its copies are one.
    groups = (
        pd.factorize(given["group"], sort=True)[0] if "group" in given else copies.factorize()[0]
    )
    if alone := int((groups < 0).sum()):
        groups[groups < 0] = groups.max() + 1 + np.arange(alone)
        rows = rows.noted(f"{alone:,} rows have no group. Each counts as a group of its own.")
    return replace(rows, table=given.assign(label=given.get("label", 0), group=groups)), copies


def split_anew(given: Submission, settings: SplitSettings) -> Submission:
    """Give the rows one split for all attributes, for what is fitted before it is audited."""
    require_finite(given.vectors, "The embedding", given.table.index)
    for values in given.attributes.values():
        require_rows(values.dropna().to_frame())
        require_categories(values, "attribute")
    table = given.table.assign(attribute=given.combinations)
    if "split" in table:
        table["split"] = split_names(table["split"])
        settings = SplitSettings(aux=settings.aux, seed=settings.seed)
    content = pd.DataFrame(given.vectors, table.index, copy=False)
    rows, copies = _in_groups(Rows(table, notes=given.notes), content, given.rules.no_group)
    rows = with_splits(rows, settings, copies)
    kept = given.among(table.index.isin(rows.table.index))
    is_grouped = "group" in table or rows.has_many_copies
    columns = rows.table[["split", *(["group"] if is_grouped else [])]]
    return replace(
        kept,
        table=kept.table.assign(**columns),
        notes=(*rows.notes, *_left_out(rows)),
        is_split=True,
        has_many_copies=rows.has_many_copies,
    )


def _left_out(rows: Rows) -> list[str]:
    return [f"{count:,} rows were left out, as {why}." for why, count in rows.dropped.items()]


def _split(rows: Rows, content: pd.DataFrame, settings: ProbeSettings, no_group: bool) -> Rows:
    given, seed = rows.table, settings.seed
    rows, copies = _in_groups(rows, content, no_group)
    columns = {*given.columns, "split", "fold"}
    if "split" in given:
        rows = _with_given_split(replace(rows, has_many_copies=False), seed)
    else:
        rows = with_splits(rows, SplitSettings(aux=0, validation=0.2, test=0.2, seed=seed), copies)
        rows = rows.noted(
            "No split was given, so the rows were split 60/20/20"
            + (", keeping each group whole." if "group" in given else " at random."),
            *_left_out(rows),
        )
        if rows.has_many_copies:
            # Copies add no evidence, and as groups they do not narrow the intervals.
            columns.add("group")
        rows = _with_folds(rows, seed, settings.tolerance)
    return replace(rows, table=rows.table.filter(sorted(columns)))


def _with_folds(rows: Rows, seed: int, tolerance: float) -> Rows:
    """We drew the split, so training rows are like any others, and can be scored in their turn."""
    table = rows.table.assign(fold=0)
    if shortfall(table, "attribute", tolerance) > _AMPLE or table["group"].duplicated().any():
        training = table[table["split"] == "train"]
        table.loc[training.index, "fold"] = share_out(training, _FOLDS, seed).astype(int)
        rows = rows.noted("Training rows were scored too, in turn, by probes fitted without them.")
    return replace(rows, table=table)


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
