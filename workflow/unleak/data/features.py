"""The `tokenize` job of a table or of images. All that it fits, it fits on training rows."""

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from unleak.data.dataset import FEATURE, IMAGE
from unleak.storage.data_records import FeaturesRecord, Scaling

_WHITE = 255


def encode_table(rows: pd.DataFrame, standardize: bool) -> tuple[pa.Array, FeaturesRecord]:
    """Numbers come first, and then one indicator for each category of the training rows."""
    columns = rows.filter(regex=f"^{FEATURE}").rename(columns=lambda c: c.removeprefix(FEATURE))
    training = columns[rows["split"] == "train"]
    numbers = {
        str(name): _scaling(column.to_numpy()) if standardize else Scaling(mean=0, std=1)
        for name, column in training.select_dtypes("number").items()
    }
    categories = {
        str(name): tuple(sorted(column.unique()))
        for name, column in training.select_dtypes(exclude="number").items()
    }
    values = np.column_stack(
        [(columns[name] - scale.mean) / scale.std for name, scale in numbers.items()]
        + [columns[name] == value for name, known in categories.items() for value in known]
    ).astype(np.float32)
    record = FeaturesRecord(shape=values.shape[1:], numbers=numbers, categories=categories)
    return _lists(values), record


def encode_images(
    rows: pd.DataFrame, shape: tuple[int, ...], standardize: bool
) -> tuple[pa.Array, FeaturesRecord]:
    """Pixels stay bytes, a quarter of the size of floats. Each batch is scaled as it is cut."""
    pixels = np.frombuffer(b"".join(rows[IMAGE]), np.uint8).reshape(len(rows), shape[0], -1)
    training = pixels[rows["split"] == "train"]
    channels = tuple(
        _scaling(training[:, channel]) if standardize else Scaling(mean=0, std=_WHITE)
        for channel in range(shape[0])
    )
    return _lists(pixels.reshape(len(rows), -1)), FeaturesRecord(shape=shape, channels=channels)


def _scaling(values: NDArray[np.number]) -> Scaling:
    return Scaling(mean=float(values.mean()), std=float(values.std()) or 1)


def _lists(matrix: NDArray[np.number]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])
