"""Vectors in a file of their own: NumPy's formats, or a table."""

import zipfile
from pathlib import Path

import numpy as np

from unleak.errors import InputError
from unleak.reading.dimensions import VECTOR_NAMES, find_embedding
from unleak.reading.limits import require_size
from unleak.reading.tables import read_user_table, reading
from unleak.reading.vectors import Numbers, as_matrix, as_numbers


def read_vectors(path: Path) -> Numbers:
    """Told apart by content, as the store's copy has no ending."""
    with reading(path), path.open("rb") as file:
        is_array = file.read(6) == b"\x93NUMPY"
        if is_array or (zipfile.is_zipfile(file) and _holds_arrays(path)):
            arrays = read_arrays(path)
            named = [key for key in arrays if key in VECTOR_NAMES]
            keys = named or [key for key in arrays if arrays[key].ndim == 2]
            if len(keys) != 1:
                raise InputError(f'its arrays are {", ".join(arrays)}. Call one "embedding".')
            return as_matrix(arrays[keys[0]], "The embedding")
    cells = read_user_table(path, VECTOR_NAMES[0]).cells
    with reading(path):
        header = cells.columns.to_series()
        if header.str.contains(r"\.").any() and as_numbers(header) is not None:
            raise InputError("its first row is a vector. Put a header above it.")
        return find_embedding(cells, None, "Keep the embedding's columns alone.")[0]


def _holds_arrays(path: Path) -> bool:
    with zipfile.ZipFile(path) as archive:
        require_size(sum(member.file_size for member in archive.infolist()))
        return any(name.endswith(".npy") for name in archive.namelist())


def read_arrays(path: Path) -> dict[str, np.ndarray]:
    try:
        loaded = np.load(path, allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            return {"embedding": loaded}
        with loaded:
            return {key: np.asarray(array) for key, array in loaded.items()}
    except (ValueError, zipfile.BadZipFile) as error:
        if "Object arrays" not in str(error):
            raise InputError("it is damaged, or is no NumPy file.") from None
        raise InputError(
            "it holds ragged rows or other Python objects, and opening those can run code. Save "
            "the embeddings as one array of numbers, and texts with .astype(str)."
        ) from None
