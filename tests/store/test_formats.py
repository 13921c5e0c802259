import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from unleak.errors import InputError
from unleak.store.data_records import SourceRecord
from unleak.store.embeddings import Embeddings
from unleak.store.files import atomic
from unleak.store.parquet import read_table


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def write_half():
        with atomic(path) as partial:
            partial.write_text("half")
            raise OSError("disk full")

    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(OSError, match="disk full"):
        write_half()
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"


def test_embeddings_come_back_to_the_last_bit(tmp_path):
    vectors = np.random.default_rng(0).normal(size=(3, 5)).astype(np.float32)
    rows = pd.DataFrame({"attribute": ["007", "NA", "null"], "split": "test"})
    Embeddings(vectors, vectors[:, :2], rows).write(tmp_path / "e.parquet")
    again = Embeddings.read(tmp_path / "e.parquet")
    assert np.array_equal(again.vectors, vectors)
    assert np.array_equal(again.scores, vectors[:, :2])
    assert again.rows.equals(rows)
    schema = pq.read_schema(tmp_path / "e.parquet")
    assert schema.field("embedding").type.value_type == pa.float32()
    assert schema.metadata[b"unleak.format"] == b"1"


def test_files_of_a_later_format_are_refused(tmp_path):
    (tmp_path / "r.json").write_text(json.dumps({"format": 2}))
    pq.write_table(pa.table({"a": [1]}, metadata={"unleak.format": "2"}), tmp_path / "t.parquet")
    with pytest.raises(InputError, match="Upgrade unleak"):
        SourceRecord.read(tmp_path / "r.json")
    with pytest.raises(InputError, match="Upgrade unleak"):
        read_table(tmp_path / "t.parquet")


def test_a_missing_file_says_how_to_get_it_back(tmp_path):
    with pytest.raises(InputError, match="the next run makes it again"):
        read_table(tmp_path / "t.parquet")
