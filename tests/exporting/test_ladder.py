"""A ladder of `guided` models, from the guide to an exported model and its next audit."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from unleak import load
from unleak.compute.tensors import read_tensors
from unleak.pipeline.jobs import make_here
from unleak.store.embeddings import Embeddings
from unleak.store.paths import GUIDE

ROWS = 6000
GUIDED = {"kind": "guided", "weights": [10]}
LADDER = [
    "none",
    GUIDED | {"name": "weak", "rung": 1, "weights": [1e-4], "reconstruction": 1},
    GUIDED | {"name": "codes", "rung": 2, "codes": 4},
    GUIDED | {"name": "prediction", "rung": 3, "codes": 2},
]


def people(seed):
    """`a` gives the label and `b` the attribute, which a tenth of the rows lack."""
    rng = np.random.default_rng(seed)
    y, s = rng.integers(2, size=(2, ROWS))
    a, b, c = rng.normal([3 * y, 3 * s, 0 * y])
    sex = np.where(rng.random(ROWS) < 0.1, "", np.array(["f", "m"])[s])
    split = rng.choice(["train", "validation", "test"], ROWS)
    return pd.DataFrame({"a": a, "b": b, "c": c, "job": y, "sex": sex, "part": split})


def plan(workshop, table):
    table.to_csv(path := workshop.context.results / "people.csv", index=False)
    roles = {"features": ["a", "b", "c"], "label": "job", "attributes": "sex", "split": "part"}
    return workshop.plan(
        LADDER,
        {"steps": 150, "batch_size": 256, "snapshots": 0, "evaluations": 1, "early_steps": []},
        tasks=roles | {"name": "people", "kind": "table", "path": path, "splits": {"aux": 0}},
        encoders={"kind": "mlp", "layers": [16], "width": 2},
        probes={"max_steps": 40, "width": 8, "tolerance": 0.1},
    )


@pytest.fixture(scope="module")
def study(workshop_in, tmp_path_factory):
    workshop = workshop_in(tmp_path_factory.mktemp("ladder"))
    return workshop.tabulate(plan(workshop, people(0)))


@pytest.fixture
def exported(study, unleak, tmp_path):
    status, output = unleak("export", study.folder, tmp_path / "model", "--fail-on", "inconclusive")
    assert status == 0, output
    return tmp_path / "model"


def test_the_richest_rung_that_passes_is_recommended_at_no_cost(study):
    ladder = pd.read_parquet(study.table("ladder")).set_index("regularizer")
    assert ladder["passes"].tolist() == [False, False, True, True]
    assert ladder.index[ladder["recommended"]].tolist() == ["codes"]
    assert ladder["rebuilt"][1:].is_monotonic_decreasing
    assert ladder.loc["codes", "accuracy"] == ladder.loc["prediction", "accuracy"] > 0.91
    assert ladder.loc["codes", "leakage"] < ladder.loc["codes", "certified"] < 0.58
    assert len(list(study.folder.parent.glob("store/guides/*"))) == 1


def test_an_exported_model_gives_only_the_audited_codes_and_their_scores(study, exported):
    stored = pd.read_parquet(study.table("models")).set_index("regularizer")["model_dir"]["codes"]
    audited = Embeddings.read(study.folder.parent / stored / "embeddings.parquet")
    model, rows = load(exported), audited.rows["row"].to_numpy() - 2
    np.testing.assert_array_equal(model.embed(people(0))[rows], audited.vectors)
    new = people(1)[["a", "b", "c"]] * 3
    outputs = np.hstack([model.embed(new), model.predict_proba(new)])
    assert len(np.unique(outputs, axis=0)) <= 4
    card = (exported / "README.md").read_text()
    assert "no probe at all" in card
    assert "does not cover a person" in card


def test_a_shipped_model_is_audited_on_new_rows_that_have_drifted(exported, unleak, tmp_path):
    new = people(1)[:1500].drop(columns="part")
    new["a"] += 3 * (new["sex"] == "f")
    new.to_csv(tmp_path / "new.csv", index=False)
    words = ["--table", tmp_path / "new.csv", "--fail-on", "leaks", "--json"]
    status, output = unleak("audit", exported, *words)
    audit = json.loads(output)
    assert (status, audit["attribute"], audit["verdict"]) == (3, "sex", "leaks")
    assert audit["shipped"]["sex"]["verdict"] == "no leak found"


def test_export_fails_the_gate_with_a_model_that_leaks(study, unleak, tmp_path):
    words = ["--regularizer", "weak", "--allow-over-budget", "--fail-on", "leaks"]
    assert unleak("export", study.folder, tmp_path / "model", *words)[0] == 3


def test_a_model_that_is_inconclusive_is_not_exported(study, unleak, tmp_path):
    results = shutil.copytree(study.folder.parent, tmp_path / "results")
    for record in results.glob("store/models/*codes4*/probes_*/record.json"):
        record.write_text(record.read_text().replace("no leak found", "inconclusive"))
    status, output = unleak("export", results / study.folder.name, tmp_path / "model")
    assert (status, 'its verdict is "inconclusive"' in output) == (3, True)
    assert not (tmp_path / "model").exists()


def test_test_rows_do_not_reach_the_guide_and_rows_without_an_attribute_get_an_estimate(workshop):
    def estimates(table):
        spec = plan(workshop, table).entries[1].probe.model.guide
        make_here(spec, workshop.context)
        found = read_tensors(workshop.context.folder(spec) / GUIDE)["training"].clone()
        shutil.rmtree(workshop.context.results / "store")
        return found

    table = people(0)
    training, is_test = table[table["part"] == "train"], table["part"] == "test"
    first = estimates(table)
    assert np.corrcoef(first[:, 1], training["b"])[0, 1] > 0.8
    table.loc[is_test, ["b", "sex"]] = people(1).loc[is_test, ["b", "sex"]]
    assert torch.equal(first, estimates(table))
