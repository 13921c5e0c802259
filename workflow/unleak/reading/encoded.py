"""Vectors that are stored as no plain list: Spark's structs, and float32 as bytes or base64."""

import base64
import binascii
import json
import re
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from unleak.reading import limits

_BASE64 = re.compile(r"[A-Za-z0-9+/_-]{11,}={0,2}")
_PRINTED_SPARSE = re.compile(r"\(\s*(\d+)\s*,\s*(\[[^\]]*\])\s*,\s*(\[[^\]]*\])\s*\)")
_SMALLEST, _LARGEST = 1e-15, 1e9
_LEAST_TO_COMPARE = 32


def is_spark_vector(cell: Any) -> bool:
    if isinstance(cell, Mapping):
        return {"type", "values"} <= cell.keys() <= {"type", "size", "indices", "values"}
    return isinstance(cell, str) and bool(_PRINTED_SPARSE.fullmatch(cell.strip()))


def spark_vector(cell: Any) -> Any:
    """The numbers of a Spark vector, with the zeros of a sparse one.

    A malformed one raises a ValueError.
    """
    if isinstance(cell, str):
        size, indices, values = map(json.loads, _PRINTED_SPARSE.findall(cell)[0])
    elif cell["type"] == 1:
        return cell["values"]
    else:
        size, indices, values = cell.get("size"), cell.get("indices"), cell["values"]
    limits.require_shape(1, int(size))
    vector, places = np.zeros(int(size)), np.asarray(indices, np.int64)
    if len(places) != len(values) or ((places < 0) | (places >= size)).any():
        raise ValueError
    vector[places] = values
    return vector


def as_bytes(cell: Any) -> bytes | None:
    """The bytes of a binary cell or of base64. None for any other cell."""
    if isinstance(cell, bytes):
        return cell
    if not (isinstance(cell, str) and _BASE64.fullmatch(text := cell.strip())):
        return None
    try:
        return base64.urlsafe_b64decode(text + "==")
    except binascii.Error:
        return None


def float32_rows(cells: pd.Series) -> list[NDArray[np.float32]] | None:
    """Each cell's bytes as little-endian float32, or None if they seem to be anything else.

    Any four bytes are some float32. Read so, other types come out absurdly large or small, or lose
    half of their dimensions, and a probe would then find nothing in them.
    """
    contents = [as_bytes(cell) or b"" for cell in cells]
    if not all(content and len(content) % 4 == 0 for content in contents):
        return None
    whole = b"".join(contents)
    sizes = np.abs(np.frombuffer(whole, "<f4"))
    sizes = sizes[np.isfinite(sizes) & (sizes != 0)]
    are_odd = (sizes < _SMALLEST) | (sizes > _LARGEST)
    if are_odd.sum() > 0.01 * len(sizes) or _are_half_floats(whole):
        return None
    return [np.frombuffer(content, "<f4") for content in contents]


def _are_half_floats(content: bytes) -> bool:
    """The lower half of a float32 is noise. If it looks like the upper half, both are numbers."""
    lower, upper = (
        half[half != 0] >> 8 & 0x7F for half in np.frombuffer(content, "<u2").reshape(-1, 2).T
    )
    if min(len(lower), len(upper)) < _LEAST_TO_COMPARE:
        return False
    low, high = (np.bincount(half, minlength=128) / len(half) for half in (lower, upper))
    return bool(np.minimum(low, high).sum() > 0.5)
