"""The one reader of a file of vectors. Formats are told apart by content, and none is unpickled."""

import shlex
import zipfile
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from unleak.errors import InputError
from unleak.reading import limits
from unleak.reading.bits import unpacked
from unleak.reading.dimensions import VECTOR_NAMES, embedding_in, find_embedding
from unleak.reading.lines import read_lines
from unleak.reading.names import called, plain, require_column
from unleak.reading.tables import read_chunks, reading
from unleak.reading.vectors import as_array, as_matrix, as_numbers, require_matrix

_PICKLE_STARTS = (b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05")
_FROM_TORCH = "torch.load(sys.argv[1], 'cpu', weights_only=True).detach().float()"
_FROM_PICKLE = "np.load(sys.argv[1], allow_pickle=True)"


@dataclass(frozen=True)
class Vectors:
    """Some rows of a file of vectors, counted from 1."""

    numbers: pd.DataFrame
    """The vectors. Only a table's columns have names."""
    beside: pd.DataFrame
    """The file's other columns, such as ids."""
    notes: tuple[str, ...] = ()

    def in_order(self, order: NDArray[np.intp] | None, index: pd.Index) -> "Vectors":
        """Order the vectors as the rows of their table, whose `index` they get."""
        parts = (
            part if order is None else part.iloc[order] for part in (self.numbers, self.beside)
        )
        numbers, beside = (part.set_axis(index) for part in parts)
        return Vectors(numbers, beside, self.notes)


@dataclass(frozen=True)
class VectorFile:
    path: Path
    named: str | None = None
    """The embedding's column or array."""
    encoding: str | None = None
    ignored: Collection[str] = ()
    """Columns that are no part of the embedding."""
    ids: Collection[str] = ()
    """Columns that may hold ids, whatever they are called: those of the vectors' table."""
    expected: Sequence[str] = ()
    """The columns that a model was fitted on. If the file has them all, they are the embedding."""
    ask: str = "Save the embedding alone as .npy, or as a column of lists called embedding."
    """The way out where its columns are in doubt."""

    def read(self, chosen: NDArray[np.bool_] | None = None) -> Vectors:
        """Read all rows into memory, or those that are `chosen`, and unpack any packed bits."""
        numbers, beside, rows = [], [], 0
        if chosen is None:
            with reading(self.path):
                limits.require_size(self.path.stat().st_size)
        for chunk in self.chunks():
            kept = slice(None) if chosen is None else chosen[chunk.numbers.index - 1]
            numbers.append(chunk.numbers[kept])
            beside.append(chunk.beside[kept])
            with reading(self.path):
                limits.require_shape(rows := rows + len(numbers[-1]), chunk.numbers.shape[1])
        whole = pd.concat(numbers)
        with reading(self.path):
            bits, notes = unpacked(whole.to_numpy())
        whole = pd.DataFrame(bits, whole.index) if notes else whole
        return Vectors(whole, pd.concat(beside), (*chunk.notes, *notes))

    def beside(self) -> pd.DataFrame:
        """The other columns of all rows, without holding the vectors in memory."""
        return pd.concat(chunk.beside for chunk in self.chunks())

    def chunks(self) -> Iterator[Vectors]:
        """Read the vectors a few MB at a time."""
        start = 1
        for chunk in self._chunks():
            rows = range(start, start := start + len(chunk.numbers))
            yield Vectors(chunk.numbers.set_axis(rows), chunk.beside.set_axis(rows), chunk.notes)

    def _chunks(self) -> Iterator[Vectors]:
        with reading(self.path):
            if (found := self._without_header()) is not None:
                yield from self._slices(*found)
                return
        columns: list[str] = []
        for table in read_chunks(self.path, self.named or VECTOR_NAMES[0], encoding=self.encoding):
            cells = table.cells
            with reading(self.path):
                if not columns:
                    _require_header(cells.columns)
                    columns, notes = self._columns(cells)
                vectors = embedding_in(cells, columns)
            numbers = pd.DataFrame(vectors, columns=columns if len(columns) > 1 else None)
            yield Vectors(numbers, cells.drop(columns=columns), notes)

    def _columns(self, cells: pd.DataFrame) -> tuple[list[str], tuple[str, ...]]:
        wanted = set(map(plain, self.expected))
        own = [column for column in cells.columns if plain(column) in wanted]
        if wanted and len(own) == len(wanted) and self.named is None:
            return own, ()
        kept = cells.drop(columns=[c for n in self.ignored for c in called(cells.columns, n)])
        return find_embedding(kept, self.named, self.ask, self.ids)

    def _without_header(self) -> tuple[np.ndarray, pd.DataFrame] | None:
        if (arrays := read_arrays(self.path)) is None:
            return None if self.path.is_dir() else read_lines(self.path, self.encoding)
        stored = arrays.pop(vector_key(arrays, self.named))
        require_matrix(stored, "The embedding")
        beside = {key: array for key, array in arrays.items() if array.shape == stored.shape[:1]}
        return stored, pd.DataFrame(beside, range(len(stored)))

    def _slices(self, stored: np.ndarray, beside: pd.DataFrame) -> Iterator[Vectors]:
        step = max(1, limits.CHUNK_BYTES // max(1, stored[:1].nbytes))
        for start in range(0, max(1, len(stored)), step):
            # A map of its own for each slice, as one map would hold on to all that it read.
            whole = np.load(self.path, mmap_mode="r") if isinstance(stored, np.memmap) else stored
            numbers = pd.DataFrame(as_matrix(whole[start : start + step], "The embedding"))
            yield Vectors(numbers, beside[start : start + step])


def vector_key(arrays: Mapping[str, np.ndarray], named: str | None) -> str:
    if named:
        return require_column(arrays, named)
    keys = [key for key in arrays if plain(key) in VECTOR_NAMES]
    keys = keys or [key for key in arrays if arrays[key].ndim == 2 or len(arrays) == 1]
    if len(keys) != 1:
        raise InputError(f'its arrays are {", ".join(arrays) or "none"}. Call one "embedding".')
    return keys[0]


def read_arrays(path: Path) -> dict[str, np.ndarray] | None:
    """Read the arrays of an .npy, .npz or safetensors file.

    None for another file, which may be a table.
    """
    if path.is_dir():
        return None
    with path.open("rb") as file:
        start = file.read(9)
    # An .npy file is mapped, and can be read a part at a time.
    if not (is_mapped := start.startswith(b"\x93NUMPY")):
        limits.require_size(path.stat().st_size)
    members = _members(path) if start.startswith(b"PK") else []
    try:
        if start[4:] == b"\0\0\0\0{":
            # Through torch, as NumPy has no bfloat16.
            with safe_open(path, "pt") as tensors:
                arrays = {key: as_array(tensors.get_tensor(key)) for key in tensors.offset_keys()}
        elif is_mapped:
            arrays = {VECTOR_NAMES[0]: np.load(path, mmap_mode="r")}
        elif any(name.endswith(".npy") for name in members):
            with np.load(path, allow_pickle=False) as archive:
                arrays = {key: np.asarray(array) for key, array in archive.items()}
        else:
            _refuse_pickles(path, start, members)
            return None
    except InputError:
        raise
    except (ValueError, MemoryError, OverflowError, SafetensorError) as error:
        if "object" not in str(error).lower():
            raise InputError("it is damaged or cut short. Save it again.") from None
        raise InputError(
            "it holds ragged rows or other Python objects, and opening those can run code. Save "
            "the embeddings as one array of numbers, and texts with .astype(str)."
        ) from None
    for array in arrays.values():
        rows, columns = (*array.shape, 1, 1)[:2]
        limits.require_shape(1 if is_mapped else rows, columns)
    return arrays


def _members(path: Path) -> list[str]:
    if not zipfile.is_zipfile(path):
        return []
    with zipfile.ZipFile(path) as archive:
        limits.require_size(sum(member.file_size for member in archive.infolist()))
        return archive.namelist()


def _refuse_pickles(path: Path, start: bytes, members: list[str]) -> None:
    is_torch = any(name.endswith("/data.pkl") for name in members) or b"\x8a\nl\xfc" in start
    if is_torch or start.startswith(_PICKLE_STARTS):
        imports, load = (", torch", _FROM_TORCH) if is_torch else ("", _FROM_PICKLE)
        raise InputError(
            "it is a pickle, and opening one can run code. If you trust it, save it as .npy:\n"
            f'python -c "import sys, numpy as np{imports}; '
            f"np.save(sys.argv[1] + '.npy', {load})\" {shlex.quote(str(path))}"
        )


def _require_header(columns: pd.Index) -> None:
    """Numbers name columns only if they are whole, and rise or leave none out."""
    numbers = as_numbers(columns[columns != ""].to_series())
    if numbers is not None and len(numbers):
        is_counted = (np.diff(numbers) > 0).all() or (np.diff(np.sort(numbers)) == 1).all()
        if (numbers % 1).any() or not is_counted:
            raise InputError("its first row is a vector. Put a header above it.")
