import json

import numpy as np
import pandas as pd
import pytest

from unleak.data.files import Names, read_submission
from unleak.errors import InputError

X = np.random.default_rng(0).normal(size=(6, 3)).round(4)
ROWS = pd.DataFrame({"attribute": ["NA", "007"] * 3, "label": [2, 10, 2] * 2})
WIDE = ROWS.join(pd.DataFrame(X, columns=["dim_0", "dim_1", "dim_2"]))
LISTS = ROWS.assign(vector=X.tolist())


def read(path, table=None, embedding=None, ignored=(), attribute="attribute", **roles):
    roles = dict.fromkeys(["label", "group", "split", "scores"]) | roles
    return read_submission(path, Names(roles, embedding, ignored, None, (attribute,)), table)


def save_npy(path):
    np.save(path, X)
    ROWS.to_csv(path.with_suffix(".csv"), index=False)


def save_npz(path):
    np.savez(path, X=X, attribute=ROWS["attribute"].to_numpy(str), label=ROWS["label"])


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("wide.csv", WIDE.to_csv),
        ("wide.parquet", WIDE.to_parquet),
        ("wide.csv.gz", lambda path: WIDE.to_csv(path, sep=";", decimal=",", index=False)),
        (
            "named.csv",
            lambda path: WIDE.set_axis([*ROWS, *"xyz"], axis=1).assign(id=5).to_csv(path),
        ),
        ("bare.tsv", lambda path: ROWS.join(pd.DataFrame(X)).to_csv(path, sep="\t")),
        ("lists.parquet", LISTS.to_parquet),
        ("lists.csv", lambda path: ROWS.assign(v=list(map(json.dumps, X.tolist()))).to_csv(path)),
        ("printed.csv", lambda path: ROWS.assign(embedding=list(X)).to_csv(path)),
        ("lists.jsonl", lambda path: LISTS.to_json(path, orient="records", lines=True)),
        ("arrays.npz", save_npz),
        ("array.npy", save_npy),
    ],
)
def test_every_layout_gives_the_same_rows(tmp_path, name, save):
    save(tmp_path / name)
    found = read(tmp_path / name)
    assert np.array_equal(found.vectors, X)
    assert found.table.to_dict("list") == ROWS.to_dict("list")


def test_other_columns_stay_out_of_the_embedding_and_are_named(tmp_path):
    WIDE.rename(columns={"attribute": "Sex"}).assign(age=40).to_csv(tmp_path / "e.csv", index=False)
    found = read(tmp_path / "e.csv", attribute="sex", ignored=("label",))
    assert np.array_equal(found.vectors, X)
    assert list(found.table) == ["attribute"]
    assert found.notes == ('These columns were not read: "age".',)


def test_two_possible_embeddings_need_a_choice(tmp_path):
    WIDE.assign(logit0=1, logit1=2).to_csv(tmp_path / "e.csv", index=False)
    with pytest.raises(InputError, match='could be "dim_0" and so on or "logit0"'):
        read(tmp_path / "e.csv")
    assert np.array_equal(read(tmp_path / "e.csv", embedding="dim_").vectors, X)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("gendre,attribut,e0,e1\nf,f,1,2\n", 'Did you mean "attribut".* --attribute'),
        ("attribute,e0,e1\nf,1,2\nm,oops,3\n", '"e0" has "oops" in row 3'),
        ('attribute,embedding\nf,"[1,2]"\nm,"[1]"\n', "ragged: row 3 has 1 numbers"),
        ('attribute,embedding\nf,"[1,2]"\nm,\n', "empty.* in row 3"),
        ('attribute,embedding\nf,"[1 2 ... 8 9]"\n', "cut short in row 2"),
        ("attribute,text\nf,hello\n", "no columns of numbers"),
        ("attribute,e0,e0\nf,1,2\n", '2 columns are called "e0"'),
        ("attribute,label,label,e0\nf,1,2,3\n", '2 columns are called "label"'),
    ],
)
def test_a_wrong_table_names_the_file_and_the_cause(tmp_path, content, message):
    (tmp_path / "e.csv").write_text(content)
    with pytest.raises(InputError, match=f"e.csv: .*{message}"):
        read(tmp_path / "e.csv")


def test_an_array_needs_a_table_of_as_many_rows(tmp_path):
    np.save(tmp_path / "e.npy", X)
    with pytest.raises(InputError, match="--table"):
        read(tmp_path / "e.npy")
    ROWS[:5].to_csv(tmp_path / "rows.csv")
    with pytest.raises(InputError, match="6 embeddings, and 5 rows"):
        read(tmp_path / "e.npy", tmp_path / "rows.csv")


def test_nothing_is_unpickled(tmp_path):
    np.savez(tmp_path / "e.npz", embedding=X, attribute=ROWS["attribute"].to_numpy(object))
    with pytest.raises(InputError, match="can run code"):
        read(tmp_path / "e.npz")


@pytest.mark.parametrize("kept", [0, 3, 150])
@pytest.mark.parametrize(
    ("name", "save"), [("e.npy", save_npy), ("e.npz", save_npz), ("e.parquet", LISTS.to_parquet)]
)
def test_a_file_that_is_cut_short_is_refused(tmp_path, name, save, kept):
    path = tmp_path / name
    save(path)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=name):
        read(path)
