"""What a model reads of a table. Training and an exported model both come through here."""

from collections.abc import Collection, Sequence
from functools import reduce

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from unleak.errors import InputError
from unleak.reading.categories import categories
from unleak.reading.names import plain, require_column
from unleak.reading.vectors import as_numbers

_MOSTLY = 0.9


def joined_text(cells: pd.DataFrame, columns: Sequence[str]) -> "pd.Series[str]":
    """One line for each column, whatever line ends and Unicode form the file had."""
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
    return encoded.decode(errors="replace")


def category_texts(column: pd.Series, missing: Collection[str] = ()) -> "pd.Series[str]":
    """Each value in its commonest spelling, and "" where it is empty or one of `missing`."""
    texts = categories(column, typed=False).astype(str).fillna("")
    absent = {plain(value) for value in missing}
    return texts.mask(texts.isin([value for value in texts.unique() if plain(value) in absent]), "")


def numbers(column: pd.Series, missing: Collection[str] = ()) -> "pd.Series[float]":
    """NaN where a cell is empty or one of `missing`."""
    texts = column.astype(str).fillna("").str.strip()
    texts = texts.mask(texts.str.casefold().isin([plain(value) for value in missing]), "")
    commas = texts[texts.str.contains(",")]
    if len(commas) and commas.str.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}").all():
        raise InputError(
            f'"{column.name}" has "{commas.iloc[0]}" in row {commas.index[0]}, where the comma '
            "could mark thousands or decimals. Save the numbers without it."
        )
    parsed = as_numbers(texts)
    if parsed is None or not np.isfinite(parsed[texts != ""]).all():
        odd = texts[(texts != "") & ~_is_number(texts)]
        odd = next(cells for cells in (odd, commas, texts) if len(cells))
        raise InputError(
            f'"{column.name}" has "{odd.iloc[0]}" in row {odd.index[0]}, which is not a plain '
            "number. Mend it, or name it with --missing."
        )
    return pd.Series(parsed, column.index, name=column.name)


def holds_numbers(column: pd.Series, missing: Collection[str] = ()) -> bool:
    """A few stray words do not make it a category, but a code such as 007 does."""
    texts = column.astype(str).fillna("").str.strip()
    texts = texts[~texts.str.casefold().isin(["", *map(plain, missing)])]
    if texts.empty or texts.str.fullmatch(r"0\d+").any():
        return False
    is_number = _is_number(texts)
    return bool(max(is_number.mean(), is_number[~texts.duplicated()].mean()) >= _MOSTLY)


def _is_number(texts: "pd.Series[str]") -> "pd.Series[bool]":
    return texts.str.fullmatch(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d{1,2})?")
