"""The snippets of a model's card give the audited embeddings, with no unleak."""

import os
import re
import shlex
import subprocess
import sys
from unittest.mock import patch

import numpy as np
import pandas as pd
import pytest
from huggingface_hub import ModelCard
from packaging.requirements import Requirement

from unleak import load
from unleak.exporting import as_onnx, folder
from unleak.store.embeddings import Embeddings

pytestmark = pytest.mark.slow

ANYWAY = "--allow-over-budget"
LEACE = {"name": "leace", "head_steps": 20}
CODED = {"name": "coded", "kind": "none", "codes": 7}
BALANCED = {"name": "balanced", "codes": 9}
UNTIDY = ["", " cafe\u0301 cat\r\nnorth ", "dog " * 700, "Ω"]


def export(study, unleak, place, method, *flags):
    words = ("export", study.paths.folder, place, "--regularizer", method, ANYWAY, *flags)
    status, output = unleak(*words)
    assert status == 0, output
    models = pd.read_parquet(study.paths.table("models")).set_index("regularizer")
    stored = study.root / "results" / models.loc[method, "model_dir"] / "embeddings.parquet"
    return Embeddings.read(stored)


def snippet(place, library):
    blocks = re.findall(r"(?s)```python\n(.*?)```", (place / "README.md").read_text())
    [own] = [block for block in blocks if f"import {library}" in block]
    return own.replace("path/to/this/folder", str(place))


def served(place, library, rows):
    names = {"rows": rows}
    with patch.dict(os.environ):
        exec(snippet(place, library), names)
    return names


def check(place, library, rows, audited):
    assert len(served(place, "unleak", rows)["model"].labels) == 3
    for words in re.findall(r"`pip install ([^.].*?)`", (place / "README.md").read_text()):
        assert "\\" not in words
        assert "unleak" not in {Requirement(word).name for word in shlex.split(words)}
    found, order = served(place, library, rows), audited.rows["row"].to_numpy() - 2
    np.testing.assert_allclose(found["embeddings"][order], audited.vectors, atol=1e-4, rtol=0)
    if library == "onnxruntime":
        assert found["predictions"] == load(place).predict(rows)
        np.testing.assert_allclose(found["probabilities"], load(place).predict_proba(rows), 0, 1e-4)
    return found["embeddings"]


def run_without_telemetry(code, tmp_path):
    """The import fails here, before anything could be sent, unless ONNX Runtime's switch is set."""
    guard = (
        "import os, sys\n"
        "class Guard:\n"
        "    def find_spec(self, name, *_):\n"
        "        if name.startswith('onnxruntime.'):\n"
        "            assert os.environ['ORT_DISABLE_TELEMETRY'] == '1'\n"
        "sys.meta_path.insert(0, Guard())\n"
    )
    (home := tmp_path / "home").mkdir()
    environment = {"HOME": str(home), "OMP_NUM_THREADS": "1"}
    subprocess.run([sys.executable, "-c", guard + code], env=environment, check=True)
    assert not list(home.rglob("*onnxruntime*"))


def check_untidy_texts(place, library):
    for texts in (UNTIDY, UNTIDY[:1]):
        found = served(place, library, texts)["embeddings"]
        np.testing.assert_allclose(found, load(place).embed(texts), atol=1e-4, rtol=0)


@pytest.fixture(scope="module")
def gru(table_study):
    last = {"name": "none", "encoder": {"pooling": "last", "layers": 2}}
    return table_study([last, CODED, BALANCED], training={"steps": 30})


@pytest.fixture(scope="module")
def bert(table_study, tiny_bert):
    encoder = {"kind": "transformer", "model": tiny_bert, "frozen": True, "width": 6}
    # Trained for long, these embeddings collapse, and LEACE then magnifies rounding 600 times.
    leace = LEACE | {"encoder": {"training": {"steps": 6}}}
    balanced = BALANCED | {"encoder": {"width": None, "top_layers": [], "training": {"steps": 6}}}
    return table_study([leace, CODED, "orthogonal", balanced], encoder, {"learning_rate": 1e-3})


@pytest.mark.parametrize("method", ["none", "coded", "balanced"])
def test_onnx_runs_a_gru(gru, unleak, tmp_path, method):
    audited = export(gru, unleak, tmp_path / "m", method, "--onnx")
    check(tmp_path / "m", "onnxruntime", gru.table["text"].tolist(), audited)
    check_untidy_texts(tmp_path / "m", "onnxruntime")


def test_onnx_runs_a_transformer_with_neither_unleak_nor_torch(bert, unleak, tmp_path, tiny_bert):
    place = tmp_path / "m"
    audited = export(bert, unleak, place, "leace", "--onnx")
    check(place, "onnxruntime", bert.table["text"].tolist(), audited)
    check_untidy_texts(place, "onnxruntime")
    alone = "import sys; sys.modules.update(unleak=None, torch=None, pandas=None); rows = ['cat']\n"
    run_without_telemetry(alone + snippet(place, "onnxruntime"), tmp_path)
    assert b"site-packages" not in (place / "onnx/model.onnx").read_bytes()
    card = ModelCard.load(place / "README.md").data
    assert (card.base_model, card.tags) == (tiny_bert, ["unleak", "onnx"])


def test_onnx_reads_numbers_gaps_and_categories(table_study, unleak, tmp_path):
    study = table_study([CODED], "mlp", features=["side", "size", "attribute", "patchy"])
    audited = export(study, unleak, tmp_path / "m", "coded", "--onnx")
    check(tmp_path / "m", "onnxruntime", study.table, audited)


def test_onnx_reads_untidy_and_unknown_values_as_we_do(table_study, unleak, tmp_path):
    def untidy(table):
        return table.assign(
            side=np.resize(["Left", "LEFT ", "Straße", "", "unknown", "two  words"], 900),
            code=np.resize(["1", "2.0", "007"], 900),
            size=table["size"].mask(table.index % 9 == 0, -1),
        )

    columns = {"features": ["side", "code", "size"], "categorical": "code"}
    study = table_study("none", "mlp", edit=untidy, missing=["unknown", "size=-1"], **columns)
    words = ["export", str(study.paths.folder), str(tmp_path / "m"), ANYWAY, "--onnx"]
    run_without_telemetry(
        f"from unleak.cli.main import app; app({words}, standalone_mode=False)\n"
        "assert 'onnxruntime' in sys.modules and 'ORT_DISABLE_TELEMETRY' not in os.environ",
        tmp_path,
    )
    rows = {
        "side": ["left", " STRASSE", None, np.nan, "Unknown", "Two Words", "#N/A", "new"],
        "code": [1, 2.0, "2,00", "007", "1.0", "2", 1, 7],
        "size": [1, -1, np.nan, 0, 2, 3, -1.0, 5],
    }
    with pytest.warns(UserWarning, match="does not know") as warned:
        found, ours = served(tmp_path / "m", "onnxruntime", rows), load(tmp_path / "m").embed(rows)
    assert len(warned) == 4
    np.testing.assert_allclose(found["embeddings"], ours, atol=1e-5)


def test_onnx_reads_vectors(table_study, unleak, tmp_path):
    study = table_study([LEACE], {"kind": "mlp", "layers": []}, vectors=True)
    audited = export(study, unleak, tmp_path / "m", "leace", "--onnx")
    check(tmp_path / "m", "onnxruntime", study.vectors, audited)
    words = ("export", study.paths.folder, tmp_path / "s", ANYWAY, "--sentence-transformers")
    assert "this model reads embeddings" in unleak(*words)[1]


@pytest.mark.filterwarnings("ignore:Implicit dimension choice for softmax")
@pytest.mark.parametrize("method", ["leace", "coded", "orthogonal", "balanced"])
def test_sentence_transformers_runs_it_with_its_own_modules(bert, unleak, tmp_path, method):
    place = tmp_path / "m"
    audited = export(bert, unleak, place, method, "--sentence-transformers")
    found = check(place, "SentenceTransformer", bert.table["text"].tolist(), audited)
    check_untidy_texts(place, "SentenceTransformer")
    assert ModelCard.load(place / "README.md").data.library_name == "sentence-transformers"
    if method in ("coded", "balanced"):
        # Only the very same few values are covered by the certificate.
        assert set(map(bytes, found)) == set(map(bytes, audited.vectors))


@pytest.mark.parametrize("reads", ["features", "vectors"])
def test_balanced_codes_run_in_onnx_and_in_numpy_alone(table_study, unleak, tmp_path, reads):
    encoder = {"kind": "mlp", "layers": [], "standardize": reads == "features"}
    task = {reads: reads == "vectors" or ["side", "size", "patchy"]}
    study = table_study([BALANCED], encoder, {"steps": 6}, **task)
    rows = study.table if reads == "features" else study.vectors
    audited = export(study, unleak, place := tmp_path / "m", "balanced", "--onnx")
    embedded = check(place, "onnxruntime", rows, audited)
    exec(snippet(place, "load_file"), found := {"rows": rows, "vectors": rows})
    np.testing.assert_array_equal(found["embeddings"], embedded)
    assert np.take(load(place).labels, found["scores"].argmax(1)).tolist() == load(place).predict(
        rows
    )


def test_a_gru_is_no_sentence_transformer(gru, unleak, tmp_path):
    words = ("export", gru.paths.folder, tmp_path / "m", ANYWAY, "--sentence-transformers")
    status, output = unleak(*words)
    assert (status, "no module for a GRU" in output, list(tmp_path.iterdir())) == (2, True, [])


def test_a_graph_that_differs_is_not_written(gru, unleak, tmp_path, monkeypatch):
    monkeypatch.setattr(as_onnx, "write", lambda at: lambda rows: load(at).embed(rows) + 2e-4)
    status, output = unleak("export", gru.paths.folder, tmp_path / "m", ANYWAY, "--onnx")
    assert (status, "would differ" in output, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("extra", ["onnx", "sentence-transformers"])
def test_a_missing_extra_gives_the_line_that_installs_it(gru, unleak, tmp_path, monkeypatch, extra):
    monkeypatch.setattr(folder, "find_spec", lambda name: None)
    status, output = unleak("export", gru.paths.folder, tmp_path / "m", ANYWAY, f"--{extra}")
    assert (status, f"-m pip install {extra}" in output.replace("_", "-")) == (2, True)
    assert "unleak[" not in output
