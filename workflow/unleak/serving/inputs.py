"""What a caller hands to an exported model, prepared as its training rows were."""

import warnings
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import torch
from numpy.typing import NDArray
from tokenizers import Regex, Tokenizer, normalizers

from unleak.data.features import feature_values
from unleak.data.fitted_rows import Content
from unleak.encoders.inputs import Features, Texts
from unleak.errors import InputError
from unleak.reading.bits import are_bytes, as_bits
from unleak.reading.categories import as_categories, value_key
from unleak.reading.containers import as_pandas
from unleak.reading.dimensions import in_order
from unleak.reading.names import plain, require_column
from unleak.reading.numbers import numbers
from unleak.reading.texts import joined_text
from unleak.reading.vectors import Numbers, as_matrix, require_finite
from unleak.serving.manifest import Manifest
from unleak.store.data_records import FeaturesRecord
from unleak.store.paths import TOKENIZER

ALREADY_READ = "unleak.already_read"
"""The key in a frame's `attrs` that marks the store's rows, whose cells are already read."""


def as_inputs(
    given: Any, manifest: Manifest, tokenizer: Tokenizer | None, device: torch.device, rows: int
) -> Iterator[Texts | Features]:
    """Turn a caller's rows into what an encoder reads, in chunks of so many `rows`."""
    given = as_pandas(given)
    if tokenizer is not None:
        texts = _texts(given, manifest)
        for start in range(0, len(texts), rows):
            yield Texts(_token_ids(texts.iloc[start : start + rows], tokenizer), device)
        return
    record = manifest.features
    assert record is not None
    if manifest.reads == "features":
        values: NDArray[np.number] = feature_values(_columns(given, record, manifest), record)
    else:
        values = _array(given, record, manifest)
    for start in range(0, len(values), rows):
        yield Features(values[start : start + rows], device, record.channels)


def as_content(given: Any, manifest: Manifest) -> Content:
    """What tells one row from another, in the record of fitted rows."""
    if (record := manifest.features) is None:
        return _texts(given, manifest)
    if manifest.reads == "embeddings":
        return as_vectors(given, record.shape, manifest.dimensions)
    with warnings.catch_warnings(action="ignore"):  # Embedding the same rows gives the warning.
        return feature_values(_columns(given, record, manifest), record)


def standalone_tokenizer(folder: Path) -> Tokenizer:
    """A tokenizer for use without unleak.

    It tidies a text as `joined_text` does, and pads a batch.
    """
    tokenizer = Tokenizer.from_file(str(folder / TOKENIZER))
    tidying = [normalizers.NFC(), normalizers.Replace(Regex(r"\r\n?"), "\n"), normalizers.Strip()]
    tokenizer.normalizer = normalizers.Sequence([*tidying, *filter(None, [tokenizer.normalizer])])
    # The mask hides padding, so any token serves. A special one changes no other text's tokens.
    pad = min(tokenizer.get_added_tokens_decoder(), default=0)
    tokenizer.enable_padding(pad_id=pad, pad_token=tokenizer.id_to_token(pad))
    return tokenizer


def _texts(given: Any, manifest: Manifest) -> "pd.Series[str]":
    if isinstance(given, pd.DataFrame | Mapping):
        return joined_text(pd.DataFrame(given).rename(columns=str), manifest.text)
    if isinstance(given, str | bytes):
        raise InputError("Give a list of texts, even for one.")
    texts = list(given)
    for place, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"Item {place} is a {type(text).__name__}, and not a text.")
    return joined_text(pd.DataFrame({"text": pd.Series(texts, dtype=object)}), ["text"])


def _token_ids(texts: "pd.Series[str]", tokenizer: Tokenizer) -> pa.Array:
    ids = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts.tolist())]
    if [] in ids:
        raise InputError(f"The tokenizer finds no token in row {texts.index[ids.index([])]}.")
    return pa.array(ids, pa.list_(pa.int32()))


def _columns(given: Any, record: FeaturesRecord, manifest: Manifest) -> pd.DataFrame:
    names = [*record.numbers, *record.categories]
    if isinstance(given, np.ndarray | str):
        raise InputError(f"Give a table with the columns {', '.join(names)}.")
    if isinstance(given, pd.DataFrame) and given.attrs.get(ALREADY_READ):
        return given
    cells = pd.DataFrame(given).rename(columns=str)
    columns = {}
    for name in names:
        column = cells[require_column(cells.columns, name)]
        if name in record.numbers:
            columns[name], unit = numbers(column, manifest.missing)
            if manifest.units is not None and columns[name].notna().any():
                _require_unit(name, unit, manifest.units.get(name, ""))
        else:
            columns[name] = _as_in_training(column, record.categories[name], manifest.missing)
    return pd.DataFrame(columns)


def _require_unit(name: str, given: str, trained: str) -> None:
    """A plain number is in the unit of training. But a plain 9 may be 9% or 900%."""
    if plain(given) == plain(trained) or (not given and trained != "%"):
        return
    now, then = (f'the unit "{unit}"' if unit else "no unit" for unit in (given, trained))
    raise InputError(
        f'"{name}" has {now}, and had {then} in training. Write its numbers as they were written '
        "then."
    )


def _as_in_training(
    column: pd.Series, known: tuple[str, ...], missing: tuple[str, ...]
) -> pd.Series:
    spellings = {value_key(value): value for value in known}
    values = as_categories(column, missing).fillna("")
    # Earlier releases took a gap such as "nan" for a category, and their models still do.
    gaps = column.astype(str).str.strip()
    values = values.mask((values == "") & gaps.isin(known), gaps)
    found = values.map({value: spellings.get(value_key(value)) for value in values.unique()})
    if len(unseen := values[found.isna()]):
        warnings.warn(
            f'{len(unseen):,} rows have a "{values.name}" that the model does not know, such as '
            f'"{unseen.iloc[0]}". It counts as none of the known values.',
            stacklevel=5,
        )
    return found


def _array(given: Any, record: FeaturesRecord, manifest: Manifest) -> NDArray[np.number]:
    if manifest.reads != "images":
        values = as_vectors(given, record.shape, manifest.dimensions)
        return feature_values(pd.DataFrame(values, columns=list(record.numbers)), record)
    pixels = np.asarray(given)
    _require_shape(pixels, record.shape, "images")
    if pixels.dtype != np.uint8:
        raise InputError(f"Give pixels as uint8, from 0 to 255, and not as {pixels.dtype}.")
    return pixels


def as_vectors(given: Any, shape: tuple[int, ...], dimensions: tuple[str, ...] | None) -> Numbers:
    """Read a caller's vectors, with their columns in the order of the training rows'
    `dimensions`."""
    rows = given.index if isinstance(given := as_pandas(given), pd.DataFrame) else None
    if rows is not None and dimensions is not None:
        given = in_order(given, dimensions)
    elif rows is not None and not in_order(given, ()).columns.equals(given.columns):
        raise InputError(
            "The columns are not in the order of their numbers, and this model does not know "
            "those of its training rows. Give them in that order, as an array or an .npy file."
        )
    values = as_matrix(given, "The embedding")
    if (8 * values.shape[1],) == shape and are_bytes(values):
        values = as_bits(values)
    _require_shape(values, shape, "embeddings")
    require_finite(values, "The embedding", pd.RangeIndex(len(values)) if rows is None else rows)
    return values


def _require_shape(values: np.ndarray, shape: tuple[int, ...], noun: str) -> None:
    if values.shape[1:] != shape:
        raise InputError(
            f"Each of this model's {noun} has the shape {shape}, and these have {values.shape[1:]}."
        )
