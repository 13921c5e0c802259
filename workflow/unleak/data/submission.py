"""Embeddings that were made elsewhere, with the columns that describe their rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from unleak.data.columns import Rules
from unleak.data.splits import whole_groups
from unleak.reading.categories import intersection
from unleak.reading.people import ask_for_group, person_column
from unleak.reading.vectors import Mask, Numbers
from unleak.settings.probes import ProbeSettings
from unleak.store.paths import NUMBER


@dataclass(frozen=True)
class Submission:
    vectors: Numbers
    table: pd.DataFrame
    """`attribute`, and any of `label`, `group`, `split` and numbers. Errors name a row by its
    index."""
    attributes: Mapping[str, pd.Series]
    """The attributes by their names. The table has the first."""
    scores: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    columns: Mapping[str, str] = field(default_factory=dict)
    """What a file calls each role."""
    table_file: Path | None = None
    rules: Rules = field(default_factory=Rules)
    dimensions: tuple[str, ...] = ()
    """The names of the vectors' columns, if they have any."""
    is_sample: bool = False
    is_split: bool = False
    """Whether `split_anew` has settled its groups, copies and splits."""
    has_many_copies: bool = False

    @classmethod
    def of(
        cls,
        vectors: Numbers,
        attributes: Mapping[str, pd.Series],
        columns: Mapping[str, pd.Series],
        scores: pd.DataFrame | None,
        rules: Rules,
        others: pd.DataFrame,
        typed: bool = True,
    ) -> Self:
        """Read the rows. `columns` are those of the other roles, and `others` those with none.

        `typed` says whether their source tells a number from a text of digits.
        """
        found = rules.describe(attributes, columns)
        read = {
            name: _sortable(attributes[name], found.attributes[name], typed) for name in attributes
        }
        is_told = rules.no_group or "group" in columns
        if not is_told and (person := person_column(others, pd.DataFrame(read))):
            raise ask_for_group(person)
        table = {"attribute": next(iter(read.values()))}
        table |= {role: _sortable(columns[role], found.roles[role], typed) for role in columns}
        table |= {f"{NUMBER}.{name}": exact for name, exact in found.numbers.items()}
        return cls(vectors, pd.DataFrame(table), read, scores, tuple(found.notes), rules=rules)

    def on(self, name: str, values: pd.Series) -> Self:
        table = self.table.assign(attribute=values).rename(columns={f"{NUMBER}.{name}": NUMBER})
        return replace(self, table=table, attributes={name: values})

    def noted(self, *notes: str) -> Self:
        return replace(self, notes=(*notes, *self.notes))

    @property
    def combinations(self) -> "pd.Series[str]":
        """Each row's combination of attribute values. Not having one is a value here."""
        return intersection(pd.DataFrame(self.attributes).astype("str").fillna("?"))

    @property
    def has_attribute(self) -> Mask:
        return pd.DataFrame(self.attributes).notna().any(axis=1).to_numpy()

    def among(self, chosen: Mask) -> Self:
        return replace(
            self,
            vectors=self.vectors if chosen.all() else self.vectors[chosen],
            table=self.table[chosen],
            attributes={name: values[chosen] for name, values in self.attributes.items()},
            scores=None if self.scores is None else self.scores[chosen],
        )

    def sample(self, most: int, settings: ProbeSettings) -> tuple[Self, Mask]:
        """Draw at most so many rows, and say which those are.

        Any that lack the attribute come last.
        """
        known = np.flatnonzero(self.has_attribute)
        by_group = "group" in self.table and settings.linked and len(known) > most
        if by_group:
            drawn = known[whole_groups(self.table["group"].iloc[known], most, settings.seed)]
        else:
            drawn = np.random.default_rng(settings.seed).permutation(known)[:most]
        chosen = np.zeros(len(self.table), bool)
        chosen[drawn] = True
        if len(known) < most and "split" not in self.table:
            unknown = np.random.default_rng(settings.seed).permutation(np.flatnonzero(~chosen))
            chosen[unknown[: most - len(known)]] = True
        sample = self.among(chosen)
        if len(drawn) < len(known):
            how = self._how_groups_were_drawn(sample) if by_group else ""
            sample = sample.noted(
                f"{len(drawn):,} of {len(known):,} rows were drawn at random{how}."
            )
        if len(known) < len(chosen):
            sample = sample.noted(f"{len(chosen) - len(known):,} rows have no attribute.")
        return replace(sample, is_sample=len(drawn) < len(known)), chosen

    def _how_groups_were_drawn(self, sample: Self) -> str:
        known = self.has_attribute
        sizes = sample.table["group"].value_counts()
        if (sizes < self.table["group"][known].value_counts()[sizes.index]).any():
            return f", as whole groups. Of a group of over {sizes.max():,} rows, so many were drawn"
        return ", as whole groups"


def _sortable(cells: pd.Series, texts: "pd.Series[str]", typed: bool) -> pd.Series:
    """Whole numbers sort as numbers, unless the cells are `typed` and hold them as text."""
    is_text = typed and any(isinstance(value, str) for value in cells[texts.notna()])
    if is_text or not texts.dropna().str.fullmatch(r"-?(0|[1-9]\d*)").all():
        return texts
    # As objects, or one missing value would round all long ids.
    return pd.Series([None if pd.isna(text) else int(text) for text in texts], texts.index, object)
