"""The embeddings file, where training and probing meet."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from unleak.store.parquet import read_table, write_table
from unleak.store.paths import NUMBER

Matrix = NDArray[np.float32]
FURTHER_ATTRIBUTE = "attribute."
"""The start of the name of each attribute's column, if there are several."""
_SAMPLED = "embedding_sampled"


@dataclass(frozen=True)
class Embeddings:
    vectors: Matrix
    """The embeddings, as (n, d). Float32, as coarser rounding can hide a leak that lives in small
    directions."""
    scores: Matrix
    """The classifier's logits (n, labels), in the sorted order of the labels."""
    rows: pd.DataFrame
    """`row`, `split`, `group`, `label` and `attribute` of each vector."""
    sampled: Matrix | None = None
    """One draw (n, d) from a stochastic encoder, whose means are `vectors`."""

    def write(self, path: Path) -> None:
        table = pa.Table.from_pandas(self.rows, preserve_index=False).replace_schema_metadata()
        table = table.add_column(0, "embedding", _to_lists(self.vectors))
        if self.sampled is not None:
            table = table.append_column(_SAMPLED, _to_lists(self.sampled))
        write_table(path, table.append_column("scores", _to_lists(self.scores)))

    @classmethod
    def read(cls, path: Path) -> Self:
        table = read_table(path)
        lists = [name for name in ("embedding", "scores", _SAMPLED) if name in table.column_names]
        vectors, scores, *sampled = (_to_matrix(table[name]) for name in lists)
        return cls(vectors, scores, table.drop_columns(lists).to_pandas(), *sampled)


def number_column(attribute: str) -> str:
    """The stored column of the numbers behind an attribute's column."""
    return NUMBER + attribute.removeprefix("attribute")


def _to_lists(matrix: Matrix) -> pa.Array:
    values = pa.array(matrix.ravel(), pa.float32())
    return pa.FixedSizeListArray.from_arrays(values, matrix.shape[1]).cast(pa.list_(pa.float32()))


def _to_matrix(column: pa.ChunkedArray) -> Matrix:
    values = np.array(column.combine_chunks().flatten(), dtype=np.float32)
    return values.reshape(len(column), -1)
