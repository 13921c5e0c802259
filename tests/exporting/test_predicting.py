"""What `unleak predict` and `unleak embed` read and write."""

import json

import numpy as np
import pandas as pd
import pytest

from unleak import load
from unleak.errors import InputError
from unleak.reading import limits

NAMES = [f"e{place}" for place in range(12)]
VECTORS = pd.DataFrame(np.random.default_rng(0).normal(size=(900, 12)).round(4), columns=NAMES)


@pytest.fixture(scope="module")
def study(table_study):
    return table_study("none", "mlp", {"steps": 10}, features=["size", "side"])


@pytest.fixture
def export(unleak, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return lambda study: unleak("export", study.paths.folder, "model", "--allow-over-budget")


@pytest.mark.parametrize("ending", ["csv", "tsv", "jsonl", "parquet", "npy"])
def test_many_chunks_give_the_file_of_one(study, export, unleak, monkeypatch, tmp_path, ending):
    export(study)
    late = pd.array([None] * 800 + list(range(2**60, 2**60 + 100)), "Int64")
    study.table.assign(id=late).to_json("rows.jsonl", orient="records", lines=True)
    keep = ["--keep", "id"] * (ending != "npy")
    for name, size in (("one", 2**22), ("many", 20_000)):
        monkeypatch.setattr(limits, "CHUNK_BYTES", size)
        assert unleak("embed", "model", "rows.jsonl", *keep, "--out", f"{name}.{ending}")[0] == 0
    read = {
        "csv": pd.read_csv,
        "tsv": pd.read_table,
        "jsonl": lambda file: pd.read_json(file, lines=True).explode("embedding").astype(float),
        "parquet": lambda file: pd.read_parquet(file).explode("embedding").astype(float),
        "npy": lambda file: pd.DataFrame(np.load(file)),
    }[ending]
    pd.testing.assert_frame_equal(read(f"many.{ending}"), read(f"one.{ending}"), atol=1e-5)
    assert read(f"many.{ending}").index[-1] == 899
    assert not list(tmp_path.glob(".*"))


def test_a_bad_row_in_a_late_chunk_leaves_the_old_file(
    study, export, unleak, monkeypatch, tmp_path
):
    export(study)
    monkeypatch.setattr(limits, "CHUNK_BYTES", 20_000)
    study.table.assign(size=[*study.table["size"][:-1], "big"]).to_csv("rows.csv")
    (tmp_path / "out.csv").write_text("old")
    status, output = unleak("predict", "model", "rows.csv", "--out", "out.csv")
    assert (status, '"big" in row 901' in output) == (2, True)
    assert (tmp_path / "out.csv").read_text() == "old"


def test_a_column_that_is_empty_throughout_is_refused(study, export, unleak):
    export(study)
    study.table.assign(size="#N/A").to_csv("rows.csv")
    status, output = unleak("predict", "model", "rows.csv")
    assert (status, '"size" is empty in every row' in output) == (2, True)


@pytest.mark.parametrize("command", ["predict", "embed"])
def test_kept_text_cannot_run_as_a_formula(study, export, unleak, command):
    export(study)
    cells = ["=1+1", "@SUM(A1)", "+1+cmd", " -2+3", "-5", "a\r=1", "plain"]
    study.table.head(7).assign(**{"=id": cells}).to_parquet("rows.parquet")
    for out in ("out.csv", "out.parquet"):
        unleak(command, "model", "rows.parquet", "--keep", "=id", "--out", out)
    guarded = ["'=1+1", "'@SUM(A1)", "'+1+cmd", "' -2+3", "-5", "a\n=1", "plain"]
    assert pd.read_csv("out.csv")["'=id"].tolist() == guarded
    assert pd.read_parquet("out.parquet")["=id"].tolist() == cells


@pytest.mark.slow
@pytest.mark.parametrize("trained", [None, sorted(NAMES)])
def test_numbered_columns_are_matched_by_name(table_study, export, unleak, tmp_path, trained):
    file = tmp_path / ("trained.csv" if trained else "trained.npy")
    VECTORS[trained].to_csv(file) if trained else np.save(file, VECTORS)
    export(table_study("none", "mlp", {"steps": 10}, embeddings=file))
    expected = load("model").embed(VECTORS[trained or NAMES].to_numpy())
    for table in (VECTORS, VECTORS[NAMES[::-1]], VECTORS[sorted(NAMES)].add_prefix("dim_")):
        table.to_csv("new.csv")
        assert unleak("embed", "model", "new.csv", "--out", "out.npy")[0] == 0
        np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-5)
        np.testing.assert_allclose(load("model").embed(table), expected, atol=1e-5)

    # Columns without names are in the order of training.
    in_order = VECTORS[trained or NAMES].to_numpy()
    np.save("new.npy", in_order)
    pd.DataFrame({"embedding": list(in_order)}).to_parquet("new.parquet")
    for file in ("new.npy", "new.parquet"):
        assert unleak("embed", "model", file, "--out", "out.npy")[0] == 0
        np.testing.assert_allclose(np.load("out.npy"), expected, atol=1e-5)
    pd.DataFrame(in_order).to_csv("counted.csv", index=False)
    assert unleak("embed", "model", "counted.csv")[0] == (2 if trained else 0)

    # A folder of the first release does not say in which order it was trained.
    manifest = json.loads((tmp_path / "model/unleak.json").read_text())
    del manifest["dimensions"]
    (tmp_path / "model/unleak.json").write_text(json.dumps(manifest))
    with pytest.raises(InputError, match="does not know those of its training rows"):
        load("model").embed(VECTORS[sorted(NAMES)])
    found = load("model").embed(VECTORS[trained or NAMES].to_numpy())
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_unit_is_remembered(table_study, export, unleak):
    def with_units(table):
        return table.assign(rate=[f"{n % 40}%" for n in table.index], load=(table.index % 30))

    def written(table):
        return with_units(table).assign(load=lambda t: t["load"].astype(str) + " kg")

    study = table_study("none", "mlp", {"steps": 10}, edit=written, features=["rate", "load"])
    export(study)
    model, rows = load("model"), study.table
    np.testing.assert_array_equal(model.embed(with_units(rows)), model.embed(rows))
    assert len(model.predict({"rate": [None], "load": ["3 KG"]})) == 1
    with pytest.raises(InputError, match='"load" has the unit "lb", and had the unit "kg"'):
        model.predict({"rate": ["9%"], "load": ["3 lb"]})
    rows.assign(rate=9).to_csv("rows.csv")
    status, output = unleak("predict", "model", "rows.csv")
    assert (status, '"rate" has no unit, and had the unit "%"' in output) == (2, True)


def test_a_unit_that_training_lacked_is_refused(study, export):
    export(study)
    with pytest.raises(InputError, match='"size" has the unit "%", and had no unit'):
        load("model").predict({"size": ["9%"], "side": ["left"]})
