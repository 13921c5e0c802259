"""A task's rows in memory, and batches cut from them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from unleak.compute.devices import send
from unleak.compute.tensors import read_tensors
from unleak.encoders.base import Tokens
from unleak.encoders.classifier import Classifier
from unleak.encoders.inputs import Features, Indices, Texts
from unleak.regularizers.base import Penalty
from unleak.store.data_records import EncodedRecord, TokensRecord
from unleak.store.embeddings import FURTHER_ATTRIBUTE, Embeddings
from unleak.store.parquet import read_table
from unleak.store.paths import GUIDE, RECORD, TOKENS


@dataclass(frozen=True)
class Batch:
    inputs: Tokens | Tensor
    label: Tensor
    attribute: Tensor
    """−1 where it is not known."""
    known: Tensor | None
    """The positions of the rows that have an attribute, unless all do."""
    on_host: tuple[Tensor, Tensor]
    """The attribute and the label of those rows."""
    rows: Indices

    def penalised(self, penalty: Penalty, z: Tensor) -> Tensor:
        z, *codes = self.with_attribute(z)
        value: Tensor = penalty(z, *(self.on_host if penalty.sorts_rows_on_host else codes))
        return value

    def with_attribute(self, z: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """What a penalty takes: `z`, the attribute and the label of the rows that have all."""
        if self.known is None:
            return z, self.attribute, self.label
        return z[self.known], self.attribute[self.known], self.label[self.known]


class Corpus:
    def __init__(self, record: TokensRecord, rows: pd.DataFrame, inputs: Texts | Features) -> None:
        self.record = record
        self.rows = rows
        self.inputs = inputs
        self.device = inputs.device
        self.label = _codes(rows["label"], record.data.labels)
        self.attribute = _codes(rows["attribute"], record.data.attribute_values)
        self.guide: Tensor | None = None
        """The guide's estimates (rows, values) of the training rows' attribute, on the host."""
        self._sampling_orders: dict[str, Indices] = {}

    @classmethod
    def read(cls, folder: Path, device: torch.device, encoded: Path | None = None) -> Self:
        """Read a task's rows.

        With the folder of a frozen encoder's vectors, those stand in for the tokens.
        """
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

    def read_guide(self, folder: Path) -> None:
        estimates = read_tensors(folder / GUIDE)["training"]
        self.guide = torch.zeros(len(self.rows), estimates.shape[1])
        self.guide[self.split("train")] = estimates

    @property
    def auxiliary_split(self) -> str:
        """Rows that the encoder does not train on, if the task can spare any."""
        cells = self.record.data.cells
        return "aux" if any(cell.split == "aux" and cell.attribute for cell in cells) else "train"

    def split(self, name: str) -> Indices:
        return np.flatnonzero(self.rows["split"] == name)

    def known(self, rows: Indices) -> Indices:
        """Keep those of `rows` that have an attribute."""
        return rows[self.attribute[rows] >= 0]

    def sample(self, split: str, limit: int) -> Indices:
        """Draw at most `limit` rows of a split, the same for every model, with its mix of cells."""
        if split not in self._sampling_orders:
            self._sampling_orders[split] = self._sampling_order(split)
        return np.sort(self._sampling_orders[split][:limit])

    def _sampling_order(self, split: str) -> Indices:
        rows = np.random.default_rng(0).permutation(self.split(split))
        further = [
            self.rows[c].factorize()[0]
            for c in self.rows.columns
            if c.startswith(FURTHER_ATTRIBUTE)
        ]
        codes = [column[rows] for column in (self.label, self.attribute, *further)]
        cells = pd.Series(rows).groupby(codes)
        # By relative place in their label × attribute cell. An audit needs two rows of each.
        place = (cells.cumcount() / cells.transform("size")).where(
            cells.cumcount() > 1, cells.cumcount() - 2
        )
        return rows[np.argsort(place.to_numpy(), kind="stable")]

    def embedded(self, model: Classifier, rows: Indices) -> Embeddings:
        vectors, scores, *sampled = model.infer(self.inputs, rows)
        return Embeddings(vectors, scores, self.rows.iloc[rows], *sampled)

    def batch(self, rows: Indices) -> Batch:
        label, attribute = self.tensor(self.label[rows]), self.tensor(self.attribute[rows])
        known = np.flatnonzero(self.attribute[rows] >= 0)
        positions = self.tensor(known) if len(known) < len(rows) else None
        on_host = torch.tensor(self.attribute[rows[known]]), torch.tensor(self.label[rows[known]])
        return Batch(self.inputs.take(rows), label, attribute, positions, on_host, rows)

    def tensor(self, codes: Indices) -> Tensor:
        return send(torch.tensor(codes, dtype=torch.long), self.device)


def _codes(column: "pd.Series[str]", values: tuple[str, ...]) -> Indices:
    return pd.Index(values).get_indexer(pd.Index(column)).astype(np.int64)
