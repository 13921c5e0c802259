"""A data set that a study names as `file.py:Name`."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from unleak.data.dataset import Rows
from unleak.data.rare import without_rare_labels
from unleak.errors import InputError, unknown
from unleak.settings.tasks import SPLITS, UserTaskSettings
from unleak.settings.user_code import build, load_class, place

_REQUIRED, _OPTIONAL = ["text", "label", "attribute"], ["group", "split"]


class UserDataset:
    def read(self, files: Mapping[str, Path], settings: UserTaskSettings) -> Rows:
        dataset = build(settings, load_class(settings.code))
        table = dataset.read(files) if hasattr(dataset, "read") else None
        method = f"{place(settings.code)}.read(files)"
        if not isinstance(table, pd.DataFrame) or not set(_REQUIRED) <= set(table.columns):
            raise InputError(f"{method} should return a DataFrame with text, label and attribute.")
        # A misspelt "group" would let an author into two splits without a word.
        for column in table.columns.difference(_REQUIRED + _OPTIONAL):
            raise InputError(f"{method}: {unknown('column', column, _REQUIRED + _OPTIONAL)}")
        for column in table.columns[table.columns.duplicated()]:
            raise InputError(f'{method} returns "{column}" twice. Drop one.')
        rows = Rows(table.reset_index(drop=True).astype("str"))
        for column in table.columns:
            rows = rows.keep(rows.table[column].fillna("").str.strip() != "", f"no {column}")
        if "split" in table:
            for split in sorted(set(rows.table["split"]) - set(SPLITS)):
                raise InputError(f"{method}: {unknown('split', split, SPLITS)}")
        return without_rare_labels(rows)
