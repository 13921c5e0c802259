"""The default study of a file of vectors, from its ladder to an export."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import yaml

from unleak import load
from unleak.api.defaults.choices import Choices, default_study
from unleak.api.defaults.inspection import Inspection
from unleak.pipeline.costs import Machine
from unleak.settings.config import Config
from unleak.settings.study import Study
from unleak.settings.table_task import TableSettings
from unleak.study.grid import expand

ROWS = 4000


def people(seed):
    """The first number gives the label, the second the attribute, and the third a topic."""
    rng = np.random.default_rng(seed)
    y, s, topic, noise = rng.integers(2, size=(4, ROWS))
    sex = np.where(rng.random(ROWS) < 0.1, "", np.array(["f", "m"])[s])
    table = pd.DataFrame({"job": y, "sex": sex, "topic": topic, "noise": noise})
    return table, 50 + rng.normal([4 * y, 3 * s, 6 * topic]).T


@pytest.fixture(scope="module")
def study(workshop_in, tmp_path_factory):
    folder, (table, vectors) = tmp_path_factory.mktemp("balanced"), people(0)
    table.to_csv(folder / "people.csv", index=False)
    np.save(folder / "people.npy", vectors)
    files = {"path": folder / "people.csv", "embeddings": folder / "people.npy"}
    roles = {"label": "job", "attributes": "sex", "other_label": ["topic", "noise"]}
    task, choices = TableSettings(kind="table", **files, **roles), Choices(steps=60)
    found, machine = Inspection.of(choices.split(task)), Machine.here(1, "cpu")
    content = default_study("people", found, choices, Config(), machine)[0]
    content = yaml.safe_load(yaml.safe_dump(content))
    content["probes"] = {"max_steps": 40, "width": 8, "tolerance": 0.1}
    return workshop_in(folder / "results").tabulate(expand(Study.model_validate(content)))


def test_the_richest_codes_are_recommended_and_what_they_keep_is_told(study):
    ladder = pd.read_parquet(study.table("ladder")).set_index("regularizer")
    assert ladder["passes"].to_dict() == {"none": False, "balanced-8": True, "balanced-2": True}
    assert ladder.index[ladder["recommended"]].tolist() == ["balanced-8"]
    assert ladder.loc["balanced-8", "accuracy"] > 0.96
    assert ladder.loc["balanced-8", "rebuilt"] > 0.7 > 0.3 > ladder.loc["balanced-2", "rebuilt"]
    assert ladder.loc["balanced-8", "neighbours"] > ladder.loc["balanced-2", "neighbours"]


def test_the_export_gives_codes_among_the_vectors_as_they_were_given(study, unleak, tmp_path):
    status, output = unleak("export", study.folder, place := tmp_path / "model")
    assert status == 0, output
    table, vectors = people(1)
    embedded = load(place).embed(vectors)
    assert len(np.unique(embedded, axis=0)) <= 8
    assert np.mean((embedded - vectors)[:, 2] ** 2) < 0.15 * vectors[:, 2].var()
    assert np.mean(load(place).predict(vectors) == table["job"].astype(str)) > 0.96
    card = (place / "README.md").read_text()
    assert "holds a guide, which is a classifier of the attribute" in card
    assert re.search(r"of a row\\?'s ten nearest neighbours, among 4,000 rows", card)
    others = json.loads((place / "audit.json").read_text())["audits"]["sex"]["other_labels"]
    assert others["topic"]["accuracy"] > 0.95 > 0.55 > others["noise"]["accuracy"]


def test_a_rung_is_not_exported_above_one_that_failed(study, unleak, tmp_path):
    results = shutil.copytree(study.folder.parent, tmp_path / "results")
    for record in results.glob("store/models/*codes2_*/probes_*/record.json"):
        record.write_text(record.read_text().replace("no leak found", "inconclusive"))
    status, output = unleak("export", results / study.folder.name, tmp_path / "model")
    assert (status, "a poorer rung of its ladder" in " ".join(output.split())) == (3, True)
