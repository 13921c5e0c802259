"""The `tokenize` job of a table or of images. All that it fits, it fits on training rows."""

from itertools import chain

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from unleak.data.dataset import FEATURE, IMAGE
from unleak.data.rare import is_rare, least_people, people_of
from unleak.errors import InputError
from unleak.store.data_records import LEAST_PEOPLE, FeaturesRecord, Scaling

_WHITE = 255


def encode_table(
    rows: pd.DataFrame, standardize: bool, is_private: bool = False
) -> tuple[pa.Array, FeaturesRecord]:
    """Turn a table's columns into features.

    In a private table, a category of few people is unknown.
    """
    columns = rows.filter(regex=f"^{FEATURE}").rename(columns=lambda c: c.removeprefix(FEATURE))
    training = columns[rows["split"] == "train"]
    measured = training.select_dtypes("number")
    people = people_of(rows[rows["split"] == "train"])

    def scaling(column: pd.Series) -> Scaling:
        values = column.dropna()
        if standardize and is_private and people[values.index].nunique() < least_people(people):
            # Their mean would be all but their own value.
            return Scaling(
                mean=0, std=10 ** np.round(np.log10(values.abs().to_numpy().max(initial=1)))
            )
        return _scaling(values.to_numpy()) if standardize else Scaling(mean=0, std=1)

    numbers = {str(name): scaling(column) for name, column in measured.items()}
    gaps = tuple(measured.columns[measured.isna().any()])
    categories = {
        str(name): tuple(sorted(column[~(is_private & is_rare(column, people))].unique()))
        for name, column in training.select_dtypes(exclude="number").items()
    }
    width = len(numbers) + len(gaps) + sum(map(len, categories.values()))
    if not width:
        raise InputError(
            f"No value of the features is shared by {LEAST_PEOPLE} people among the training rows. "
            "Name features that are no ids."
        )
    record = FeaturesRecord(shape=(width,), numbers=numbers, gaps=gaps, categories=categories)
    return _lists(feature_values(columns, record)), record


def feature_values(columns: pd.DataFrame, record: FeaturesRecord) -> NDArray[np.float32]:
    """Numbers, with the mean for a missing one; whether each is missing; and one indicator for
    each category of the training rows."""
    parts = chain(
        (((columns[name] - s.mean) / s.std).fillna(0) for name, s in record.numbers.items()),
        (columns[name].isna() for name in record.gaps),
        (columns[name] == value for name, known in record.categories.items() for value in known),
    )
    values = np.empty((len(columns), *record.shape), np.float32)
    for place, part in enumerate(parts):
        values[:, place] = part
    return values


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
    if not values.size:
        return Scaling(mean=0, std=1)
    return Scaling(mean=float(values.mean()), std=float(values.std()) or 1)


def _lists(matrix: NDArray[np.number]) -> pa.Array:
    return pa.FixedSizeListArray.from_arrays(pa.array(matrix.ravel()), matrix.shape[1])
