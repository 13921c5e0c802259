"""An exported folder names nothing that only a few people have, and others can read it."""

import os

import numpy as np
import pandas as pd
import pytest

from unleak import load
from unleak.data.rare import people_of
from unleak.exporting.choice import Chosen, all_objections

SECRETS = ["quorzhav", "xylbrent", "vhuzmick", "plextrod", "ẞ", "ж"]
COMMON = "zanthropy"


def planted(table):
    """Four people have each secret, in many rows. Forty have the common word."""
    person, row = table.index % 60, table.index
    table["text"] += np.where(person < 4, f" {SECRETS[0]} {SECRETS[0]}ia {SECRETS[5]}", "")
    table["text"] += np.where(person >= 20, f" {COMMON}", "")
    table["side"] = table["side"].mask(person < 4, SECRETS[1]).mask(row == 77, SECRETS[4])
    table["side"] = table["side"].mask(person >= 20, COMMON)
    table["label"] = table["label"].mask(person == 5, SECRETS[2]).mask(row == 8, SECRETS[0])
    table["attribute"] = table["attribute"].mask(person.isin([6, 7, 8, 9]), SECRETS[3])
    table["attribute"] = table["attribute"].mask(row == 11, SECRETS[2])
    table["patchy"] = np.where(person < 4, 987654.0, np.nan)
    return table.assign(unused=SECRETS[1], group=[f"{SECRETS[3]}{each}" for each in person])


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gru", "features", "vectors", "pretrained"])
def test_no_byte_of_an_export_names_a_few_people(table_study, unleak, tmp_path, request, kind):
    options, flags = {"features": ["side", "size", "patchy"], "encoder": "mlp"}, ["--onnx"]
    if kind == "gru":
        options = {}
    elif kind == "vectors":
        options, flags = {"vectors": True, "encoder": "mlp"}, []
    elif kind == "pretrained":
        model = request.getfixturevalue("tiny_bert")
        options = {"encoder": {"kind": "transformer", "model": model, "frozen": True}}
        flags = ["--sentence-transformers"]
    coded = {"name": "coded", "kind": "none", "codes": 6}
    study = table_study([coded], training={"steps": 10}, edit=planted, group="group", **options)
    umask = os.umask(0o022)
    try:
        status, output = unleak(
            "export", study.paths.folder, tmp_path / "m", "--allow-over-budget", *flags
        )
    finally:
        os.umask(umask)
    assert status == 0, output
    files = [path for path in (tmp_path / "m").rglob("*") if path.is_file()]
    assert {file.stat().st_mode & 0o777 for file in files} == {0o644}
    everything = b"".join(file.read_bytes() for file in files).lower()
    assert [secret for secret in SECRETS[:4] if secret.encode() in everything] == []
    assert load(tmp_path / "m").labels == ["cat", "dog", "fox"]
    if kind in ("gru", "features"):
        assert COMMON.encode() in everything
        name = "tokenizer.json" if kind == "gru" else "unleak.json"
        text = (tmp_path / "m" / name).read_text(encoding="utf-8")
        assert [part for part in ("quor", "zhav", "987654", *SECRETS[4:]) if part in text] == []


@pytest.mark.slow
@pytest.mark.parametrize("has_secret", [False, True])
def test_a_model_of_an_earlier_release_is_refused_if_it_may_hold_one(
    table_study, monkeypatch, has_secret
):
    def edit(table):
        return table.assign(side=table["side"].mask(has_secret & (table.index < 4), "secret"))

    monkeypatch.setattr("unleak.data.prepare.READING", 4)
    study = table_study("none", "mlp", {"steps": 10}, edit=edit, features=["side", "size"])
    found = all_objections(study.paths, Chosen.of(study.paths, {}, False).result, 1)
    assert ("only a few people have" in " ".join(found)) == has_secret


def test_without_groups_a_repeated_text_is_one_person():
    table = pd.DataFrame({"text": ["mine", "mine", "yours"], "group": None})
    assert people_of(table).tolist() == [0, 0, 1]
    assert people_of(table.assign(group=["a", None, None])).nunique() == 3
