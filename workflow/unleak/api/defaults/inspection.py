"""What is read from a user's table, by the same code as the `prepare` job."""

import textwrap
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self

import pandas as pd

from unleak.data.dataset import FEATURE, Rows
from unleak.data.enough import roughly, shortfall
from unleak.data.prepare import split_rows
from unleak.data.table import UserTable, attribute_columns
from unleak.errors import InputError
from unleak.reading.people import ask_for_group
from unleak.settings.probes import ProbeSettings
from unleak.settings.table_task import TABLE_FILE, VECTORS_FILE, TableSettings
from unleak.settings.tasks import SPLITS

_LISTED = 12
_SAMPLED_TEXTS = 2000


@dataclass(frozen=True, repr=False)
class Inspection:
    """What was read of a table. Its text is the summary that `unleak inspect` prints."""

    task: TableSettings
    rows: int
    """The number of rows that have a label and, if texts are read, a text."""
    encoding: str | None
    """The encoding of a text file."""
    label_counts: dict[str, int]
    attribute_counts: dict[str, int]
    """The number of rows of each attribute value, or of each combination if there are several
    attributes."""
    counts_by_attribute: dict[str, dict[str, int]]
    split_counts: dict[str, int]
    groups: int | None
    dimensions: int | None
    dimension_names: tuple[str, ...]
    numeric_features: list[str]
    categorical_features: list[str]
    dropped: Mapping[str, int]
    dropped_rows: Mapping[str, tuple[int, ...]]
    notes: tuple[str, ...]
    rows_needed: int | None
    """About how many rows it takes to clear a model, if the table has too few."""
    refusal: str | None
    """Why the rows cannot be split and audited, though they can be read."""
    sample: "pd.Series[str]"
    """Some of the texts. They are never shown."""

    @classmethod
    def of(cls, task: TableSettings, linked: bool = True) -> Self:
        files = {TABLE_FILE: task.path, VECTORS_FILE: task.embeddings}
        rows = UserTable().read({name: path for name, path in files.items() if path}, task)
        if rows.person_column:
            raise InputError(f"{task.path}: {ask_for_group(rows.person_column)}")
        table, refusal = rows.table, None
        try:
            rows = split_rows(rows, task)
        except InputError as error:
            refusal = f"{task.path}: {error}"
        splits = {} if refusal else _counts(rows.table["split"])
        numeric = {name: table[FEATURE + name].dtype.kind == "f" for name in task.features}
        texts = table["text"] if task.text else pd.Series([], dtype="str")
        return cls(
            task=task,
            rows=len(table),
            encoding=rows.encoding,
            label_counts=_counts(table["label"]),
            attribute_counts=_counts(table["attribute"]),
            counts_by_attribute={n: _counts(table[c]) for n, c in attribute_columns(task).items()},
            split_counts={split: splits[split] for split in SPLITS if split in splits},
            groups=table["group"].nunique() if task.group else None,
            dimensions=len(rows.content) if task.embeddings else None,
            dimension_names=rows.dimensions,
            numeric_features=[name for name in numeric if numeric[name]],
            categorical_features=[name for name in numeric if not numeric[name]],
            dropped=rows.dropped,
            dropped_rows=rows.dropped_rows,
            notes=rows.notes,
            rows_needed=None if refusal else _rows_needed(rows, linked and bool(task.group)),
            refusal=refusal,
            sample=texts.sample(min(len(texts), _SAMPLED_TEXTS), random_state=0),
        )

    def as_json(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name not in ("task", "sample")}

    def __repr__(self) -> str:
        return "\n".join(
            textwrap.fill(line, 100, subsequent_indent="    ", break_long_words=False)
            for line in self._lines()
        )

    def _lines(self) -> Iterator[str]:
        task = self.task
        groups = f", in {self.groups:,} groups" if self.groups else ""
        yield f"Read {self.rows:,} rows from {task.path and task.path.name}{groups}."
        if self.encoding:
            yield f"  encoding: {self.encoding}"
        for kind, names in {
            "text": task.text,
            "numbers": self.numeric_features,
            "categories": self.categorical_features,
        }.items():
            if names:
                yield f"  {kind}: {', '.join(names)}"
        if self.dimensions:
            named = self.dimension_names
            shown = (
                (*named[:_LISTED], "...", *named[-_LISTED:]) if len(named) > 2 * _LISTED else named
            )
            yield f"  embedding: {self.dimensions:,} dimensions" + (
                f" ({', '.join(shown)})" if named else ""
            )
        yield f'  label "{task.label}": {_listed(self.label_counts)}'
        for name, counts in self.counts_by_attribute.items():
            yield f'  attribute "{name}": {_listed(counts)}'
        if self.split_counts:
            yield f"  splits: {_listed(self.split_counts)}"
        for reason, count in self.dropped.items():
            first = sorted(self.dropped_rows[reason])[:_LISTED]
            rows = ", ".join(map(str, first)) + (", ..." if count > len(first) else "")
            yield f"  left out ({reason}): {count:,}, in row{'s' if count > 1 else ''} {rows}"
        yield from (f"Note: {note}" for note in self.notes)
        if self.rows_needed:
            yield (
                "This table is too small to clear a model: even one that leaks nothing would "
                f"probably be called inconclusive. It takes about {self.rows_needed:,} rows like "
                f"these{self._groups_needed}."
            )
        if self.refusal:
            yield f"`unleak run` would refuse it. {self.refusal}"

    @property
    def _groups_needed(self) -> str:
        if not (self.groups and self.rows_needed):
            return ""
        return f", in {roughly(self.groups * self.rows_needed / self.rows):,} groups"


def _rows_needed(rows: Rows, linked: bool) -> int | None:
    table, tolerance = rows.table, ProbeSettings().tolerance
    growth = max(shortfall(table[table[c] != ""], c, tolerance, linked) for c in rows.attributes)
    return roughly(growth * len(table)) if growth > 1 else None


def _counts(values: "pd.Series[str]") -> dict[str, int]:
    counts = values[values != ""].value_counts().sort_index()
    return {str(value): int(count) for value, count in counts.items()}


def _listed(counts: Mapping[str, int]) -> str:
    commonest = sorted(counts, key=lambda value: -counts[value])[:_LISTED]
    listed = ", ".join(f"{value} ({counts[value]:,})" for value in counts if value in commonest)
    return listed + (f" and {len(counts) - _LISTED:,} more" if len(counts) > _LISTED else "")
