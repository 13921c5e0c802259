"""Vectors and a table that both carry an id, through every command that takes the two."""

import re

import numpy as np
import pandas as pd
import pytest

import unleak as library
from unleak.data.files import Names, read_sample, read_submission
from unleak.data.table import UserTable
from unleak.errors import InputError
from unleak.settings.probes import ProbeSettings
from unleak.settings.table_task import TableSettings

ROWS = 200
ORDER = np.random.default_rng(0).permutation(ROWS)
# The first dimension tells a vector's row.
X = np.column_stack([np.arange(ROWS) + 0.5, np.random.default_rng(1).normal(size=(ROWS, 3))])
PEOPLE = pd.DataFrame({"id": np.arange(ROWS), "sex": ["f", "m"] * 100, "y": [0, 0, 1, 1] * 50})
STORE = pd.DataFrame({"id": ORDER, "embedding": X[ORDER].tolist()})


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def by_audit(vectors, table, named=None):
    return read_submission(vectors, Names({}, attributes=("sex",), id=named), table).vectors


def by_erase(vectors, table, named=None):
    names = Names({}, attributes=("sex",), id=named)
    return read_sample(vectors, names, table, ROWS, ProbeSettings()).vectors


def by_run(vectors, table, named=None):
    task = TableSettings(kind="table", label="y", attributes="sex", id=named)
    rows = UserTable().read({"table": table, "embeddings": vectors}, task)
    return rows.table[rows.content].to_numpy()


@pytest.fixture(params=[by_audit, by_erase, by_run])
def read(request, tmp_path):
    def call(vectors, table=PEOPLE, named=None):
        table.to_csv("people.csv", index=False)
        if isinstance(vectors, pd.DataFrame):
            vectors.to_csv("vectors", index=False)
        else:
            with (tmp_path / "vectors").open("wb") as file:
                vectors(file)
        return request.param(tmp_path / "vectors", tmp_path / "people.csv", named)

    return call


def as_lines(start="", header="", mark=" "):
    lines = [mark.join([f"{start}{row}", *map(str, X[row])]) for row in ORDER]
    return lambda file: file.write((header + "\n".join(lines)).encode())


def renamed(frame, name):
    return frame.rename(columns={"id": name})


@pytest.mark.parametrize(
    ("vectors", "table", "named"),
    [
        (STORE, PEOPLE, None),
        (renamed(STORE, "sku"), renamed(PEOPLE, "SKU"), None),
        (renamed(STORE, "key"), renamed(PEOPLE, "doc"), "key=doc"),
        (pd.DataFrame(X[ORDER], columns=[*"abcd"]).assign(n=ORDER), renamed(PEOPLE, "n"), None),
        (lambda file: np.savez(file, embedding=X[ORDER], id=ORDER), PEOPLE, None),
        (as_lines(header="200 4\n"), renamed(PEOPLE, "node"), "node"),
        (as_lines(), PEOPLE, None),
        (as_lines("w", mark="\t"), PEOPLE.assign(id=[f"w{row}" for row in range(ROWS)]), None),
        (STORE.sort_values("id"), PEOPLE.drop(columns="id"), None),
        (
            STORE.sort_values("id").assign(id=[f"d{row}" for row in range(ROWS)]),
            PEOPLE.drop(columns="id"),
            None,
        ),
    ],
    ids=range(10),
)
def test_each_row_gets_its_own_vector(read, vectors, table, named):
    np.testing.assert_array_equal(read(vectors, table, named), X)


@pytest.mark.parametrize(
    ("vectors", "table", "named", "message"),
    [
        (STORE.replace({"id": {7: 8}}), PEOPLE, None, 'the vectors, "id" repeats the id "8"'),
        (STORE, PEOPLE.replace({"id": {7: 8}}), None, 'the table, "id" repeats the id "8"'),
        (STORE[STORE["id"] != 7], PEOPLE, None, 'the table, "id" has the id "7" with no partner'),
        (STORE, PEOPLE[2:], None, r'the vectors, "id" has 2 ids \(.*\) with no partner'),
        (STORE, PEOPLE.assign(id=[None, *range(1, ROWS)]), None, 'row 2 has no "id"'),
        (as_lines(header="200 4\n"), renamed(PEOPLE, "node"), None, "--id id=node"),
        (as_lines(header="201 4\n"), PEOPLE, None, "says 201 vectors"),
        (STORE.assign(id=ORDER + 999), renamed(PEOPLE, "doc_id"), None, "--id id=doc_id"),
        (STORE, PEOPLE.drop(columns="id"), None, "out of order, and the table has none"),
        (as_lines("10"), PEOPLE.drop(columns="id"), None, "out of order"),
        (renamed(STORE, "row"), renamed(PEOPLE, "row"), None, "--id"),
        (STORE.assign(id=range(ROWS), y=PEOPLE["y"][ORDER].array), PEOPLE, None, '"y" too'),
        (lambda file: np.save(file, X), PEOPLE, "id", "carry no ids"),
        (STORE, PEOPLE, "idd", 'Did you mean "id"'),
    ],
    ids=range(14),
)
def test_what_cannot_be_paired_is_refused_by_name(read, vectors, table, named, message):
    with pytest.raises(InputError, match=message):
        read(vectors, table, named)


def test_a_sample_of_paired_rows_keeps_them_paired(tmp_path):
    STORE.to_csv("vectors.csv", index=False)
    PEOPLE.to_csv("people.csv", index=False)
    files = tmp_path / "vectors.csv", Names({}, attributes=("sex",)), tmp_path / "people.csv"
    found = read_sample(*files, 50, ProbeSettings())
    np.testing.assert_array_equal(found.vectors, X[found.table.index - 2])


def test_frames_are_paired_by_id_and_an_id_is_no_dimension():
    vectors = pd.DataFrame(X[ORDER, 1:] + 9 * (ORDER % 2)[:, None]).assign(id=ORDER)
    with pytest.raises(InputError, match='give id="id"'):
        library.audit(vectors, PEOPLE["sex"])
    audit = library.audit(vectors, PEOPLE[["id", "sex"]], id="id")
    assert (audit.leakage, audit.width, audit.attribute) == (1, 3, "sex")
    with pytest.raises(InputError, match='the id "0" with no partner'):
        library.audit(vectors, PEOPLE[["id", "sex"]][1:], id="id")


@pytest.mark.slow
def test_an_erasers_advice_keeps_the_ids_so_that_its_output_is_paired_too(unleak):
    STORE.rename(columns={"id": "sku"}).to_csv("vectors.csv", index=False)
    renamed(PEOPLE, "sku").to_csv("people.csv", index=False)
    table = "--table", "people.csv", "--attribute", "sex"
    output = unleak("erase", "vectors.csv", *table, "--out", "eraser", "--allow-over-budget")[1]
    assert unleak(*re.findall("To apply it: unleak (.*)", output)[0].split())[0] == 0
    assert pd.read_parquet("erased.parquet")["sku"].astype(int).tolist() == ORDER.tolist()
    assert 'rows by "sku"' in unleak("audit", "erased.parquet", *table)[1]
    STORE.to_csv("vectors.csv", index=False)
    assert unleak("embed", "eraser", "vectors.csv")[1].startswith("row,id,embedding_0")
