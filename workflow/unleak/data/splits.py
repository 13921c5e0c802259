"""Splitting rows so that no group crosses splits."""

import numpy as np
import pandas as pd

from unleak.study.settings.tasks import SplitSettings


def assign_splits(table: pd.DataFrame, settings: SplitSettings) -> "pd.Series[str]":
    """Name each row's split, so that every label × attribute cell is shared out alike.

    Groups come in a seeded order. Each goes to the split that is furthest from its share of the
    cells that the group has rows in.
    """
    shares = {split: share for split, share in settings.shares.items() if share > 0}
    cells = pd.crosstab(table["group"], [table["label"], table["attribute"]])
    counts = cells.to_numpy(dtype=np.float64)
    targets = np.outer(list(shares.values()), counts.sum(axis=0))
    filled = np.zeros_like(targets)
    chosen = np.empty(len(counts), dtype=np.int64)
    for group in np.random.default_rng(settings.seed).permutation(len(counts)):
        chosen[group] = np.argmin((filled / targets) @ counts[group])
        filled[chosen[group]] += counts[group]
    return table["group"].map(pd.Series(np.array(list(shares))[chosen], index=cells.index))
