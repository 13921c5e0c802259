"""Splitting rows so that no group crosses splits."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from unleak.errors import InputError
from unleak.study.settings.tasks import SplitSettings

_CELL = ["label", "attribute"]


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
                "in one split, or return no split column."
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
    cells = table.groupby(["group", *_CELL]).size().unstack(_CELL, fill_value=0).sort_index(axis=1)
    counts = cells.to_numpy(dtype=np.float64)
    targets = np.outer(shares, counts.sum(axis=0))
    filled = np.zeros_like(targets)
    chosen = np.empty(len(counts), dtype=np.int64)
    for group in rng.permutation(len(counts)):
        chosen[group] = np.argmin((filled / targets) @ counts[group])
        filled[chosen[group]] += counts[group]
    return table["group"].map(pd.Series(chosen, index=cells.index))
