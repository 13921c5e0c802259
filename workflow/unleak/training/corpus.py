"""A task's rows in memory, and batches cut from them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from unleak.encoders.base import Tokens
from unleak.storage.data_records import TokensRecord
from unleak.storage.parquet import read_table
from unleak.study.paths import RECORD, TOKENS
from unleak.training.inputs import Features, Indices, Texts


@dataclass(frozen=True)
class Batch:
    inputs: Tokens | Tensor
    label: Tensor
    attribute: Tensor


class Corpus:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self.record = TokensRecord.read(folder / RECORD)
        self.device = device
        table = read_table(folder / TOKENS)
        features = self.record.features
        name = "features" if features else "ids"
        column = table[name].combine_chunks()
        self.inputs = Features(column, features, device) if features else Texts(column, device)
        self.rows: pd.DataFrame = table.drop_columns(name).to_pandas()
        self.label = _codes(self.rows["label"], self.record.data.labels)
        self.attribute = _codes(self.rows["attribute"], self.record.data.attribute_values)
        self._sampling_orders: dict[str, Indices] = {}

    @property
    def auxiliary_split(self) -> str:
        """Rows that the encoder does not train on, if the task can spare any."""
        return "aux" if any(cell.split == "aux" for cell in self.record.data.cells) else "train"

    def split(self, name: str) -> Indices:
        return np.flatnonzero(self.rows["split"] == name)

    def sample(self, split: str, limit: int) -> Indices:
        """At most `limit` rows of a split, the same for every model, with its mix of cells."""
        if split not in self._sampling_orders:
            self._sampling_orders[split] = self._sampling_order(split)
        return np.sort(self._sampling_orders[split][:limit])

    def _sampling_order(self, split: str) -> Indices:
        rows = np.random.default_rng(0).permutation(self.split(split))
        cells = pd.Series(rows).groupby([self.label[rows], self.attribute[rows]])
        # By relative place in their label × attribute cell, each cell's first row ahead of all.
        place = cells.cumcount() / cells.transform("size")
        return rows[np.argsort(place.to_numpy(), kind="stable")]

    def batch(self, rows: Indices) -> Batch:
        label, attribute = self.tensor(self.label[rows]), self.tensor(self.attribute[rows])
        return Batch(self.inputs.take(rows), label, attribute)

    def tensor(self, codes: Indices) -> Tensor:
        return torch.tensor(codes, dtype=torch.long, device=self.device)


def _codes(column: "pd.Series[str]", values: tuple[str, ...]) -> Indices:
    return pd.Index(values).get_indexer(pd.Index(column)).astype(np.int64)
