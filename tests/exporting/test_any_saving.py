"""One table, saved in any of the ordinary ways, gives every command the same rows."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from unleak import load
from unleak.api.defaults.choices import Choices
from unleak.data.files import Names, read_submission
from unleak.data.prepare import split_rows
from unleak.data.table import UserTable
from unleak.settings.table_task import TableSettings

pytestmark = pytest.mark.slow

ROWS = 160
WORDS = ["NA", "null", "007", "Zoë", 'a "b", c', "x;y", "two\nlines", "1e3"]


@st.composite
def tables(draw):
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    values = draw(st.lists(st.sampled_from(WORDS), min_size=2, max_size=2, unique=True))
    columns = {
        "label": rng.choice([-1, 2, 10], ROWS),
        "attribute": rng.choice([*values, None], ROWS, p=[0.45, 0.45, 0.1]),
        "person": [f"{'aB' if row % 2 else 'Ab'}{row // 4}" for row in range(ROWS)],
        "size": rng.normal(size=ROWS).round(4) * draw(st.sampled_from([1, 1024])),
        "side": rng.choice(["left", "right"], ROWS),
    }
    return pd.DataFrame(columns)[draw(st.permutations(list(columns)))]


@st.composite
def savings(draw):
    kind = draw(st.sampled_from(["text"] * 4 + ["jsonl", "json", "parquet", "xlsx"]))
    mark, is_packed, index = (
        draw(st.sampled_from(",;\t|")),
        draw(st.booleans()),
        draw(st.booleans()),
    )
    form = {
        "decimal": draw(st.sampled_from(".,")),
        "quoting": draw(st.sampled_from([0, 1])),
        "lineterminator": draw(st.sampled_from(["\n", "\r\n"])),
    }
    encoding = draw(st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]))
    labels = draw(st.sampled_from([int, float, str]))

    def save(table, path):
        table = table.astype({"label": labels})
        if kind == "xlsx":
            table.to_excel(path, index=index)
            return
        if kind == "parquet":
            content = table.to_parquet(index=index)
        elif kind == "text":
            content = table.to_csv(sep=mark, index=index, **form).encode(encoding)
        else:
            content = table.to_json(orient="records", lines=kind == "jsonl").encode()
        path.write_bytes(gzip.compress(content) if is_packed else content)

    # Only what is not UTF-8 has to be named.
    return save, encoding if kind == "text" and "utf-8" not in encoding else None


@pytest.fixture(scope="module")
def study(table_study):
    return table_study("none", "mlp", {"steps": 10}, features=["size", "side"])


@settings(max_examples=40, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(tables(), savings())
def test_every_command_reads_the_same_rows(study, unleak, table, saving):
    save, encoding = saving
    flag = ["--encoding", encoding] if encoding else []
    path, model, out = (study.root / name for name in ("saved.xlsx", "model", "out.parquet"))
    if not model.exists():
        unleak("export", study.paths.folder, model, "--allow-over-budget")
    save(table, path)
    roles = {"label": "label", "attribute": "attribute", "group": "person"}
    expected = table[list(roles.values())].astype("str").fillna("").to_numpy().tolist()

    named = {"path": path, "features": ["size", "side"], "attributes": "attribute"}
    task = TableSettings(kind="table", label="label", group="person", encoding=encoding, **named)
    run = split_rows(UserTable().read({"table": path}, task), Choices().split(task)).table
    assert run[list(roles)].to_numpy().tolist() == expected
    np.testing.assert_allclose(run["feature:size"], table["size"])

    words = [word for role, name in roles.items() for word in (f"--{role}", name)]
    seen = json.loads(unleak("inspect", path, "--features", "size", *words, *flag, "--json")[1])
    assert (seen["rows"], seen["groups"]) == (ROWS, ROWS // 2)
    assert seen["attribute_counts"] == table["attribute"].value_counts().to_dict()
    assert seen["split_counts"] == run["split"].value_counts().to_dict()

    others = {role: name for role, name in roles.items() if role != "attribute"}
    audited = read_submission(
        path, Names(others, "size", attributes=(roles["attribute"],), encoding=encoding)
    )
    assert audited.table[list(roles)].astype("str").fillna("").to_numpy().tolist() == expected
    np.testing.assert_allclose(audited.vectors[:, 0], table["size"])

    assert unleak("predict", model, path, *flag, "--out", out)[0] == 0
    assert pd.read_parquet(out)["prediction"].tolist() == load(model).predict(table)
    assert unleak("embed", model, path, *flag, "--out", out)[0] == 0
    vectors = np.stack(pd.read_parquet(out)["embedding"])
    np.testing.assert_allclose(vectors, load(model).embed(table), rtol=1e-5, atol=1e-5)
