"""The `prepare` job: one task's rows, de-duplicated, split and balanced."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from unleak.data.copies import equal_rows, find_copies
from unleak.data.dataset import IMAGE, Dataset, Rows
from unleak.data.download import require_unchanged, verified_file
from unleak.data.enough import (
    LEAST_IN_A_SPLIT,
    by_split,
    listed,
    require_enough,
    require_rows,
    small_cells,
)
from unleak.data.rare import holds_rare_values, people_of, stand_ins
from unleak.data.splits import whole_groups, with_splits
from unleak.data.table import UserTable, attribute_columns
from unleak.data.wordpiece import needs_marks
from unleak.errors import InputError
from unleak.reading.people import ask_for_group
from unleak.settings.registry import TASKS
from unleak.settings.table_task import TableSettings
from unleak.settings.tasks import SPLITS, TaskSettings
from unleak.store.data_records import READING, Cell, DataRecord
from unleak.store.parquet import read_frame, write_frame
from unleak.store.paths import NUMBER, OTHER_LABEL, ROWS
from unleak.study.jobs import JobContext
from unleak.study.specs import DataSpec

CELL = ["split", "label", "attribute"]


def prepare(spec: DataSpec, context: JobContext) -> DataRecord:
    dataset: Dataset = TASKS.load(spec.task.kind)()
    files = {item.source.file: verified_file(item, context) for item in spec.downloads}
    rows = dataset.read(files, spec.task)
    for item in spec.downloads:
        require_unchanged(item.source)
    if rows.person_column:
        raise ask_for_group(rows.person_column)
    return store_rows(rows, spec, context)


def store_rows(rows: Rows, spec: DataSpec, context: JobContext) -> DataRecord:
    rows = split_rows(rows, spec.task)
    write_frame(context.folder(spec) / ROWS, _as_stored(rows))
    return _describe(rows, spec.fingerprint)


def was_misread(spec: DataSpec, results: Path, learns_vocabulary: bool) -> bool:
    """Whether today's rules make other rows or tokens of a user's data than those in the store."""
    try:
        stored = read_frame(results / spec.folder / ROWS)
        if holds_rare_values(stored, learns_vocabulary):
            return True
        if not isinstance(spec.task, TableSettings):
            return False
        files = {item.source.file: Path(str(item.source.path)) for item in spec.downloads}
        rows = UserTable().read(files, spec.task)
        today = _as_stored(split_rows(rows, spec.task))
    except InputError:
        return True
    lost_marks = learns_vocabulary and needs_marks(today["text"].tolist())
    # No model learns from the exact numbers, so lacking them is no cause to train again.
    read = today.loc[:, ~today.columns.str.startswith(NUMBER)]
    return lost_marks or bool(rows.units) or not read.equals(stored)


def _as_stored(rows: Rows) -> pd.DataFrame:
    further = [
        *rows.attributes[1:],
        *(c for c in rows.table.columns if c.startswith((OTHER_LABEL, NUMBER))),
    ]
    # Rows without groups get a column of nulls.
    described = rows.table.reindex(columns=["group", *CELL, *further]).astype("str")
    table = rows.table[rows.content].join(described.mask(described == ""))
    return table.rename_axis("row").reset_index()


def split_rows(rows: Rows, task: TaskSettings) -> Rows:
    if rows.table.empty:
        raise InputError(f"The task has no rows. Left out, by reason: {dict(rows.dropped)}.")
    if isinstance(task, TableSettings):
        rows = _split_table(rows, task)
    else:
        rows = _without_repeats(rows)
        rows = with_splits(rows, task.splits, rows.table.index.to_series())
    whole = rows.table
    _require_auditable(rows, whole, task)
    # In a seeded order, so that the first rows of a cell are a fair sample of it.
    rows = replace(rows, table=whole.sample(frac=1, random_state=task.splits.seed))
    if task.balance:
        rows = _balanced(rows)
        if isinstance(task, TableSettings) and task.group:
            rows = rows.noted("A group's rows are pooled as balancing left them, and no more.")
    if task.max_rows is not None and len(rows.table) > task.max_rows:
        rows = rows.keep(_sampled(rows.table, task.max_rows, task), "over max_rows")
    if len(rows.table) < len(whole):
        _require_auditable(rows, whole, task)
    if task.is_users_own:
        rows = _with_stand_ins(rows)
    table = rows.table.sort_index()
    notes = (note for c in rows.attributes for note in small_cells(table[table[c] != ""], c))
    return replace(rows, table=table).noted(*notes)


def _with_stand_ins(rows: Rows) -> Rows:
    for column in rows.attributes:
        if names := stand_ins(rows.table[column].sort_index(), people_of(rows.table)):
            rows = replace(rows, table=rows.table.replace({column: names})).noted(
                "So that no export names a value of few people, "
                + ", and ".join(f'"{value}" is called "{name}"' for value, name in names.items())
                + "."
            )
    return rows


def _sampled(table: pd.DataFrame, most: int, task: TaskSettings) -> "pd.Series[bool]":
    if isinstance(task, TableSettings) and task.group:
        return whole_groups(table["group"], most, task.splits.seed)
    return table.groupby(CELL).cumcount() < _cell_sizes(table) * most // len(table)


def _split_table(rows: Rows, task: TableSettings) -> Rows:
    require_rows(rows.table)
    if task.split and not {"train", "test"} <= set(rows.table["split"].unique()):
        raise InputError(f'The split column "{task.split}" needs both train and test rows.')
    kind = "text" if task.text else "features" if task.features else "embedding"
    rows, copies = find_copies(rows, rows.table[rows.content], kind, task.no_group)
    if rows.has_many_copies:
        rows = rows.noted("The intervals count each copy, and may be too narrow.")
    rows = with_splits(rows, task.splits, copies)
    names = {column: name for name, column in attribute_columns(task).items()}
    for column in rows.attributes[::-1]:
        name = names.get(column, " × ".join(names.values()))
        rows = _without_rare_values(rows, column, name, task)
    return rows


def _without_rare_values(rows: Rows, column: str, name: str, task: TableSettings) -> Rows:
    table = rows.table
    counts = by_split(table[table[column] != ""], column)
    totals = table[column].value_counts()[counts.index]
    is_rare = (counts.min(axis=1) < LEAST_IN_A_SPLIT) | (totals < task.min_value_rows)
    rare = totals[is_rare].sort_values(ascending=False)
    if (~is_rare).sum() < 2:
        raise InputError(
            f"Too few {'groups or rows' if task.group else 'rows'} to split: two values of "
            f'"{name}" must each have {task.min_value_rows} rows, with some in every split'
            + (", which takes 4 groups or more." if task.group else ".")
            + (f" These do not: {listed(rare)}." if len(rare) else "")
        )
    if rare.empty:
        return rows
    table = table.assign(**{column: table[column].mask(table[column].isin(rare.index), "")})
    return replace(rows, table=table).noted(
        f'These values of "{name}" have too few rows or groups, and are neither hidden nor '
        f"audited: {listed(rare)}. Their rows still train the classifier."
    )


def _require_auditable(rows: Rows, whole: pd.DataFrame, task: TaskSettings) -> None:
    """Refuse now what the audit would refuse after training. A table's label may be rare."""
    is_table, splits = isinstance(task, TableSettings), task.splits.shares
    needed = [s for s in SPLITS if splits[s] > 0 and not (is_table and s == "aux")]
    way_out = "Give that split a larger share in splits, or raise max_rows."
    for column in rows.attributes + (["label"] if not is_table else []):
        # As categories, so that a value that has lost all its rows is missed.
        values = pd.CategoricalDtype(sorted(set(whole[column].unique()) - {""}))
        known = rows.table.loc[rows.table[column] != ""].filter([column, "split", "group"])
        if is_table:
            require_rows(known)
        require_enough(known.astype({column: values}), column, needed, way_out)
    if (labels := (by_split(rows.table, "label") > 0).sum()).min() < 2:
        raise InputError(
            f"Too few rows or groups to split: the {labels.idxmin()} rows would have under two "
            "classes of the label. Add rows of the rarer classes."
        )


def _describe(rows: Rows, fingerprint: str) -> DataRecord:
    table = rows.table
    cells = table.groupby(CELL).size().reset_index(name="rows").to_dict("records")
    groups = table.groupby("split")["group"].nunique().items() if "group" in table else ()
    return DataRecord(
        fingerprint=fingerprint,
        labels=tuple(sorted(table["label"].unique())),
        attribute_values=tuple(sorted(set(table["attribute"].unique()) - {""})),
        cells=tuple(map(Cell.model_validate, cells)),
        groups={str(split): count for split, count in groups},
        dropped=dict(rows.dropped),
        notes=rows.notes,
        dimensions=rows.dimensions,
        units=dict(rows.units),
        has_many_copies=rows.has_many_copies,
        reading=READING,
    )


def _without_repeats(rows: Rows) -> Rows:
    """Keep one copy of a row, or none where its copies disagree, as neither answer is right."""
    noun = rows.content[0] if rows.content[0] in ("text", IMAGE) else "features"
    copies = equal_rows(rows.table[rows.content])
    answers = rows.table.groupby(copies)[["label", "attribute"]].transform("nunique")
    rows = rows.keep((answers == 1).all(axis=1), f"same {noun} with another label or attribute")
    copies = copies[rows.table.index]
    if "split" in rows.table:
        # The held-out copy is the one that stays, so that official test rows change least.
        rank = rows.table["split"].map(SPLITS[::-1].index)
        copies = copies[rank.sort_values(kind="stable").index]
    return rows.keep(~copies.duplicated().reindex(rows.table.index), f"repeated {noun}")


def _cell_sizes(table: pd.DataFrame) -> "pd.Series[int]":
    return table.groupby(CELL)["label"].transform("size")


def _balanced(rows: Rows) -> Rows:
    rows = rows.keep(rows.table["attribute"] != "", "no attribute to balance by")
    table = rows.table
    sizes = table[CELL].astype("category").groupby(CELL, observed=False).size()
    for split, label, value in sizes.index[sizes == 0]:
        raise InputError(
            f'The cell "{label}" × "{value}" has no {split} rows, so the cells cannot be balanced. '
            "Add rows, or merge labels or attribute values. Or leave out --balance, which in a "
            "study is balance: false."
        )
    smallest = _cell_sizes(table).groupby(table["split"]).transform("min")
    return rows.keep(table.groupby(CELL).cumcount() < smallest, "balancing")
