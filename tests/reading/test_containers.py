"""Folders of parts, Arrow files and other libraries' frames read as one Parquet file does."""

import json

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from unleak.data.arrays import Keywords, submission_of
from unleak.data.files import Names, read_submission, read_whole_frame
from unleak.errors import InputError
from unleak.reading.containers import as_pandas

ROWS = 120
VECTORS = np.random.default_rng(0).normal(size=(ROWS, 3)).astype(np.float32)
GENDER = ["f", "m", "m"] * (ROWS // 3)
TABLE = pa.table({"id": range(ROWS), "gender": GENDER, "vector": VECTORS.tolist()})
KEYWORDS = Keywords((), None, (), None, False)


def names(embedding=None, ignore=()):
    return Names.of("gender", {"split": None}, KEYWORDS, embedding, ignore, None, None)


def assert_whole(given):
    order = given.vectors[:, 0].argsort()[VECTORS[:, 0].argsort().argsort()]
    np.testing.assert_array_equal(given.vectors[order], VECTORS)
    assert given.table["attribute"].iloc[order].tolist() == GENDER


def parts(folder, table=TABLE):
    folder.mkdir()
    for part in range(12):
        pq.write_table(table.slice(10 * part, 10), folder / f"part-{part}.parquet")
    for other in ("_SUCCESS", ".part-0.parquet.crc", "README.md"):
        (folder / other).touch()


def partitions(folder, table=TABLE):
    pq.write_to_dataset(table, folder, ["gender"])


def arrow(path, table=TABLE, new=pa.ipc.new_file):
    with new(path, table.schema) as writer:
        writer.write(table)


def stream(path, table=TABLE):
    arrow(path, table, pa.ipc.new_stream)


def saved_data_set(folder, table=TABLE):
    folder.mkdir()
    features = {"gender": {"names": ["m", "f"], "_type": "ClassLabel"}}
    codes = pa.array([["m", "f"].index(value) for value in table["gender"].to_pylist()])
    table = table.set_column(1, "gender", codes)
    table = table.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )
    for name in ("data-00000-of-00001.arrow", "cache-1f.arrow"):
        stream(folder / name, table)
    state = {"_data_files": [{"filename": "data-00000-of-00001.arrow"}]}
    (folder / "state.json").write_text(json.dumps(state))


@pytest.mark.parametrize("save", [parts, partitions, arrow, stream, saved_data_set])
def test_each_container_gives_the_same_rows(tmp_path, save):
    save(tmp_path / "rows")
    given = read_submission(tmp_path / "rows", names())
    assert len(given.table) == ROWS
    assert_whole(given)


def test_the_splits_of_a_saved_data_set_are_its_split(tmp_path):
    saved_data_set(tmp_path / "train", TABLE[:90])
    saved_data_set(tmp_path / "test", TABLE[90:])
    (tmp_path / "dataset_dict.json").write_text('{"splits": ["train", "test"]}')
    given = read_submission(tmp_path, names())
    assert given.table["split"].tolist() == ["train"] * 90 + ["test"] * 30


def test_rows_are_paired_by_place_only_where_the_parts_are_counted(tmp_path):
    np.save(vectors := tmp_path / "vectors.npy", VECTORS)
    parts(tmp_path / "counted", TABLE.select(["gender"]))
    assert_whole(read_submission(vectors, names(), tmp_path / "counted"))
    partitions(tmp_path / "by gender", TABLE.select(["id", "gender"]))
    with pytest.raises(InputError, match="in no known order"):
        read_submission(vectors, names(), tmp_path / "by gender")
    arrow(vectors := tmp_path / "vectors.arrow", TABLE.select(["id", "vector"]))
    assert_whole(read_submission(vectors, names(), tmp_path / "by gender"))


@pytest.mark.parametrize("form", ["parquet", "jsonl"])
def test_a_nested_column_is_chosen_by_its_name(tmp_path, form):
    rows = [
        {"gender": gender, "output": {"small": {"vector": [1.5]}, "large": {"vector": vector}}}
        for gender, vector in zip(GENDER, VECTORS.tolist(), strict=True)
    ]
    getattr(pl.DataFrame(rows), f"write_{form.replace('jsonl', 'ndjson')}")(
        path := tmp_path / "rows"
    )
    with pytest.raises(InputError, match=r"output\.small\.vector.* or .*output\.large\.vector"):
        read_submission(path, names())
    assert_whole(read_submission(path, names("output.large.vector")))
    assert_whole(read_submission(path, names(ignore="output.small")))
    for frame in (pd.DataFrame(rows), pl.DataFrame(rows)):
        assert_whole(read_whole_frame(as_pandas(frame), names("output.large.vector")))


@pytest.mark.parametrize("frame", [TABLE, pl.from_arrow(TABLE), duckdb.from_arrow(TABLE)])
def test_a_frame_is_read_by_the_names_of_its_columns(frame):
    assert_whole(read_whole_frame(as_pandas(frame), names("vector")))


def test_columns_of_other_libraries_keep_their_names_and_long_ids():
    frame = pl.from_arrow(TABLE).with_columns(
        user=pl.Series([None, *range(2**60, 2**60 + ROWS - 1)])
    )
    for vectors in (frame["vector"], frame.select("vector"), TABLE["vector"]):
        given = submission_of(vectors, frame["gender"], {"group": frame["user"]}, KEYWORDS)
        assert_whole(given)
        assert (list(given.attributes), given.table["group"].nunique()) == (["gender"], ROWS - 1)
    with pytest.raises(InputError, match="which is no dimension"):
        submission_of(pl.DataFrame({"id": range(ROWS), "x": VECTORS[:, 0]}), GENDER, {}, KEYWORDS)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("part-3.parquet", b"", "part-3.parquet is no Parquet or Arrow file"),
        ("part-3.parquet", b"PAR1 cut short", "part-3.parquet cannot be read"),
        ("other.csv", b"a,b\n1,2\n", "other.csv is no Parquet or Arrow file"),
        ("part-3.parquet", pd.DataFrame({"id": [1]}).to_parquet(), 'differ in the column "gender"'),
        ("_delta_log", b"", "also holds deleted rows"),
        ("state.json", b"[]", "not that of a saved Hugging Face data set"),
    ],
)
def test_a_folder_with_a_bad_part_is_refused(tmp_path, name, content, cause):
    parts(tmp_path / "rows")
    (tmp_path / "rows" / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_submission(tmp_path / "rows", names())


def test_an_empty_folder_is_refused(tmp_path):
    with pytest.raises(InputError, match="no Parquet or Arrow file"):
        read_submission(tmp_path, names())
