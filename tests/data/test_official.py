import hashlib

import pandas as pd
import pytest

from unleak.errors import InputError
from unleak.settings.registry import TASKS

COLUMNS = {"moji": ["text", "label", "sa"], "bios": ["hard_text", "profession", "gender"]}
LABELS = {"moji": (0, 1), "bios": (13, 25)}


@pytest.fixture
def served(server):
    def serve(name, change=lambda table: table, **extra):
        checksums = {}
        for source in TASKS.parse(name).sources:
            split = source.file.partition("-")[0]
            rows = [(f"{split} row {i}", LABELS[name][i % 2], int(i % 10 > 1)) for i in range(200)]
            table = pd.DataFrame(rows + extra.get(split, []), columns=COLUMNS[name])
            server.files[source.file] = change(table).to_parquet()
            checksums[source.file] = hashlib.sha256(server.files[source.file]).hexdigest()
        return {"name": name, "url": server.url, "sha256": checksums}

    return serve


def test_bios_keeps_its_splits_and_its_imbalance(bench, served):
    table = bench.prepare(served("bios"))
    origins = pd.crosstab(table["split"], table["text"].str.split().str[0])
    assert origins.stack().loc[lambda rows: rows > 0].to_dict() == {
        ("aux", "train"): 30,
        ("test", "test"): 200,
        ("train", "train"): 170,
        ("validation", "dev"): 200,
    }
    aux = table[table["split"] == "aux"]
    assert aux.value_counts(["label", "attribute"]).to_dict() == {
        (label, gender): rows
        for label in ("nurse", "surgeon")
        for gender, rows in (("female", 12), ("male", 3))
    }
    assert table["group"].isna().all()
    assert not bench.record.groups


def test_moji_loses_the_faults_of_its_recipe(bench, served):
    task = served(
        "moji",
        train=[("In two splits", 1, 0), ("has both labels", 0, 0), (None, 0, 0)],
        dev=[("has both labels", 1, 0), ("label left in : (", 0, 1)],
        test=[("in two splits : )", 1, 0)],
    )
    table = bench.prepare(task | {"balance": False})
    special = table[~table["text"].str.contains("row")]
    assert special[["text", "split", "label", "attribute"]].to_numpy().tolist() == [
        ["label left in", "validation", "sad", "White"],
        ["in two splits", "test", "happy", "AA"],
    ]
    cells = bench.prepare(task).value_counts(["split", "label", "attribute"])
    assert cells["test"].tolist() == [20] * 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda table: table.drop(columns="gender"), 'no column "gender"'),
        (lambda table: table.assign(profession=28), '"profession" should be 0 to 27, not 28'),
    ],
)
def test_another_format_is_refused(bench, served, change, message):
    with pytest.raises(InputError, match=message):
        bench.prepare(served("bios", change))


def test_rows_without_groups_can_be_trained_on(bench, served):
    task = served("bios")
    bench.prepare(task)
    training = {"steps": 5, "warmup_steps": 1}
    model = bench.plan(task, training=training, encoders={"name": "gru", "hidden_width": 4})
    bench.record.write(bench.root / "results" / model.tokens.data.folder / "record.json")
    rows = pd.read_parquet(bench.make(model) / "embeddings.parquet")
    assert len(rows) == 600
    assert rows["group"].isna().all()
