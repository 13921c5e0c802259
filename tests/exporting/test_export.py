import hashlib
import io
import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from huggingface_hub import hf_hub_download

from unleak import load
from unleak.errors import InputError
from unleak.store.embeddings import Embeddings

ANYWAY = "--allow-over-budget"


@pytest.fixture(scope="module")
def study(table_study):
    methods = ["none", {"name": "wmmd", "encoder": {"width": 4}}, "orthogonal"]
    return table_study([*methods, {"name": "leace", "head_steps": 20}], other_label="is_red")


@pytest.fixture
def exported(study, unleak, tmp_path):
    unleak("export", study.paths.folder, tmp_path / "model", "--regularizer", "none", ANYWAY)
    return tmp_path / "model"


def models(study):
    return pd.read_parquet(study.paths.table("models")).set_index("regularizer")


def check_against_audit(study, unleak, folder, method, inputs):
    status, output = unleak("export", study.paths.folder, folder, "--regularizer", method, ANYWAY)
    assert status == 0, output
    stored = study.root / "results" / models(study).loc[method, "model_dir"]
    audited = Embeddings.read(stored / "embeddings.parquet")
    model, rows = load(folder), audited.rows["row"].to_numpy() - 2
    np.testing.assert_allclose(model.embed(inputs)[rows], audited.vectors, atol=1e-5, rtol=0)
    predicted = np.array(model.predict(inputs))[rows]
    assert (predicted == np.array(model.labels)[audited.scores.argmax(axis=1)]).all()


@pytest.mark.parametrize("method", ["none", "wmmd", "orthogonal", "leace"])
def test_an_export_gives_the_audited_embeddings(study, unleak, tmp_path, method):
    check_against_audit(study, unleak, tmp_path / "m", method, study.table["text"].tolist())


@pytest.mark.slow
@pytest.mark.parametrize("frozen", [True, False])
def test_so_does_a_pretrained_model_from_a_folder(table_study, unleak, tmp_path, tiny_bert, frozen):
    local = tmp_path / "my model"
    for name in ("config.json", "vocab.txt", "model.safetensors"):
        hf_hub_download(tiny_bert, name, local_dir=local)
    encoder = {"kind": "transformer", "model": str(local), "frozen": frozen, "width": 4}
    study = table_study(["none", "w"], encoder, {"steps": 6, "learning_rate": 1e-3})
    assert len(list(study.root.glob("results/store/encoded/*"))) == frozen
    shutil.move(local, tmp_path / "gone")
    check_against_audit(study, unleak, tmp_path / "m", "w", study.table["text"])
    assert str(tmp_path) not in (tmp_path / "m/README.md").read_text()


@pytest.mark.slow
def test_so_do_features_under_several_attributes(table_study, unleak, tmp_path):
    columns = {"features": ["size", "side"], "attributes": ["attribute", "side"]}
    study = table_study("none", "mlp", **columns)
    check_against_audit(study, unleak, tmp_path / "m", "none", study.table)
    leakage = pd.read_parquet(study.paths.table("attributes")).set_index("attribute")["leakage"]
    assert leakage["attribute"] < 0.62 < 0.95 < leakage["side"] == models(study)["leakage"].item()
    assert "attribute × side" in leakage
    with pytest.warns(UserWarning, match='"middle"'):
        load(tmp_path / "m").predict({"size": [1.0], "side": ["middle"]})


def test_so_does_an_eraser_of_a_vendors_vectors(table_study, unleak, tmp_path):
    study = table_study("leace", {"kind": "mlp", "layers": []}, vectors=True)
    check_against_audit(study, unleak, tmp_path / "m", "leace", study.vectors)
    with pytest.raises(InputError, match=r"shape \(6,\)"):
        load(tmp_path / "m").embed(study.vectors[:, :5])


def test_rows_without_an_attribute_train_and_are_not_audited(study, exported):
    stored = study.root / "results" / models(study).loc["none", "model_dir"]
    cells = json.loads((stored / "record.json").read_text())["tokens"]["data"]["cells"]
    assert sum(cell["rows"] for cell in cells) == 900
    [audit] = json.loads((exported / "audit.json").read_text())["audits"].values()
    assert sum(cell["rows"] for cell in audit["cells"]) == 810
    assert audit["chance"] == audit["other_label_chance"] == 0.5


def test_a_leaky_model_takes_a_flag_and_its_card_says_so(study, unleak, exported, tmp_path):
    status, output = unleak("export", study.paths.folder, tmp_path / "m", "--regularizer", "none")
    assert (status, ANYWAY in output, (tmp_path / "m").exists()) == (3, True, False)
    card = (exported / "README.md").read_text()
    assert "exported against advice" in card
    assert "\n## Audit of attribute\n" in card
    assert ", python 3." in card
    assert f"{models(study).loc['none', 'leakage']:.3f}" in card
    assert hashlib.sha256((exported / "weights.safetensors").read_bytes()).hexdigest() in card
    everything = b"".join(path.read_bytes() for path in exported.iterdir())
    assert not any(text.encode() in everything for text in study.table["text"])


def test_the_recommended_model_is_the_default(study, unleak, tmp_path):
    recommended = pd.read_parquet(study.paths.table("recommendation"))["regularizer"].item()
    output = unleak("export", study.paths.folder, tmp_path / "m", ANYWAY)[1]
    assert output.startswith(f"Exported {recommended} ")


def test_no_folder_is_overwritten_and_no_changed_file_is_loaded(study, unleak, exported):
    status, output = unleak("export", study.paths.folder, exported, ANYWAY)
    assert (status, "exists already" in output) == (2, True)
    weights = exported / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"\0\0\0\1")
    with pytest.raises(InputError, match="not the file that was audited"):
        load(exported)


def test_new_rows_need_no_attribute_and_no_snakemake(exported, unleak, tmp_path):
    new = tmp_path / "new.csv"
    new.write_text("id,Text\n007,the red cat north\n8,\n9,dog south zebra Ω far\n")
    command = [sys.executable, "-X", "importtime", "-m", "unleak.cli.main", "predict"]
    done = subprocess.run([*command, exported, new, "--keep", "id"], capture_output=True, text=True)
    found = pd.read_csv(io.StringIO(done.stdout), dtype={"id": str}).set_index("id").dropna()
    assert found["prediction"].to_dict() == {"007": "cat", "9": "dog"}
    np.testing.assert_allclose(found.filter(like="probability.").sum(axis=1), 1, atol=1e-6)
    assert "1 rows have no text, and get no prediction: 3" in done.stderr
    assert "snakemake" not in done.stderr

    assert unleak("embed", exported, new, "--out", tmp_path / "z.npy")[0] == 0
    alone = load(exported).embed(["the red cat north"])
    np.testing.assert_allclose(np.load(tmp_path / "z.npy")[:1], alone, atol=1e-6)
    assert unleak("predict", exported, new, "--out", new)[0] == 2


def rewrite_manifest(folder, sort_keys=False, **changes):
    file = folder / "unleak.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | changes, sort_keys=sort_keys))


@pytest.mark.parametrize("part", ["encoder", "method"])
@pytest.mark.parametrize("form", ["kind", "name", "text"])
def test_a_folder_never_runs_code(exported, tmp_path, part, form):
    code, ran = tmp_path / "mine.py", tmp_path / "ran"
    code.write_text(text := f"open({str(ran)!r}, 'w').close()\nclass Mine: ...")
    inline = {"kind": "file", "code": {"text": text, "name": "Mine", "path": "mine.py"}}
    rewrite_manifest(exported, **{part: inline if form == "text" else {form: f"{code}:Mine"}})
    with pytest.raises(InputError, match="never runs code"):
        load(exported)
    assert not ran.exists()


def test_a_manifest_with_sorted_keys_predicts_the_same(table_study, unleak, tmp_path):
    study = table_study("none", "mlp", features=["size", "side", "is_red"])
    unleak("export", study.paths.folder, tmp_path / "m", ANYWAY)
    before = load(tmp_path / "m").embed(study.table)
    rewrite_manifest(tmp_path / "m", sort_keys=True)
    np.testing.assert_array_equal(load(tmp_path / "m").embed(study.table), before)


def test_a_callers_precision_does_not_reach_an_embedding(exported):
    model = load(exported)
    exact = model.embed(["the red cat north"])
    with torch.autocast("cpu", torch.bfloat16):
        np.testing.assert_array_equal(model.embed(["the red cat north"]), exact)


@pytest.mark.parametrize("dtype", [torch.float64, torch.bfloat16])
def test_nor_does_a_callers_default_type(study, exported, unleak, tmp_path, dtype):
    exact = load(exported).embed(["the red cat north"])
    torch.set_default_dtype(dtype)
    try:
        np.testing.assert_array_equal(load(exported).embed(["the red cat north"]), exact)
        check_against_audit(study, unleak, tmp_path / "m", "leace", study.table["text"].tolist())
        assert torch.get_default_dtype() == dtype
    finally:
        torch.set_default_dtype(torch.float32)
