"""One set of vectors, saved in each of the usual ways."""

import json
import pickle
import runpy
import shlex
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import save_file

from unleak.errors import InputError
from unleak.reading import limits
from unleak.reading.arrays import VectorFile

# Sixteenths, which every type of float holds and prints exactly.
X = np.random.default_rng(0).integers(-40, 40, (9, 12)).astype(np.float32) / 16
T = torch.tensor(X)
FRAME = pd.DataFrame(X)

FILES = {
    "npy": lambda file: np.save(file, X),
    "float16 npy": lambda file: np.save(file, X.astype(np.float16)),
    "big-endian npy by column": lambda file: np.save(file, np.asfortranarray(X, ">f8")),
    "bfloat16 npy": lambda file: np.save(file, T.bfloat16().view(torch.int16).numpy().view("V2")),
    "npz": lambda file: np.savez_compressed(file, X, ids=np.arange(9)),
    "npz by name": lambda file: np.savez(file, other=X[:, :2], Embeddings=X),
    "safetensors": lambda file: save_file({"x": T.half()}, file.name),
    "bfloat16 safetensors": lambda file: save_file({"x": T.bfloat16()}, file.name),
    "csv with index": FRAME.to_csv,
    "csv without index": lambda file: FRAME.to_csv(file, index=False),
    "csv without header": lambda file: FRAME.to_csv(file, header=False),
    "German csv": lambda file: FRAME.to_csv(file, sep=";", decimal=",", index=False),
    "German csv without header": lambda file: FRAME.to_csv(
        file, sep=";", decimal=",", header=False
    ),
    "savetxt": lambda file: np.savetxt(file, X),
    "lines of lists": lambda file: file.write("\n".join(map(str, X.tolist())).encode()),
    "json lines": lambda file: pd.DataFrame({"v": list(X)}).to_json(
        file, orient="records", lines=True
    ),
    "float16 parquet": lambda file: FRAME.astype(np.float16).add_prefix("e").to_parquet(file),
    "float16 lists": lambda file: pd.DataFrame({"v": list(X.astype(np.float16))}).to_parquet(file),
}
PRINTS = {
    "json": lambda x: json.dumps(x.tolist()),
    "print": str,
    "repr": repr,
    "list of scalars": lambda x: str(list(x)),
    "tuple": lambda x: str(tuple(x.tolist())),
    "tensor": lambda x: str(torch.tensor(x)),
    "tensor with a gradient": lambda x: str(torch.tensor(x, requires_grad=True).half()[None]),
    "list of tensors": lambda x: str(list(torch.tensor(x).half())),
    "pgvector": lambda x: f"[{','.join(map(str, x))}]",
    "postgres": lambda x: f"{{{','.join(map(str, x))}}}",
    "spaces": lambda x: " ".join(map(str, x)),
    "commas": lambda x: ",".join(map(str, x)),
    "decimal commas and spaces": lambda x: " ".join(map(str, x)).replace(".", ","),
    "decimal commas and semicolons": lambda x: ";".join(map(str, x)).replace(".", ","),
}


def read_vectors(path):
    return VectorFile(path).read().numbers


def saved(tmp_path, save):
    with (tmp_path / "my $vectors").open("wb") as file:
        save(file)
    return tmp_path / "my $vectors"


@pytest.mark.parametrize("way", FILES)
def test_every_file_gives_the_same_vectors(tmp_path, way):
    np.testing.assert_array_equal(read_vectors(saved(tmp_path, FILES[way])), X)


@pytest.mark.parametrize("way", PRINTS)
def test_every_print_gives_the_same_vectors_and_no_other_column_is_taken(tmp_path, way):
    table = pd.DataFrame({"age": 40, "phone": "01 23 45 67", "v": list(map(PRINTS[way], X))})
    np.testing.assert_array_equal(read_vectors(saved(tmp_path, table.to_csv)), X)


@pytest.mark.parametrize("show", [str, repr, lambda x: str(torch.tensor(x))])
def test_a_print_that_left_numbers_out_is_refused(tmp_path, show):
    table = pd.DataFrame({"age": 40, "v": [show(np.linspace(0, 1, 1024))] * 3})
    with pytest.raises(InputError, match="v is cut short in row 2"):
        read_vectors(saved(tmp_path, table.to_csv))


@pytest.mark.parametrize("way", ["npy", "bfloat16 npy", "csv with index"])
def test_vectors_come_a_few_at_a_time(tmp_path, monkeypatch, way):
    monkeypatch.setattr(limits, "CHUNK_BYTES", 100)
    chunks = [chunk.numbers for chunk in VectorFile(saved(tmp_path, FILES[way])).chunks()]
    assert len(chunks) > 2
    assert pd.concat(chunks).index.tolist() == list(range(1, 10))
    np.testing.assert_array_equal(pd.concat(chunks), X)


@pytest.mark.parametrize("way", ["npy", "npz", "safetensors"])
@pytest.mark.parametrize("limit", ["MOST_BYTES", "MOST_COLUMNS", "MOST_CELLS"])
def test_arrays_have_the_limits_of_tables(tmp_path, monkeypatch, way, limit):
    monkeypatch.setattr(limits, limit, 11)
    with pytest.raises(InputError, match="the limit"):
        read_vectors(saved(tmp_path, FILES[way]))


@pytest.mark.parametrize("way", ["npy", "npz", "safetensors"])
@pytest.mark.parametrize("kept", [0, 3, 20, 150])
def test_a_file_that_is_cut_short_is_refused(tmp_path, way, kept):
    path = saved(tmp_path, FILES[way])
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match="my \\$vectors"):
        read_vectors(path)


@pytest.mark.parametrize(
    "save",
    [
        lambda file: torch.save(T.bfloat16().requires_grad_(), file),
        lambda file: torch.save(T, file, _use_new_zipfile_serialization=False),
        lambda file: pickle.dump(X, file),
    ],
)
def test_a_pickle_is_refused_with_a_line_that_converts_it(tmp_path, monkeypatch, save):
    with pytest.raises(InputError, match="can run code") as refusal:
        read_vectors(saved(tmp_path, save))
    _, _, code, path = shlex.split(str(refusal.value).splitlines()[-1])
    (tmp_path / "convert.py").write_text(code)
    monkeypatch.setattr(sys, "argv", ["-c", path])
    runpy.run_path(str(tmp_path / "convert.py"))
    np.testing.assert_array_equal(read_vectors(tmp_path / "my $vectors.npy"), X)


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (X.astype(object), "can run code"),
        (X.reshape(9, 3, 4), r"should be \(rows, dimensions\)"),
        (X.astype(complex), "of real numbers"),
    ],
)
@pytest.mark.parametrize("save", [np.save, np.savez])
def test_an_array_that_holds_no_vectors_is_refused(tmp_path, save, array, message):
    with pytest.raises(InputError, match=message):
        read_vectors(saved(tmp_path, lambda file: save(file, array)))
