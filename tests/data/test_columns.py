"""`run`, `audit` and `erase` read a table's columns by the same rules."""

import numpy as np
import pandas as pd
import pytest

from unleak.api.defaults.table_options import TableOptions
from unleak.data.columns import Rules
from unleak.data.files import Names, read_submission
from unleak.data.table import UserTable
from unleak.errors import InputError
from unleak.settings.table_task import TABLE_FILE

RNG = np.random.default_rng(0)
TABLE = pd.DataFrame(RNG.normal(size=(200, 2)), columns=["dim_0", "dim_1"]).assign(
    liked=RNG.choice([1, -1], 200),
    age=RNG.choice([-1, 20, 40, 60], 200),
    topic=["Art", "art "] * 100,
)


def for_run(path):
    columns = {"label": "liked", "attribute": "age", "other_label": "topic", "edges": [30]}
    task = TableOptions(features=["dim_0", "dim_1"], missing="-1", **columns).task(path)
    return UserTable().read({TABLE_FILE: path}, task).table[["label", "attribute"]]


def for_audit(path):
    roles, rules = {"label": "liked", "other_label.topic": "topic"}, Rules(["-1"], {"age": [30]})
    table = read_submission(path, Names(roles, attributes=("age",), rules=rules)).table
    return table[["label", "attribute"]].astype("str").fillna("")


def test_both_spare_the_label_and_cut_the_attribute_alike(tmp_path):
    TABLE.to_csv(path := tmp_path / "table.csv", index=False)
    pd.testing.assert_frame_equal(rows := for_run(path), for_audit(path))
    assert rows["label"].tolist() == list(map(str, TABLE["liked"]))
    assert (rows["attribute"] == "").tolist() == (TABLE["age"] == -1).tolist()


@pytest.mark.parametrize("read", [for_run, for_audit])
def test_a_further_label_that_is_empty_is_refused(tmp_path, read):
    TABLE.assign(topic="").to_csv(path := tmp_path / "table.csv", index=False)
    with pytest.raises(InputError, match='"topic" is empty'):
        read(path)
