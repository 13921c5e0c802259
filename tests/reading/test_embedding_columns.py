"""The embedding is read as it was stored, or refused. Nothing else is audited in its place."""

import base64

import numpy as np
import pandas as pd
import pytest
import torch

from unleak.data.files import Names, read_submission
from unleak.errors import InputError
from unleak.reading.arrays import VectorFile
from unleak.reading.bits import unpacked

RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 8)).astype(np.float32)
SPARSE = X * (X > 0)
BESIDE = pd.DataFrame({"attribute": ["f", "m"] * 60, "tokens": RNG.integers(400, size=120)})


@pytest.fixture
def read(tmp_path):
    def call(columns, embedding=None):
        BESIDE.assign(**columns).to_parquet(tmp_path / "e.parquet")
        return read_submission(tmp_path / "e.parquet", Names({}, embedding)).vectors

    return call


def spark(x):
    places = np.flatnonzero(x)
    return {"type": 0, "size": len(x), "indices": places, "values": x[places]}


def printed_by_spark(x):
    return f"({len(x)},{np.flatnonzero(x).tolist()},{x[x != 0].tolist()})"


@pytest.mark.parametrize(
    ("write", "matrix"),
    [
        (np.ndarray.tobytes, X),
        (np.ndarray.tobytes, SPARSE),
        (lambda x: base64.b64encode(x).decode(), X),
        (lambda x: base64.urlsafe_b64encode(x).decode().rstrip("="), X),
        (base64.b64encode, X),
        (lambda x: str(x.tolist()).encode(), X),
        (lambda x: {"type": 1, "size": None, "indices": None, "values": x}, X),
        (lambda x: {"data": x}, X),
        (spark, SPARSE),
        (printed_by_spark, SPARSE),
        (lambda x: "".join(map(str, x)), (np.hstack([X, -X, X]) > 0).astype(int)),
    ],
    ids=range(11),
)
def test_each_stored_form_gives_the_vectors(read, write, matrix):
    np.testing.assert_array_equal(read({"v": list(map(write, matrix))}), matrix)


@pytest.mark.parametrize(
    "write",
    [
        lambda x: x.astype(np.float64).tobytes(),
        lambda x: x.astype(np.float16).tobytes(),
        lambda x: torch.tensor(x).bfloat16().view(torch.int16).numpy().tobytes(),
        lambda x: x.astype(">f4").tobytes(),
        lambda x: base64.b64encode(x.astype(np.float16)).decode(),
        lambda x: x.tobytes().hex(),
        lambda x: "|".join(map(str, x)),
    ],
    ids=range(7),
)
@pytest.mark.parametrize("more", [{}, {"price": X[:, 0], "height": X[:, 1]}], ids=["alone", "two"])
def test_numbers_beside_a_column_that_cannot_be_read_are_not_audited(read, write, more):
    columns = {"v": [write(np.tile(x, 3)) for x in X]} | more
    with pytest.raises(InputError, match=r'"v" (may be the embedding|cannot be read)'):
        read(columns)
    with pytest.raises(InputError, match=r"float32|not a list of numbers"):
        read(columns, "v")


@pytest.mark.parametrize("columns", [{}, {"text": "hello there"}, {"v": None}])
def test_a_lone_count_is_no_embedding(read, columns):
    with pytest.raises(InputError, match="may be no embedding"):
        read(columns)


def test_a_column_whose_first_cells_are_empty_is_not_passed_over(read):
    with pytest.raises(InputError, match=r"v is empty.* row 1"):
        read({"v": [None] * 10 + list(X[10:])})


def named(*names):
    return {name: X[:, place] for place, name in enumerate(names)}


def test_two_columns_that_look_numbered_push_out_no_others(read):
    assert read(named("centre", "Q25", "Q75", "skew")).shape[1] == 5
    for columns in (named("centre", "F1", "F2"), named("a", "b") | {"place": list(X[:, :2])}):
        with pytest.raises(InputError, match="could take in other numbers"):
            read(columns)
    assert read(named("centre", "F1", "F2"), "*").shape[1] == 4
    assert read(named("centre", "F1", "F2"), "F").shape[1] == 2
    assert read(named("price", "dim_0", "dim_1")).shape[1] == 2


BITS = RNG.normal(size=(2000, 256)) + RNG.normal(size=256) > 0


@pytest.mark.parametrize(
    "packed",
    [
        np.packbits(BITS, axis=1),
        (np.packbits(BITS, axis=1).astype(int) - 128).astype(np.int8),
        np.packbits(BITS, axis=1).view(np.uint64),
    ],
    ids=["uint8", "int8", "uint64"],
)
def test_packed_bits_are_read_as_bits(tmp_path, packed):
    np.save(tmp_path / "v.npy", packed)
    found = VectorFile(tmp_path / "v.npy").read()
    np.testing.assert_array_equal(found.numbers, BITS)
    assert "read as 256 bits" in found.notes[0]


@pytest.mark.parametrize(
    "numbers",
    [
        128 + 35 * RNG.normal(size=(2000, 32)),
        35 * RNG.normal(size=(2000, 32)),
        RNG.exponential(30, (2000, 32)),
        255.0 * (RNG.random((2000, 32)) < 0.2),
        RNG.integers(2, size=(2000, 32)),
    ],
    ids=["uint8", "int8", "counts", "pixels", "bits"],
)
def test_bytes_that_are_quantities_stay_numbers(numbers):
    low, high = (-128, 127) if numbers.mean() < 0.4 else (0, 255)
    matrix = numbers.round().clip(low, high).astype(np.float32)
    assert unpacked(matrix)[0] is matrix
