"""A user's own table as a task. No row is left out unless it cannot be learned from."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.data.columns import Rules, require_categories
from unleak.data.dataset import FEATURE, Rows
from unleak.data.rare import without_rare_labels
from unleak.data.splits import split_names
from unleak.errors import InputError
from unleak.reading.arrays import VectorFile, Vectors
from unleak.reading.categories import as_categories, intersection, require_filled
from unleak.reading.dimensions import dimension_names
from unleak.reading.limits import MOST_CATEGORIES
from unleak.reading.names import plain, require_column
from unleak.reading.numbers import holds_numbers
from unleak.reading.pairing import pair, require_order
from unleak.reading.people import person_column
from unleak.reading.tables import read_user_table, reading
from unleak.reading.texts import joined_text
from unleak.reading.vectors import require_finite
from unleak.settings.table_task import TABLE_FILE, VECTORS_FILE, TableSettings
from unleak.store.embeddings import FURTHER_ATTRIBUTE, number_column

_MANY_CATEGORIES = 50
_LOOK_MISSING = {"na", "n/a", "nan", "null", "none", "unknown", "missing", "?", "-"}
_STRONG_CORRELATION = 0.2


class UserTable:
    def read(self, files: Mapping[str, Path], settings: TableSettings) -> Rows:
        path = files[TABLE_FILE]
        table = read_user_table(path, settings.label, settings.sheet, settings.encoding)
        cells, notes, vectors = table.cells, list[str](), None
        if VECTORS_FILE in files:
            source = VectorFile(
                files[VECTORS_FILE], settings.embedding, settings.encoding, ids=list(cells.columns)
            )
            vectors = source.read()
        with reading(path):
            _require_columns(cells, settings)
            if vectors is not None:
                pairing = pair(vectors.beside, cells, settings.id)
                require_order(pairing, source.path, path)
                vectors = vectors.in_order(pairing.order, cells.index)
                notes += [*pairing.notes, *vectors.notes]
            content = _content(cells, settings, vectors, notes, units := dict[str, str]())
            described = _described(cells, settings, notes)
            person = _person_column(cells, vectors, described, settings)
            rows = Rows(pd.concat([content, described], axis=1), person_column=person)
            if settings.text:
                rows = rows.keep(rows.table["text"] != "", "empty text")
            is_labelled = as_categories(_column(cells, settings.label)).notna()
            rows = rows.keep(is_labelled[rows.table.index], "empty label")
            rows = rows.keep(rows.table["label"] != "", "label named by --missing")
            if rows.table.empty:
                raise InputError(f"no row is left. Left out, by reason: {dict(rows.dropped)}.")
            if settings.split:
                rows.table["split"] = split_names(rows.table["split"])
            _require_classes(rows.table["label"], "label", settings.label)
            rows = without_rare_labels(rows)
            for name, column in attribute_columns(settings).items():
                _require_classes(rows.table[column], "attribute", name)
        dimensions = () if vectors is None else dimension_names(vectors.numbers)
        rows = replace(rows, encoding=table.encoding, dimensions=dimensions, units=units)
        return rows.noted(*notes, *_notes(rows.table, settings))


def attribute_columns(settings: TableSettings) -> dict[str, str]:
    """Our column of each attribute that the user named."""
    if len(settings.attributes) == 1:
        return {settings.attributes[0]: "attribute"}
    return {name: f"{FURTHER_ATTRIBUTE}{name}" for name in settings.attributes}


def _column(cells: pd.DataFrame, name: str) -> pd.Series:
    return cells[require_column(cells.columns, name)]


def _require_columns(cells: pd.DataFrame, settings: TableSettings) -> None:
    optional = settings.group, settings.split, *settings.other_labels.values()
    inputs = (*settings.text, *settings.features)
    for name in (*inputs, settings.label, *settings.attributes, *optional, *settings.categorical):
        if name is not None:
            require_column(cells.columns, name)
    for name in (*inputs, settings.label, *settings.attributes, *settings.other_labels.values()):
        require_filled(_column(cells, name))
    roles = [plain(name) for name in (settings.label, *settings.attributes, *optional[:2]) if name]
    for name in roles:
        if roles.count(name) > 1:
            raise InputError(f'the column "{name}" is named for two roles. Give each its own.')
    if plain(settings.label) in map(plain, inputs):
        raise InputError(f'"{settings.label}" is both the label and what the model reads.')


def _content(
    cells: pd.DataFrame,
    settings: TableSettings,
    vectors: Vectors | None,
    notes: list[str],
    units: dict[str, str],
) -> pd.DataFrame:
    if settings.text:
        return joined_text(cells, settings.text).to_frame("text")
    if vectors is None:
        columns = {}
        for name in settings.features:
            columns[name], unit = _feature(_column(cells, name), settings, notes)
            units |= {name: unit} if unit else {}
        return pd.DataFrame(columns).add_prefix(FEATURE)
    require_finite(vectors.numbers.to_numpy(), "the embedding", cells.index)
    return pd.DataFrame(vectors.numbers.to_numpy(), cells.index).add_prefix(FEATURE)


def _person_column(
    cells: pd.DataFrame, vectors: Vectors | None, described: pd.DataFrame, settings: TableSettings
) -> str | None:
    if settings.group or settings.no_group:
        return None
    roles = settings.label, settings.split, *settings.other_labels.values(), *settings.attributes
    taken = {plain(name) for name in (*roles, *settings.text) if name}
    others = cells if vectors is None else pd.concat([cells, vectors.beside], axis=1)
    attributes = described[list(attribute_columns(settings).values())]
    return person_column(
        others.loc[:, [plain(name) not in taken for name in others.columns]],
        attributes.mask(attributes == ""),
    )


def _feature(column: pd.Series, settings: TableSettings, notes: list[str]) -> tuple[pd.Series, str]:
    """Its values, and the unit of numbers that have one."""
    values: pd.Series
    rules = _rules(settings)
    if not rules.holds_codes(column) and holds_numbers(column, settings.missing):
        values, unit = rules.numbers(column, notes)
    else:
        values, unit = as_categories(column, settings.missing), ""
        if (count := values.nunique()) > MOST_CATEGORIES:
            raise InputError(
                f'the feature "{column.name}" has {count:,} categories, and the limit is '
                f"{MOST_CATEGORIES:,}. Leave an id out, and give a text to --text."
            )
        if count > _MANY_CATEGORIES:
            notes.append(
                f'The feature "{column.name}" is read as {count:,} categories, in no order. If it '
                "is a measurement or a date, save it as plain numbers."
            )
    if (gaps := values.isna()).any():
        notes.append(
            f'"{column.name}" is empty, an error such as #DIV/0! or named by --missing in '
            f"{gaps.sum():,} of {len(gaps):,} rows, first in row {gaps.idxmax()}. The model "
            "is told that it is missing."
        )
    return values if values.dtype.kind == "f" else values.fillna(""), unit


def _rules(settings: TableSettings) -> Rules:
    return Rules(settings.missing, settings.edges, settings.categorical, settings.no_group)


def _described(cells: pd.DataFrame, settings: TableSettings, notes: list[str]) -> pd.DataFrame:
    roles = {"label": settings.label, "split": settings.split, **settings.other_labels}
    roles["group"] = settings.group
    found = _rules(settings).describe(
        {name: _column(cells, name) for name in settings.attributes},
        {role: _column(cells, name) for role, name in roles.items() if name},
    )
    notes += found.notes
    columns = attribute_columns(settings)
    table = pd.DataFrame(found.roles | {columns[name]: found.attributes[name] for name in columns})
    for name, exact in found.numbers.items():
        table[number_column(columns[name])] = exact.astype("str")
    if settings.group:
        # With its leading space, this can be no name from the table.
        table["group"] = table["group"].fillna(" row " + table.index.to_series().astype(str))
    table = table.fillna("")
    if len(columns) > 1:
        table["attribute"] = intersection(table[list(columns.values())])
    return table


def _require_classes(values: "pd.Series[str]", role: str, name: str) -> None:
    values = values[values != ""]
    if values.nunique() < 2:
        found = f'one class only, "{values.iloc[0]}"' if len(values) else "no value"
        raise InputError(f'the {role} "{name}" has {found}. It needs at least two.')
    require_categories(values, role, name)


def _notes(table: pd.DataFrame, settings: TableSettings) -> Iterator[str]:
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
