"""The splitter of every command. No group crosses splits, and no copy of a text or a vector."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from unleak.data.dataset import Rows
from unleak.errors import InputError, unknown
from unleak.settings.tasks import SPLITS, SplitSettings

_LEAST_SAMPLED_GROUPS = 40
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


def with_splits(rows: Rows, settings: SplitSettings, copies: "pd.Series[int]") -> Rows:
    """Give each row its split. `copies` has one number for all copies of a row."""
    table = rows.table.drop(columns=rows.content)
    if "group" in table or "split" in table:
        splits = _assign(table, settings)
    else:
        first = ~copies.duplicated()
        splits = copies.map(_assign(table[first], settings).set_axis(pd.Index(copies[first])))
    # Joining all groups that share a "Thanks!" would leave one group. The held-out copies stay.
    rank = splits.map(SPLITS.index)
    return replace(rows, table=rows.table.assign(split=splits)).keep(
        rank == rank.groupby(copies).transform("max"), "a copy is in another split"
    )


def _assign(table: pd.DataFrame, settings: SplitSettings) -> "pd.Series[str]":
    """Name each row's split. An official `train` gives up any missing `aux` and `validation`."""
    if "split" not in table:
        return share_out(table, settings.shares, settings.seed)
    splits, training = table["split"].copy(), table["split"] == "train"
    settings.require_defaults(
        *(split for split in ("validation", "test") if (splits == split).any())
    )
    lacking = {s: settings.shares[s] for s in ("aux", "validation") if not (splits == s).any()}
    if training.any() and lacking:
        shares = {"train": 1 - sum(lacking.values()), **lacking}
        splits[training] = share_out(table[training], shares, settings.seed)
    if "group" in table:
        spread = splits.groupby(table["group"]).nunique()
        if spread.max() > 1:
            raise InputError(
                f'The group "{spread.idxmax()}" has rows in more than one split. Put each group '
                "in one split, or do without the split column."
            )
    return splits


def share_out(table: pd.DataFrame, shares: Mapping[str, float], seed: int) -> "pd.Series[str]":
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


def whole_groups(group: pd.Series, most: int, seed: int) -> "pd.Series[bool]":
    """A sample of at most so many rows, as a part of a person's rows leaks less than all do.

    So that it has some people to compare, only a group of over a fortieth of it may be thinned.
    """
    rng = np.random.default_rng(seed)
    codes = group.factorize()[0]
    codes[codes < 0] = codes.max() + 1 + np.arange((codes < 0).sum())
    order = rng.permutation(len(codes))
    places = pd.Series(codes[order], order).groupby(codes[order]).cumcount().sort_index()
    is_kept = places.to_numpy() < max(1, most // min(_LEAST_SAMPLED_GROUPS, codes.max() + 1))
    turns = rng.permutation(codes.max() + 1)
    taken = turns[np.bincount(codes[is_kept])[turns].cumsum() <= most]
    return pd.Series(is_kept & np.isin(codes, taken), group.index)
