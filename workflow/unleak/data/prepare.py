"""The `prepare` job: one task's rows, de-duplicated, split and balanced."""

from dataclasses import replace

import pandas as pd

from unleak.data.dataset import IMAGE, Dataset, Rows
from unleak.data.download import verified_copy
from unleak.data.splits import assign_splits
from unleak.data.table_splits import require_auditable, split_table
from unleak.errors import InputError
from unleak.settings.registry import TASKS
from unleak.settings.table_task import TableSettings
from unleak.settings.tasks import SPLITS, TaskSettings
from unleak.store.data_records import Cell, DataRecord
from unleak.store.embeddings import OTHER_LABEL
from unleak.store.parquet import write_frame
from unleak.store.paths import ROWS
from unleak.study.jobs import JobContext
from unleak.study.specs import DataSpec

CELL = ["split", "label", "attribute"]


def prepare(spec: DataSpec, context: JobContext) -> DataRecord:
    dataset: Dataset = TASKS.load(spec.task.kind)()
    files = {item.source.file: verified_copy(item, context) for item in spec.downloads}
    return store_rows(dataset.read(files, spec.task), spec, context)


def store_rows(rows: Rows, spec: DataSpec, context: JobContext) -> DataRecord:
    rows = split_rows(rows, spec.task)
    further = rows.attributes[1:] + [OTHER_LABEL] * (OTHER_LABEL in rows.table)
    # Rows without groups get a column of nulls.
    described = rows.table.reindex(columns=["group", *CELL, *further]).astype("str")
    table = (
        rows.table[rows.content]
        .join(described.mask(described == ""))
        .rename_axis("row")
        .reset_index()
    )
    write_frame(context.folder(spec) / ROWS, table)
    return _describe(rows, spec.fingerprint)


def split_rows(rows: Rows, task: TaskSettings) -> Rows:
    if rows.table.empty:
        raise InputError(f"The task has no rows. Left out, by reason: {dict(rows.dropped)}.")
    if isinstance(task, TableSettings):
        rows, require = split_table(rows, task), require_auditable
    else:
        rows, require = _without_repeats(rows), _require_every_value
        rows = replace(rows, table=rows.table.assign(split=assign_splits(rows.table, task.splits)))
    table = rows.table
    require(table, table, task)
    # In a seeded order, so that the first rows of a cell are a fair sample of it.
    rows = replace(rows, table=table.sample(frac=1, random_state=task.splits.seed))
    if task.balance:
        rows = _balanced(rows)
    if task.max_rows is not None and len(rows.table) > task.max_rows:
        quota = _cell_sizes(rows.table) * task.max_rows // len(rows.table)
        rows = rows.keep(rows.table.groupby(CELL).cumcount() < quota, "over max_rows")
        require(rows.table, table, task)
    return replace(rows, table=rows.table.sort_index())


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
    )


def _without_repeats(rows: Rows) -> Rows:
    """Keep one copy of a row, or none where its copies disagree, as neither answer is right."""
    noun = rows.content[0] if rows.content[0] in ("text", IMAGE) else "features"
    copies = rows.copies()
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
    sizes = table.groupby(CELL).size().unstack(["label", "attribute"], fill_value=0)
    cells = table["label"].nunique() * table["attribute"].nunique()
    if sizes.shape[1] < cells or (sizes.to_numpy() == 0).any():
        raise InputError(
            "Some label never occurs with some attribute value in a split, so the cells cannot "
            "be balanced. Set balance: false for this task."
        )
    smallest = _cell_sizes(table).groupby(table["split"]).transform("min")
    return rows.keep(table.groupby(CELL).cumcount() < smallest, "balancing")


def _require_every_value(table: pd.DataFrame, whole: pd.DataFrame, task: TaskSettings) -> None:
    for column in ("label", "attribute"):
        values = sorted(whole[column].unique())
        if len(values) < 2:
            raise InputError(f"The task needs two values of its {column}, and has only {values}.")
        for split in (split for split in SPLITS if task.splits.shares[split] > 0):
            counts = table.loc[table["split"] == split, column].value_counts()
            for value in values:
                if counts.get(value, 0) < 2:
                    raise InputError(
                        f'The {split} split has under 2 rows with the {column} "{value}". '
                        "Give it a larger share in splits, or raise max_rows."
                    )
