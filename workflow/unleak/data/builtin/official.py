"""Data sets that are published as one Parquet file for each split."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from unleak.data.dataset import Rows, unreadable

_SPLITS = {"train": "train", "dev": "validation", "test": "test"}
Coded = tuple[str, Sequence[str]]
"""A column of integers, and the name of each."""


def read_splits(files: Mapping[str, Path], text: str, label: Coded, attribute: Coded) -> Rows:
    parts = []
    for name, path in files.items():
        try:
            with pq.ParquetFile(path) as file:
                columns = file.read().to_pandas()
        except (pa.ArrowException, OSError) as error:
            raise unreadable(path, error) from None
        for column in (text, label[0], attribute[0]):
            if column not in columns:
                raise unreadable(path, f'it has no column "{column}"')
        part = {
            "text": columns[text].astype("str"),
            "label": _decode(columns, label, path),
            "attribute": _decode(columns, attribute, path),
            "split": _SPLITS[name.partition("-")[0]],
        }
        parts.append(pd.DataFrame(part))
    table = pd.concat(parts, ignore_index=True)
    return Rows(table).keep(table["text"].fillna("").str.strip() != "", "no text")


def _decode(columns: pd.DataFrame, coded: Coded, path: Path) -> "pd.Series[str]":
    column, names = coded
    decoded = columns[column].map(dict(enumerate(names)))
    if decoded.isna().any():
        found = columns[column][decoded.isna()].iloc[0]
        raise unreadable(path, f'"{column}" should be 0 to {len(names) - 1}, not {found}')
    return decoded
