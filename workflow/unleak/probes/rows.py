"""The rows under audit, with every column turned into codes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unleak.data.copies import equal_rows
from unleak.data.enough import FOLLOWS_GROUP, group_agreement, require_enough, require_rows
from unleak.probes import views
from unleak.probes.samples import Codes, count_pairs
from unleak.reading.vectors import Mask, Numbers
from unleak.settings.regularizers import MOST_CODES
from unleak.store.data_records import Cell
from unleak.store.embeddings import Matrix
from unleak.store.paths import NUMBER, OTHER_LABEL

_ROWS_OF_A_CODE = 10


@dataclass(frozen=True)
class Column:
    codes: Codes
    names: tuple[str, ...]
    """The values' names, in sorted order. Numbers sort as numbers."""

    @classmethod
    def of(cls, values: pd.Series) -> Self:
        """Turn a column into codes. A categorical column keeps the categories that no row has."""
        if isinstance(values.dtype, pd.CategoricalDtype):
            return cls(np.array(values.cat.codes, np.int64), tuple(values.cat.categories))
        codes, names = pd.factorize(values, sort=True)
        return cls(codes.astype(np.int64), tuple(map(str, names)))

    @property
    def values(self) -> NDArray[np.object_]:
        return np.array(self.names, object)[self.codes]


def groups_of(table: pd.DataFrame) -> Codes | None:
    """Each row's group, or None where rows are independent."""
    grouped = "group" in table and table["group"].dropna().duplicated().any()
    return Column.of(table["group"]).codes if grouped else None


@dataclass(frozen=True)
class AuditRows:
    vectors: Matrix
    attribute: Column
    split: NDArray[np.str_]
    label: Column | None
    group: Codes | None
    """Each row's group, or None where rows are independent."""
    scores: Matrix | None
    sampled: Matrix | None = None
    """A draw from a stochastic encoder, whose means are `vectors`."""
    other_labels: Mapping[str, Column] = field(default_factory=dict)
    """Harmless further labels, by name. A code is −1 where a row has none."""
    fold: Codes | None = None
    """Each training row's turn to be scored, from 1, where we drew the split. Other rows have 0."""
    has_many_copies: bool = False
    """Whether many rows were taken for copies. Any groups are then those, and no people."""
    as_given: Numbers | None = None
    """Some columns of `vectors` before they became float32."""
    numbers: Numbers | None = None
    """Each row's exact attribute, if that is a number."""

    @classmethod
    def of(
        cls,
        vectors: Matrix,
        table: pd.DataFrame,
        scores: Matrix | None,
        sampled: Matrix | None = None,
    ) -> Self:
        """Check the rows, and turn their columns into codes.

        `table` has `attribute` and `split`, and may have `label`, `group`, `fold` and `number`.
        """
        require_rows(table)
        require_enough(table)
        return cls(
            vectors=vectors,
            attribute=Column.of(table["attribute"]),
            split=table["split"].to_numpy(dtype=str),
            label=Column.of(table["label"]) if "label" in table else None,
            group=groups_of(table),
            scores=scores,
            sampled=sampled,
            other_labels={
                name.removeprefix(f"{OTHER_LABEL}."): Column.of(table[name])
                for name in table.columns
                if name.startswith(OTHER_LABEL)
            },
            fold=table["fold"].to_numpy(np.int64) if "fold" in table else None,
            numbers=table[NUMBER].astype(float).to_numpy() if NUMBER in table else None,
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
        """Count the chosen rows, as (labels, attribute values)."""
        shape = len(self.label.names) if self.label else 1, len(self.attribute.names)
        return count_pairs(self.labels[chosen], self.attribute.codes[chosen], shape)

    @cached_property
    def labels(self) -> Codes:
        """Rows without labels count as one label."""
        return np.zeros(len(self.split), np.int64) if self.label is None else self.label.codes

    @cached_property
    def units(self) -> Codes:
        """What is independent: groups, or else rows."""
        return np.arange(len(self.split)) if self.group is None else self.group

    @cached_property
    def half(self) -> Mask:
        """Every other unit of each attribute value in each split."""
        return np.asarray(self.turns % 2 == 1)

    @cached_property
    def turns(self) -> Codes:
        """The place of each row's unit among those of its attribute value in its split."""
        first = np.unique(self.units, return_index=True)[1]
        places = pd.Series(first).groupby([self.split[first], self.attribute.codes[first]])
        return np.asarray(places.cumcount().to_numpy()[self.units], np.int64)

    def group_counts(self, chosen: Mask) -> Codes:
        """Groups that have each attribute value."""
        assert self.group is not None
        values = len(self.attribute.names)
        pairs = np.unique(self.group[chosen] * values + self.attribute.codes[chosen])
        return np.bincount(pairs % values, minlength=values)

    @property
    def has_people(self) -> bool:
        return self.group is not None and not self.has_many_copies

    @cached_property
    def agreement(self) -> float:
        """A number from 0, if a row's group says nothing of its attribute, to 1, if it settles
        it."""
        if self.group is None:
            return 0
        return group_agreement(pd.Series(self.group), pd.Series(self.attribute.codes))

    @property
    def attribute_follows_group(self) -> bool:
        return self.agreement > FOLLOWS_GROUP

    @cached_property
    def codes(self) -> Codes:
        """One number for all rows of the same vector."""
        # Adding zero makes one number of 0.0 and −0.0.
        return np.asarray(equal_rows(pd.DataFrame(self.vectors + 0.0, copy=False)), np.int64)

    @property
    def has_few_codes(self) -> bool:
        """Whether the embedding takes so few values that a table can count the rows of each."""
        return bool(self.codes.max() < min(MOST_CODES, len(self.split) // _ROWS_OF_A_CODE))

    @cached_property
    def sizes(self) -> Matrix:
        exact = self.vectors if self.as_given is None else self.as_given
        return np.hstack([views.sizes(self.vectors), views.rounding(exact)])

    def cells(self) -> tuple[Cell, ...]:
        labels = self.label.names if self.label else ("",)
        return tuple(
            Cell(split=split, label=labels[y], attribute=self.attribute.names[s], rows=int(count))
            for split in np.unique(self.split).tolist()
            for (y, s), count in np.ndenumerate(self.label_counts(self.within(split)))
            if count
        )
