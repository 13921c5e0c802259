"""The rows under audit, with every column turned into codes."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unleak.auditing.probes.samples import Codes, Mask, count_pairs
from unleak.data.enough import require_enough, require_rows
from unleak.store.data_records import Cell
from unleak.store.embeddings import OTHER_LABEL, Matrix


@dataclass(frozen=True)
class Column:
    codes: Codes
    names: tuple[str, ...]
    """In sorted order. Numbers sort as numbers."""

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        """A categorical column keeps the categories that no row has."""
        if isinstance(values.dtype, pd.CategoricalDtype):
            return cls(np.array(values.cat.codes, np.int64), tuple(values.cat.categories))
        codes, names = pd.factorize(values, sort=True)
        return cls(codes.astype(np.int64), tuple(map(str, names)))

    @property
    def values(self) -> NDArray[np.object_]:
        return np.array(self.names, object)[self.codes]


@dataclass(frozen=True)
class AuditRows:
    vectors: Matrix
    attribute: Column
    split: NDArray[np.str_]
    label: Column | None
    group: Codes | None
    """None where rows are independent."""
    scores: Matrix | None
    sampled: Matrix | None = None
    """A draw from a stochastic encoder, whose means are `vectors`."""
    other_label: Column | None = None
    """A harmless second label. Its code is −1 where a row has none."""

    @classmethod
    def of(
        cls,
        vectors: Matrix,
        table: pd.DataFrame,
        scores: Matrix | None,
        sampled: Matrix | None = None,
    ) -> Self:
        """`table` has `attribute` and `split`, and may have `label` and `group`."""
        require_rows(table)
        require_enough(table)
        grouped = "group" in table and table["group"].dropna().duplicated().any()
        return cls(
            vectors=vectors,
            attribute=Column.of(table["attribute"]),
            split=table["split"].to_numpy(dtype=str),
            label=Column.of(table["label"]) if "label" in table else None,
            group=Column.of(table["group"]).codes if grouped else None,
            scores=scores,
            sampled=sampled,
            other_label=Column.of(table[OTHER_LABEL]) if OTHER_LABEL in table else None,
        )

    def as_sampled(self) -> Self:
        """What Sarhan et al. probe. The noise hides a leak that the means still have."""
        return self if self.sampled is None else replace(self, vectors=self.sampled, sampled=None)

    def within(self, *splits: str) -> Mask:
        return np.isin(self.split, splits)

    def counts(self, chosen: Mask) -> Codes:
        """Rows of each attribute value."""
        return np.bincount(self.attribute.codes[chosen], minlength=len(self.attribute.names))

    def label_counts(self, chosen: Mask) -> Codes:
        """(labels, attribute values). Rows without labels count as one label."""
        if self.label is None:
            return self.counts(chosen)[None]
        shape = len(self.label.names), len(self.attribute.names)
        return count_pairs(self.label.codes[chosen], self.attribute.codes[chosen], shape)

    def groups_of(self, chosen: Mask) -> Codes | None:
        return None if self.group is None else self.group[chosen]

    def group_counts(self, chosen: Mask) -> Codes:
        """Groups that have each attribute value."""
        assert self.group is not None
        values = len(self.attribute.names)
        pairs = np.unique(self.group[chosen] * values + self.attribute.codes[chosen])
        return np.bincount(pairs % values, minlength=values)

    @cached_property
    def attribute_follows_group(self) -> bool:
        """Whether all rows of a group share their attribute, as an author's do."""
        if self.group is None:
            return False
        return bool(self.group_counts(np.ones(len(self.group), bool)).sum() == self.group.max() + 1)

    def cells(self) -> tuple[Cell, ...]:
        labels = self.label.names if self.label else ("",)
        return tuple(
            Cell(split=split, label=labels[y], attribute=self.attribute.names[s], rows=int(count))
            for split in np.unique(self.split).tolist()
            for (y, s), count in np.ndenumerate(self.label_counts(self.within(split)))
            if count
        )
