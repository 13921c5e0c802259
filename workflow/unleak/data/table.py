"""A user's own table as a task. No row is left out unless it cannot be learned from."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.data.dataset import FEATURE, Rows
from unleak.data.splits import split_names
from unleak.errors import InputError
from unleak.reading.arrays import read_vectors
from unleak.reading.content import category_texts, holds_numbers, joined_text, numbers
from unleak.reading.limits import MOST_CATEGORIES
from unleak.reading.names import plain, require_column
from unleak.reading.tables import read_user_table, reading
from unleak.reading.vectors import Numbers, require_finite
from unleak.settings.table_task import TABLE_FILE, VECTORS_FILE, TableSettings
from unleak.store.embeddings import FURTHER_ATTRIBUTE, OTHER_LABEL

_MOST_NUMBERED_VALUES = 20
_ID_SHARE, _ID_VALUES = 0.5, 20
_LOOK_MISSING = {"na", "n/a", "#n/a", "nan", "null", "none", "unknown", "missing", "?", "-"}
_STRONG_CORRELATION = 0.2
_FEWEST_IN_A_CLASS, _LISTED = 5, 10


class UserTable:
    def read(self, files: Mapping[str, Path], settings: TableSettings) -> Rows:
        path = files[TABLE_FILE]
        cells = read_user_table(path, settings.label, settings.sheet).cells
        vectors = read_vectors(files[VECTORS_FILE]) if VECTORS_FILE in files else None
        with reading(path):
            _require_columns(cells, settings)
            content = _content(cells, settings, vectors)
            rows = Rows(pd.concat([content, _described(cells, settings)], axis=1))
            if settings.text:
                rows = rows.keep(rows.table["text"] != "", "empty text")
            rows = rows.keep(rows.table["label"] != "", "empty label")
            if rows.table.empty:
                raise InputError(f"no row is left. Left out, by reason: {dict(rows.dropped)}.")
            if settings.split:
                rows.table["split"] = split_names(rows.table["split"])
            _require_categories(rows.table["label"], "label", settings.label)
            for name, column in attribute_columns(settings).items():
                _require_categories(rows.table[column], "attribute", name)
        return rows.noted(*_notes(rows.table, settings))


def attribute_columns(settings: TableSettings) -> dict[str, str]:
    """Our column of each attribute that the user named."""
    if len(settings.attributes) == 1:
        return {settings.attributes[0]: "attribute"}
    return {name: f"{FURTHER_ATTRIBUTE}{name}" for name in settings.attributes}


def _column(cells: pd.DataFrame, name: str) -> pd.Series:
    return cells[require_column(cells.columns, name)]


def _require_columns(cells: pd.DataFrame, settings: TableSettings) -> None:
    optional = settings.group, settings.split, settings.other_label
    inputs = (*settings.text, *settings.features)
    for name in (*inputs, settings.label, *settings.attributes, *optional, *settings.categorical):
        if name is not None:
            require_column(cells.columns, name)
    roles = [plain(name) for name in (settings.label, *settings.attributes, *optional[:2]) if name]
    for name in roles:
        if roles.count(name) > 1:
            raise InputError(f'the column "{name}" is named for two roles. Give each its own.')
    if plain(settings.label) in map(plain, inputs):
        raise InputError(f'"{settings.label}" is both the label and what the model reads.')


def _content(cells: pd.DataFrame, settings: TableSettings, vectors: Numbers | None) -> pd.DataFrame:
    if settings.text:
        return joined_text(cells, settings.text).to_frame("text")
    if vectors is None:
        columns = {name: _feature(_column(cells, name), settings) for name in settings.features}
        return pd.DataFrame(columns).add_prefix(FEATURE)
    if len(vectors) != len(cells):
        raise InputError(
            f"it has {len(cells):,} rows, and there are {len(vectors):,} embeddings. Give one for "
            "each row, in the same order."
        )
    require_finite(vectors, "the embedding", cells.index)
    return pd.DataFrame(vectors, cells.index).add_prefix(FEATURE)


def _is_numeric(column: pd.Series, settings: TableSettings) -> bool:
    is_code = plain(str(column.name)) in map(plain, settings.categorical)
    return not is_code and holds_numbers(column, settings.missing)


def _feature(column: pd.Series, settings: TableSettings) -> pd.Series:
    if _is_numeric(column, settings):
        return numbers(column, settings.missing)
    values = category_texts(column, settings.missing)
    if (count := values.nunique()) > MOST_CATEGORIES:
        raise InputError(
            f'the feature "{column.name}" has {count:,} categories, and the limit is '
            f"{MOST_CATEGORIES:,}. Leave an id out, and give a text to --text."
        )
    return values


def _described(cells: pd.DataFrame, settings: TableSettings) -> pd.DataFrame:
    roles = {
        "label": settings.label,
        "group": settings.group,
        "split": settings.split,
        OTHER_LABEL: settings.other_label,
    }
    table = pd.DataFrame(
        {role: category_texts(_column(cells, name)) for role, name in roles.items() if name}
    )
    if settings.group:
        # With its leading space, this can be no name from the table.
        alone = " row " + table.index.to_series().astype(str)
        table["group"] = table["group"].mask(table["group"] == "", alone)
    columns = attribute_columns(settings)
    for name, column in columns.items():
        table[column] = _attribute(_column(cells, name), settings.edges.get(name), settings)
    if len(columns) > 1:
        each = table[list(columns.values())]
        joined = each.iloc[:, 0].str.cat(each.iloc[:, 1:], sep=" × ")
        table["attribute"] = joined.where((each != "").all(axis=1), "")
    return table


def _attribute(
    column: pd.Series, edges: tuple[float, ...] | None, settings: TableSettings
) -> "pd.Series[str]":
    if edges:
        between = (f"{low:g} to under {high:g}" for low, high in pairwise(edges))
        names = np.array([f"under {edges[0]:g}", *between, f"{edges[-1]:g} or over"])
        measured = numbers(column, settings.missing)
        ranges = pd.Series(names[np.searchsorted(edges, measured, "right")], column.index, "str")
        return ranges.where(measured.notna(), "")
    values = category_texts(column, settings.missing)
    if values.nunique() > _MOST_NUMBERED_VALUES and _is_numeric(column, settings):
        raise InputError(
            f'the attribute "{column.name}" has {values.nunique():,} different numbers. Cut it '
            f"into ranges, as with --edges '{column.name}=30,50', or name it with --categorical."
        )
    return values


def _require_categories(values: "pd.Series[str]", role: str, name: str) -> None:
    values = values[values != ""]
    count = values.nunique()
    if count < 2:
        found = f'one class only, "{values.iloc[0]}"' if count else "no value"
        raise InputError(f'the {role} "{name}" has {found}. It needs at least two.')
    if count > _ID_VALUES and count > _ID_SHARE * len(values):
        raise InputError(
            f'the {role} "{name}" has {count:,} different values in {len(values):,} rows, like an '
            "id or a measurement. Name a column of classes."
        )
    if count > MOST_CATEGORIES:
        raise InputError(
            f'the {role} "{name}" has {count:,} classes, and the limit is {MOST_CATEGORIES:,}.'
        )


def _notes(table: pd.DataFrame, settings: TableSettings) -> Iterator[str]:
    labels = table["label"]
    if len(stray := labels[labels.map(labels.value_counts()) < _FEWEST_IN_A_CLASS]):
        listed = ", ".join(f'"{value}" in row {row}' for row, value in stray.head(_LISTED).items())
        yield (
            f"Classes of under {_FEWEST_IN_A_CLASS} rows can hardly be learned, and may be slips "
            f"or a row of totals: {listed}{' and more' * (len(stray) > _LISTED)}."
        )
    for name, column in attribute_columns(settings).items():
        known = table[table[column] != ""]
        if lacking := len(table) - len(known):
            yield (
                f'{lacking:,} {"rows have" if lacking > 1 else "row has"} no "{name}". Such rows '
                "train the classifier, and stay out of the penalty and of that attribute's audit."
            )
        for value in known[column].unique():
            if plain(value) in _LOOK_MISSING:
                yield f'"{value}" counts as a value of "{name}". If it means none, use --missing.'
        if (strength := _cramers_v(known["label"], known[column])) >= _STRONG_CORRELATION:
            yield (
                f'The label and "{name}" are strongly correlated (Cramér’s V is {strength:.2f}). '
                "An accurate model reveals that much of it, which the report calls the floor."
            )
    if settings.group and (alone := table["group"].str.startswith(" ").sum()):
        yield f'{alone:,} rows have no "{settings.group}". Each counts as a group of its own.'


def _cramers_v(first: pd.Series, second: pd.Series) -> float:
    """Less what chance gives, which grows with the number of cells."""
    counts = first.groupby([first, second]).size().unstack(fill_value=0).to_numpy()
    if min(counts.shape) < 2:
        return 0
    expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
    excess = ((counts - expected) ** 2 / expected).sum() - np.prod(np.array(counts.shape) - 1)
    return float(np.sqrt(max(0, excess) / counts.sum() / (min(counts.shape) - 1)))
