"""From embeddings and their columns to rows that can be audited."""

from dataclasses import dataclass

import pandas as pd

from unleak.auditing.audit import full_audit
from unleak.auditing.probes.mlp import ProbeSetup
from unleak.auditing.rows import NEEDED_SPLITS, AuditRows, Column, require_two_values
from unleak.data.splits import assign_splits, split_names
from unleak.devices import choose_device
from unleak.errors import InputError
from unleak.reading.limits import MOST_CATEGORIES
from unleak.reading.vectors import Numbers, in_float32, require_finite
from unleak.settings.base import explained
from unleak.settings.config import Config
from unleak.settings.probes import ProbeSettings
from unleak.settings.tasks import SplitSettings
from unleak.store.audit_records import Audit


@dataclass(frozen=True)
class Submission:
    vectors: Numbers
    table: pd.DataFrame
    """`attribute`, and any of `label`, `group` and `split`. Errors name a row by its index."""
    scores: Numbers | None = None
    notes: tuple[str, ...] = ()


def probe_setup(tolerance: float, seed: int, device: str) -> ProbeSetup:
    with explained("audit"):
        settings = ProbeSettings(tolerance=tolerance, seed=seed)
        return ProbeSetup(settings, choose_device(Config.model_validate({"device": device}).device))


def audit_submission(given: Submission, setup: ProbeSetup) -> Audit:
    notes = list(given.notes)
    require_finite(given.vectors, "The embedding", given.table.index)
    known = given.table["attribute"].notna().to_numpy()
    if not known.all():
        notes.append(
            f"{(~known).sum():,} rows have no attribute and were left out, the first of them "
            f"row {given.table.index[~known][0]}."
        )
    table = given.table[known]
    _require_categories(table)
    vectors, standardised = in_float32(given.vectors if known.all() else given.vectors[known])
    if standardised:
        notes.append("The dimensions were standardised, as float32 could not hold their spread.")
    scores = None
    if given.scores is not None:
        require_finite(given.scores, "The scores column", given.table.index)
        scores = given.scores[known].astype("float32")
    table = _with_splits(table, setup.settings.seed, notes)
    return full_audit(AuditRows.of(vectors, table, scores), setup, notes=notes)


def _require_categories(table: pd.DataFrame) -> None:
    require_two_values(Column.of(table["attribute"]).names, len(table))
    for role, values in table.items():
        if values.isna().any():
            raise InputError(
                f"The {role} is missing in {values.isna().sum():,} rows, first in row "
                f"{values.isna().idxmax()}. Fill it in, or remove those rows."
            )
        count = values.nunique()
        if role in ("attribute", "label") and count > min(MOST_CATEGORIES, len(table) / 4):
            raise InputError(
                f"The {role} has {count:,} values in {len(table):,} rows, like an id or a "
                "measurement. It should be a category: cut it into a few ranges."
            )


def _with_splits(table: pd.DataFrame, seed: int, notes: list[str]) -> pd.DataFrame:
    if "split" not in table:
        notes.append(
            "No split was given, so the rows were split 60/20/20"
            + (", keeping each group whole." if "group" in table else " at random.")
        )
        shares = SplitSettings(aux=0, validation=0.2, test=0.2, seed=seed)
        return table.assign(split=_deal(table, shares))
    split = split_names(table["split"])
    if "validation" not in set(split) and "train" in set(split):
        notes.append("No validation rows were given, so a quarter of train was set aside.")
        shares = SplitSettings(aux=0, validation=0.125, test=0.125, seed=seed)
        dealt = _deal(table[split == "train"], shares)
        split[dealt.index[dealt != "train"]] = "validation"
    if "group" in table and (crossing := (split.groupby(table["group"]).nunique() > 1).sum()):
        notes.append(
            f"{crossing:,} groups lie in several of the given splits. A probe may know them again, "
            "so the figures do not hold for unseen groups."
        )
    return table.assign(split=split)


def _deal(table: pd.DataFrame, shares: SplitSettings) -> "pd.Series[str]":
    codes = pd.DataFrame({"group": range(len(table)), "label": 0}, table.index)
    for role, values in table.drop(columns="split", errors="ignore").items():
        codes[role] = Column.of(values).codes
    groups = codes.groupby("attribute")["group"].nunique()
    if groups.min() < len(NEEDED_SPLITS):
        value = Column.of(table["attribute"]).names[groups.argmin()]
        units = "groups" if "group" in table else "rows"
        raise InputError(
            f'Too few {units} to split: {groups.min()} with the attribute "{value}". '
            "Train, validation and test each need their own."
        )
    return assign_splits(codes, shares)
