"""Splitting rows so that no group crosses splits."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from unleak.errors import InputError, unknown
from unleak.settings.tasks import SPLITS, SplitSettings

_CELL = ["label", "attribute"]
_SPLIT_NAMES = {split: split for split in SPLITS} | {
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "dev": "validation",
    "testing": "test",
}


def split_names(given: pd.Series) -> "pd.Series[str]":
    """Our names for the splits in a user's column."""
    texts = given.astype(str).fillna("")
    split = texts.str.strip().str.lower().map(_SPLIT_NAMES)
    if split.isna().any():
        row = split.index[split.isna()][0]
        raise InputError(f"Row {row}: {unknown('split', texts[row], SPLITS)}")
    return split


def assign_splits(table: pd.DataFrame, settings: SplitSettings) -> "pd.Series[str]":
    """Name each row's split. An official `train` gives up any missing `aux` and `validation`."""
    if "split" not in table:
        return _share_out(table, settings.shares, settings.seed)
    splits, training = table["split"].copy(), table["split"] == "train"
    settings.require_defaults(
        *(split for split in ("validation", "test") if (splits == split).any())
    )
    lacking = {s: settings.shares[s] for s in ("aux", "validation") if not (splits == s).any()}
    if training.any() and lacking:
        shares = {"train": 1 - sum(lacking.values()), **lacking}
        splits[training] = _share_out(table[training], shares, settings.seed)
    if "group" in table:
        spread = splits.groupby(table["group"]).nunique()
        if spread.max() > 1:
            raise InputError(
                f'The group "{spread.idxmax()}" has rows in more than one split. Put each group '
                "in one split, or do without the split column."
            )
    return splits


def _share_out(table: pd.DataFrame, shares: Mapping[str, float], seed: int) -> "pd.Series[str]":
    """Share out every label × attribute cell alike."""
    shares = {split: share for split, share in shares.items() if share > 0}
    choose = _by_group if "group" in table else _by_row
    chosen = choose(table, list(shares.values()), np.random.default_rng(seed))
    return chosen.map(dict(enumerate(shares)))


def _by_row(table: pd.DataFrame, shares: list[float], rng: np.random.Generator) -> "pd.Series[int]":
    cells = table[_CELL].iloc[rng.permutation(len(table))].groupby(_CELL)
    place = (cells.cumcount() + 0.5) / cells["label"].transform("size")
    return pd.Series(np.cumsum(shares).searchsorted(place), place.index).reindex(table.index)


def _by_group(
    table: pd.DataFrame, shares: list[float], rng: np.random.Generator
) -> "pd.Series[int]":
    """In random order, each group goes to the split that most lacks the cells that it has."""
    sizes = table.groupby(["group", *_CELL]).size()
    owner, names = sizes.index.get_level_values("group").factorize()
    cell, counts = sizes.groupby(_CELL).ngroup().to_numpy(), sizes.to_numpy(dtype=np.float64)
    starts = owner.searchsorted(np.arange(len(names) + 1))
    targets = np.outer(shares, np.bincount(cell, counts))
    filled = np.zeros_like(targets)
    chosen = np.empty(len(names), dtype=np.int64)
    for group in rng.permutation(len(names)):
        own = slice(starts[group], starts[group + 1])
        chosen[group] = np.argmin(filled[:, cell[own]] / targets[:, cell[own]] @ counts[own])
        filled[chosen[group], cell[own]] += counts[own]
    return table["group"].map(pd.Series(chosen, index=names))
