"""A task's rows in memory, and batches cut from them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from unleak.encoders.base import Tokens
from unleak.storage.data_records import EncodedRecord, TokensRecord
from unleak.storage.parquet import read_table
from unleak.study.paths import RECORD, TOKENS
from unleak.training.inputs import Features, Indices, Texts
from unleak.training.state import read_tensors


@dataclass(frozen=True)
class Batch:
    inputs: Tokens | Tensor
    label: Tensor
    attribute: Tensor


class Corpus:
    def __init__(self, record: TokensRecord, rows: pd.DataFrame, inputs: Texts | Features) -> None:
        self.record = record
        self.rows = rows
        self.inputs = inputs
        self.device = inputs.device
        self.label = _codes(rows["label"], record.data.labels)
        self.attribute = _codes(rows["attribute"], record.data.attribute_values)
        self._sampling_orders: dict[str, Indices] = {}

    @classmethod
    def read(cls, folder: Path, device: torch.device, encoded: Path | None = None) -> Self:
        """With the folder of a frozen encoder's vectors, those stand in for the tokens."""
        record, table = TokensRecord.read(folder / RECORD), read_table(folder / TOKENS)
        name = "features" if record.features else "ids"
        column = table[name].combine_chunks()
        inputs: Texts | Features
        if encoded:
            parts = EncodedRecord.read(encoded / RECORD).parts
            vectors = torch.cat([read_tensors(encoded / part)["vectors"] for part in parts])
            inputs = Features(vectors.numpy(), device)
        elif features := record.features:
            values = column.flatten().to_numpy().reshape(len(column), *features.shape)
            inputs = Features(values, device, features.channels)
        else:
            inputs = Texts(column, device)
        return cls(record, table.drop_columns(name).to_pandas(), inputs)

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
