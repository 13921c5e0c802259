"""The text that a model reads of a table, in training and in an exported model alike."""

from collections.abc import Sequence
from functools import reduce

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from unleak.errors import InputError
from unleak.reading.names import require_column


def joined_text(cells: pd.DataFrame, columns: Sequence[str]) -> "pd.Series[str]":
    """Join the columns, one to a line, whatever line ends and Unicode form the file had."""
    parts = [_texts(cells[require_column(cells.columns, name)]) for name in columns]
    joined = reduce(lambda above, below: (above + "\n" + below).str.strip(), parts)
    return joined.str.replace(r"\r\n?", "\n", regex=True)


def _texts(column: pd.Series) -> "pd.Series[str]":
    if column.dtype == object:
        column = column.map(_encodable, na_action="ignore")
    texts = pc.utf8_normalize(pa.array(column.astype(str).fillna("")), "NFC")
    return pd.Series(texts.to_pandas().array, column.index, dtype="str").str.strip()


def _encodable(cell: object) -> str:
    """JSON can hold half an emoji, and Parquet a text as bytes."""
    encoded = cell if isinstance(cell, bytes) else str(cell).encode(errors="replace")
    try:
        return encoded.decode()
    except UnicodeDecodeError:
        raise InputError("a text is stored as bytes that are not UTF-8. Decode it first.") from None
