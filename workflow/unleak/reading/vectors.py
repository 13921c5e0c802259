"""A matrix of finite numbers from what users hand over, or the reason why there is none."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from unleak.errors import InputError
from unleak.reading.encoded import as_bytes, float32_rows, is_spark_vector, spark_vector
from unleak.store.embeddings import Matrix

Mask = NDArray[np.bool_]
Numbers = NDArray[np.floating]

_DECIMAL_COMMA = r"^([-+]?\d+),(\d+(?:[eE][-+]?\d+)?)$"
_WRAPPING = re.compile(r",\s*\w+=(\(.*?\)|[^,)]*)|(?<![\w.])[A-Za-z][\w.]*\(|[()]")
"""What Python prints around numbers, as in `np.float32(1)` or `tensor([1], device='cuda:0')`."""
BIT_STRING = re.compile(r"[01]{16,}")
"""A binary vector, as PostgreSQL prints one."""
_MOST_LOST = 1e-3
"""The largest share of a column's spread that may be lost to float32 rounding."""


def as_array(given: Any) -> Any:
    """A tensor of any library as a NumPy array, and anything else as it is."""
    if hasattr(given, "detach"):
        is_short = given.is_floating_point() and given.element_size() < 4
        return (given.float() if is_short else given).numpy(force=True)[()]
    if hasattr(given, "__array__") and not isinstance(given, pd.Series | pd.DataFrame | np.generic):
        given = np.asarray(given)
        # NumPy keeps a bfloat16, which is the upper half of a float32, as two bytes of no type.
        if given.dtype.str[1:] == "V2":
            return (given.view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    return given


def as_matrix(given: Any, name: str) -> Numbers:
    """Make a matrix from an array, a frame, or a sequence of vectors.

    One number a row is one dimension.
    """
    given = as_array(given)
    if isinstance(given, np.ndarray) and given.dtype == object and given.ndim == 2:
        given = pd.DataFrame(given)
    if isinstance(given, pd.DataFrame):
        has_lists = given.shape[1] == 1 and given.iloc[:1, 0].map(np.ndim).any()
        return from_lists(given.iloc[:, 0]) if has_lists else from_columns(given)
    if isinstance(given, np.ndarray) and given.dtype.kind in "fiubc":
        require_matrix(given, name)
        matrix = given[:, None] if given.ndim == 1 else given
        if _are_words_of_bits(matrix):
            matrix = np.ascontiguousarray(matrix).view(np.uint8)
        return matrix.astype(np.promote_types(matrix.dtype, np.float32), copy=False)
    if isinstance(given, str) or not isinstance(given, Sequence | np.ndarray | pd.Series):
        raise InputError(f"{name} should be an array of numbers, not {type(given).__name__}.")
    cells = given if isinstance(given, pd.Series) else pd.Series(list(given), dtype=object)
    return from_lists(cells.rename(name))


def _are_words_of_bits(matrix: np.ndarray) -> bool:
    """No count uses the highest of 32 or 64 bits, and as a float a word would lose its lowest."""
    is_long = matrix.dtype.kind == "u" and matrix.itemsize >= 4
    return is_long and matrix.max(initial=0) > np.iinfo(matrix.dtype).max // 2


def require_matrix(array: np.ndarray, name: str) -> None:
    if array.ndim not in (1, 2) or 0 in array.shape[1:] or array.dtype.kind == "c":
        raise InputError(
            f"{name} should be (rows, dimensions) of real numbers, not {array.shape} of "
            f"{array.dtype}."
        )


def from_lists(cells: pd.Series) -> Numbers:
    """Read a column in which each cell is a vector, its text or its bytes."""
    cells = without_text_as_bytes(cells)
    vectors = _from_bytes(cells) or [_vector(cell, cells.name, row) for row, cell in cells.items()]
    for row, vector in zip(cells.index, vectors, strict=True):
        if len(vector) != len(vectors[0]):
            raise InputError(
                f"{cells.name} is ragged: row {row} has {len(vector)} numbers, and row "
                f"{cells.index[0]} has {len(vectors[0])}."
            )
    return np.stack(vectors) if vectors else np.empty((0, 1))


def without_text_as_bytes(cells: pd.Series) -> pd.Series:
    is_text = (isinstance(c, bytes) and c.isascii() and b"\0" not in c for c in cells)
    return cells.map(bytes.decode) if all(is_text) else cells


def _from_bytes(cells: pd.Series) -> Sequence[Numbers] | None:
    """None unless the first cell is binary, or base64 that is no number."""
    first = next(iter(cells), None)
    if as_bytes(first) is None or (isinstance(first, str) and first.isdigit()):
        return None
    if (vectors := float32_rows(cells)) is not None:
        return vectors
    for row, cell in cells.items():
        if not (content := as_bytes(cell)) or len(content) != len(as_bytes(first) or b""):
            raise InputError(f"{cells.name} is empty, or of another length, in row {row}.")
    raise InputError(
        f"{cells.name} holds bytes that are not little-endian float32. Decode them as the type "
        "that they are, as with numpy.frombuffer, and save the vectors as .npy."
    )


def printed_items(text: str) -> list[str]:
    """The numbers of a printed vector, each as text."""
    if "(" in text:
        text = _WRAPPING.sub("", text)
    text = text.strip("[]{} \t\r\n").replace("null", "nan").replace("None", "nan")
    # Where no point is, and something else parts the numbers, a comma is the decimal mark.
    if "." not in text and re.search(r"[\s;]", text):
        text = re.sub(r"(?<=\d),(?=\d)", ".", text)
    return re.split(r"\s*[,;]\s*|\s+", text) if text else []


def _vector(cell: Any, name: object, row: object) -> Numbers:
    if isinstance(cell, str) and BIT_STRING.fullmatch(cell):
        cell = list(cell)
    if isinstance(cell, str) and not is_spark_vector(cell):
        is_open = any(cell.count(left) != cell.count(right) for left, right in ("[]", "()", "{}"))
        if is_open or "..." in cell or "…" in cell:
            raise InputError(f"{name} is cut short in row {row}. Save the vectors whole.")
        cell = printed_items(cell)
    try:
        cell = spark_vector(cell) if is_spark_vector(cell) else cell
        vector = np.atleast_1d(np.asarray([] if cell is None else as_array(cell)))
        vector = vector if vector.dtype == np.float32 else np.asarray(vector, np.float64)
    except (ValueError, TypeError):
        raise InputError(f"{name} is not a list of numbers in row {row}.") from None
    if vector.ndim != 1 or not len(vector):
        raise InputError(f"{name} is empty, or not a flat list of numbers, in row {row}.")
    return vector


def from_columns(frame: pd.DataFrame) -> Numbers:
    matrix = np.empty(frame.shape, np.float64)
    for place, (name, cells) in enumerate(frame.items()):
        if (numbers := as_numbers(cells)) is None:
            row = next(row for row in cells.index if as_numbers(cells.loc[[row]]) is None)
            raise InputError(f'Column "{name}" has "{cells[row]}" in row {row}, not a number.')
        matrix[:, place] = numbers
    return matrix


def as_numbers(cells: pd.Series) -> Numbers | None:
    """Read the cells as numbers. That gives None if some cell is no number. An empty one is NaN."""
    if pd.api.types.is_numeric_dtype(cells):
        return cells.to_numpy(np.float64, na_value=np.nan)
    if cells.dtype == object and any(isinstance(cell, bytes) for cell in cells):
        return None
    texts = pc.utf8_trim_whitespace(pa.array(cells.astype(str)))
    texts = pc.if_else(pc.equal(texts, ""), None, texts)
    # A comma is a decimal mark only in a column where no point is.
    if not pc.any(pc.match_substring(texts, ".")).as_py():
        texts = pc.replace_substring_regex(texts, _DECIMAL_COMMA, r"\1.\2")
    try:
        return np.asarray(pc.cast(texts, pa.float64()))
    except pa.ArrowInvalid:
        return None


def require_finite(matrix: Numbers, name: str, rows: pd.Index) -> None:
    # Through each row's extremes, as a mask of all cells could take gigabytes.
    extremes = matrix.min(axis=1, initial=0), matrix.max(axis=1, initial=0)
    broken = np.flatnonzero(~np.isfinite(extremes).all(axis=0))
    if len(broken):
        raise InputError(
            f"{name} has NaN, infinite or empty values in {len(broken):,} of {len(rows):,} rows, "
            f"first in row {rows[broken[0]]}. Mend or remove those rows."
        )


def in_float32(matrix: Numbers) -> tuple[Matrix, bool]:
    """The matrix, and whether it had to be standardised, lest rounding hide what it holds."""
    if matrix.dtype == np.float32:
        return np.ascontiguousarray(matrix, np.float32), False
    with np.errstate(over="ignore"):
        rounded = matrix.astype(np.float32, order="C")
    spread = np.ptp(matrix, axis=0)
    lost = np.abs(rounded - matrix).max(axis=0)
    if np.isfinite(lost).all() and (lost <= _MOST_LOST * spread)[spread > 0].all():
        return rounded, False
    standardised = (matrix - matrix.mean(axis=0)) / np.where(spread > 0, spread, 1)
    return standardised.astype(np.float32, order="C"), True
