import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from unleak.cli.main import app
from unleak.errors import InputError
from unleak.study.supplied import require_supplied_data

SNAKEFILE = Path(__file__).parents[2] / "Snakefile"


@pytest.fixture
def fetch(bench, monkeypatch):
    monkeypatch.chdir(bench.root)
    return lambda *words: CliRunner().invoke(app, ["fetch", *words], catch_exceptions=False)


def mirror_model(bench, folder="some/model", files=("vocab.txt", "model.safetensors")):
    for name in ("config.json", "pytorch_model.bin", *files):
        bench.write(f"mirror/{folder}/{name}", name)


def test_after_fetch_snakemake_has_nothing_to_download(bench, server, fetch):
    server.files["TwitterAAE-full-v1.zip"] = b"invented"
    mirror_model(bench)
    study = bench.study({"name": "dial", "url": server.url}, encoders="some/model")
    bench.write("config.yaml", f"study: {study}\nmirror: mirror\nresults: ignored")
    assert [fetch("--out", "out").exit_code for _ in range(2)] == [0, 0]
    assert server.requests.total() == 1
    assert {path.name for path in bench.root.glob("out/store/*")} == {"downloads", "pretrained"}
    words = ["-s", SNAKEFILE, "-n", "--config", f"study={study}", "results=out"]
    plan = subprocess.check_output([sys.executable, "-m", "snakemake", *words], text=True)
    rules = {
        line.split()[0]
        for line in plan.split("Job stats:")[1].split("total")[0].split("\n")
        if line
    }
    assert {"prepare", "train"} <= rules
    assert not {"download", "fetch_model"} & rules


def test_missing_data_is_reported_before_anything_is_fetched(bench, server, fetch):
    server.files["TwitterAAE-full-v1.zip"] = b"invented"
    study = bench.study({"name": "dial", "url": server.url}, "pan16-age", "pan16-gender")
    with pytest.raises(InputError, match=r"hydrated.*set mirror:.*out pan16-age and pan16-gender"):
        fetch("--study", study)
    assert not server.requests
    assert fetch("--study", study, "--task", "dial").exit_code == 0
    assert server.requests.total() == 1


def test_supplied_data_is_needed_only_by_its_own_download(bench):
    model = bench.plan("pan15-age")
    with pytest.raises(InputError, match=f"Zenodo.*Unpack it into {bench.mirror}/pan15"):
        require_supplied_data(model.lineage(), bench.mirror)
    require_supplied_data([model, model.tokens, model.tokens.data], bench.mirror)
    bench.write("mirror/pan15/pan15-english.tar.gz", "there")
    require_supplied_data(model.lineage(), bench.mirror)


@pytest.mark.parametrize(("revision", "folder"), [("main", "some/model"), ("v2", "some/model@v2")])
def test_a_model_comes_from_the_mirror_without_its_pickles(bench, revision, folder):
    mirror_model(bench, folder)
    model = bench.plan("sotu", encoders={"name": "some/model", "revision": revision})
    weights, tokenizer = (
        {path.name for path in (bench.make(spec) / "files").iterdir()}
        for spec in (model.pretrained, model.tokens.pretrained)
    )
    assert weights == {"config.json", "model.safetensors"}
    assert tokenizer == {"config.json", "vocab.txt"}


def test_an_incomplete_model_in_the_mirror_is_refused(bench):
    mirror_model(bench, files=())
    model = bench.plan("sotu", encoders="some/model")
    with pytest.raises(InputError, match="no safetensors weights"):
        bench.make(model.pretrained)
    with pytest.raises(InputError, match="files of its tokenizer"):
        bench.make(model.tokens.pretrained)
