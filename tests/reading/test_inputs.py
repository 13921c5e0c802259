"""Small invented files, each of a kind that is easily misread, through the commands."""

import json
import re
from pathlib import Path

import pandas as pd
import pytest

from unleak.data.files import Names, read_submission
from unleak.store.model_records import ModelRecord

X = "--features x --label y --attribute"
TEXT = "--text text --label label --attribute gender"


@pytest.fixture(autouse=True)
def among_the_files(monkeypatch):
    monkeypatch.chdir(Path(__file__).with_name("inputs"))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (
            f"thousands_points_attr.csv {X} income --edges income=800",
            '"income" has "2.500" in row 2',
        ),
        (f"formula_nocache.xlsx {X} sex", '"x" is empty in every row.* save it'),
        (f"swallow.tsv {TEXT}", "row 22 is cut off or wrongly quoted"),
        (f"gb18030.csv {TEXT}", "not a table in UTF-8.* --encoding"),
        ("utf8_one_bad_byte.csv --text t --label y --attribute sex", "--encoding"),
    ],
)
def test_what_is_in_doubt_is_refused(unleak, words, message):
    status, output = unleak("inspect", *words.split())
    assert status == 2
    assert re.search(message, output)


@pytest.mark.parametrize(
    ("words", "shown"),
    [
        (f"missing_minus1.csv {X} age --edges age=30,50 --missing -1", r"under 30 \(29\)"),
        (f"dollars.csv {X} sex", 'numbers: x .* without their unit, "\\$"'),
        (f"one_leading_zero.csv {X} sex", "numbers: x"),
        (f"error_cells.xlsx {X} sex", '"x" is empty, .* in 58 of 200 rows, first in row 2'),
        (
            f"edges_dates.csv {X} d --edges d=20200108,20200116,20200124",
            r"20200116 \(55\).* 20200124 \(57\).* or over \(37\), under 20200108 \(51\)",
        ),
        ("label_spam_index.csv --features x --label spam --attribute sex", "Read 200 rows"),
        ("dollars.csv --embeddings v_pandas.csv --label y --attribute sex", r"12 dimensions \(0, "),
        (f"gb18030.csv {TEXT} --encoding gb18030", "Read 200 rows .* encoding: gb18030"),
        (f"compact.json {TEXT}", "Read 200 rows .* encoding: UTF-8"),
    ],
)
def test_inspect_shows_the_right_reading(unleak, words, shown):
    status, output = unleak("inspect", *words.split())
    assert status == 0
    assert re.search(shown, " ".join(output.split()))


@pytest.mark.parametrize(
    ("file", "attribute", "width", "note"),
    [
        ("numpy2list_vector.csv", "gender", 6, 'not read: "age"'),
        ("e_named_with_code.csv", "sex", 14, 'audited as the embedding: .*"sex_code", "age"'),
        ("e_space_de.csv", "sex", 12, "^$"),
    ],
)
def test_the_audit_takes_the_right_columns_or_names_them(file, attribute, width, note):
    found = read_submission(Path(file), Names({}, attributes=(attribute,)))
    assert found.vectors.shape[1] == width
    assert re.search(note, "".join(found.notes))


def test_noise_that_is_given_three_times_does_not_leak(unleak):
    audit = json.loads(unleak("audit", "thrice.csv", "--attribute", "gender", "--json")[1])
    assert audit["verdict"] != "leaks"
    assert audit["leakage"] == pytest.approx(0.5, abs=0.1)


def test_words_that_differ_in_their_vowel_marks_are_learned(workshop):
    task = {"kind": "table", "path": "hindi.csv", "text": "text", "attributes": "gender"}
    grid = workshop.plan(training={"steps": 150}, tasks=task | {"label": "label"})
    model = grid.entries[0].probe.model
    workshop.make(model)
    found = pd.read_parquet(workshop.context.folder(model) / "embeddings.parquet")
    test = found[found["split"] == "test"]
    labels = ModelRecord.read(workshop.context.folder(model) / "record.json").tokens.data.labels
    assert (
        test["scores"].map(lambda scores: labels[scores.argmax()]) == test["label"]
    ).mean() > 0.95
