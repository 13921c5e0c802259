"""What each release stored still opens, and gives what it gave. pin.py makes the archives."""

import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from unleak import load
from unleak.errors import InputError
from unleak.pipeline.jobs import run_store_job
from unleak.reporting.figures.job import draw_figure
from unleak.reporting.outputs import shown_figures
from unleak.reporting.pages.study import write_report
from unleak.selection.budget import why_not_cleared
from unleak.serving.manifest import shipped_audits
from unleak.store.audit_records import Audit, as_one_audit
from unleak.store.embeddings import Embeddings
from unleak.store.paths import StudyPaths
from unleak.store.study_records import StudyRecord
from unleak.study.grid import expand
from unleak.study.loading import load_config, load_study

HERE = Path(__file__).parent
CHECKOUT = HERE.parents[1]
EXPORTS = ["text", "pretrained", "features", "codes", "eraser"]
ANYWAY = "--allow-over-budget"


@pytest.fixture(autouse=True, params=sorted(HERE.glob("*.tar.xz")), ids=lambda path: path.name[:7])
def release(request, tmp_path, monkeypatch):
    with tarfile.open(request.param) as archive:
        archive.extractall(tmp_path / "release", filter="data")
    monkeypatch.chdir(tmp_path / "release")


def how_exported(name):
    """The rows that it reads, and the options that chose it."""
    exports = json.loads(Path("expected/exports.json").read_text())
    if name not in exports:
        pytest.skip(f"that release had no {name}")
    rows, *options = exports[name]
    return rows, options


def assert_predicts_as_released(unleak, folder, name):
    rows, _ = how_exported(name)
    for command, out in (("predict", "found.csv"), ("embed", "found.npy")):
        status, output = unleak(command, folder, rows, "--out", out)
        assert status == 0, output
    expected = pd.read_csv(f"expected/{name}.csv")
    pd.testing.assert_frame_equal(pd.read_csv("found.csv"), expected, atol=1e-5)
    np.testing.assert_allclose(np.load("found.npy"), np.load(f"expected/{name}.npy"), atol=1e-5)


@pytest.mark.parametrize("name", EXPORTS)
def test_an_exported_folder_predicts_the_same(unleak, name):
    assert_predicts_as_released(unleak, f"exported/{name}", name)


@pytest.mark.parametrize("name", EXPORTS)
def test_a_stored_study_exports_the_same_model(unleak, name):
    status, output = unleak("export", "results/finished", "new", *how_exported(name)[1], ANYWAY)
    assert status == 0, output
    assert_predicts_as_released(unleak, "new", name)


def test_an_eraser_erases_the_same_and_is_not_audited_on_its_own_files(unleak):
    if not Path("erased").exists():
        pytest.skip("that release had no unleak erase")
    assert unleak("embed", "erased", "vectors.npy", "--out", "found.npy")[0] == 0
    np.testing.assert_allclose(np.load("found.npy"), np.load("expected/erased.npy"), atol=1e-6)
    assert load("erased").audit_.attribute == "side"
    status, output = unleak("audit", "erased", "--table", "pets.csv", "--vectors", "vectors.npy")
    assert (status, "was fitted on vectors.npy" in output) == (2, True)


def test_every_stored_audit_gives_each_score_that_it_was_written_with():
    stored = [json.loads(file.read_text()) for file in Path().glob("results/**/selected*.json")]
    for file in Path().glob("*/**/audit.json"):
        stored += json.loads(file.read_text())["audits"].values()
    assert len(stored) > 4
    for audit in stored:
        read = Audit.model_validate(audit)
        today = json.loads(read.model_dump_json())
        assert Audit.model_validate(today) == read
        plain = {k: v for k, v in audit.items() if v is not None and k not in ("probes", "checks")}
        assert {name: today[name] for name in plain} == plain


def test_the_scores_of_an_audit_without_checks_become_checks():
    audit = next(iter(json.loads(Path("exported/text/audit.json").read_text())["audits"].values()))
    label = {"chance": 0.5, "validation_leakage": 0.7, "probe": "qda", "test_rows": 40}
    scores = {
        "within_labels": [
            label | {"label": "cat", "leakage": 0.55, "low": 0.4, "high": 0.7},
            label | {"label": "dog", "leakage": 0.9, "low": 0.8, "high": 0.95},
        ],
        "leakage_within": 0.55,
        "leakage_pooled": 0.8,
        "leakage_pooled_low": 0.6,
        "leakage_pooled_high": 0.9,
        "other_label_accuracy": 0.7,
        "other_label_chance": 0.25,
    }
    today = Audit.model_validate(audit | scores | {"checks": []}).model_dump(mode="json")
    assert {name: today[name] for name in scores} == scores


def test_the_verdict_of_an_earlier_audit_is_not_offered_for_signing():
    audit = as_one_audit(shipped_audits(Path("exported/text")))
    cleared = audit.model_copy(update={"verdict": "no leak found"})
    assert "Do not sign this" in " ".join(str(cleared).split())
    for each in (cleared, audit.model_copy(update={"verdict": "leaks"})):
        assert why_not_cleared([each], 1) == "the release that audited it missed some kinds of leak"


def test_a_folder_without_its_audit_still_embeds_but_is_not_called_cleared(unleak):
    Path("exported/text/audit.json").unlink()
    rows, _ = how_exported("text")
    status, output = unleak("embed", "exported/text", rows, "--out", "found.npy")
    assert (status, "nothing shows that it is cleared" in output) == (0, True), output
    np.testing.assert_allclose(np.load("found.npy"), np.load("expected/text.npy"), atol=1e-5)


@pytest.mark.slow
def test_it_does_so_after_every_version_is_raised_and_a_setting_is_added(unleak, tmp_path):
    later = Path(shutil.copytree(CHECKOUT / "workflow", tmp_path / "later/workflow")) / "unleak"
    for name in ("specs.py", "grid.py"):
        file = later / "study" / name
        text, raised = re.subn(r"(version: int = )(\d+)", r"\g<1>9\2", file.read_text())
        assert raised
        file.write_text(text)
    file = later / "settings/training.py"
    new = "    novel: Annotated[int, AddedLater(old=0)] = 7\n    batch_size:"
    file.write_text(file.read_text().replace("    batch_size:", new, 1))

    def run_later(*words):
        environment = os.environ | {"PYTHONPATH": str(later.parent)}
        command = [sys.executable, "-m", "unleak.cli.main", *words]
        return subprocess.check_output(command, env=environment, text=True)

    models = len(pd.read_parquet("results/finished/tables/models.parquet"))
    assert re.search(rf"probe +{models} +0", run_later("status", "--study", "finished"))
    assert re.search(r"train +4", run_later("status", "--study", "finished.yaml", "--preview"))
    run_later("export", "results/finished", "new", *how_exported("eraser")[1], ANYWAY)
    assert_predicts_as_released(unleak, "new", "eraser")


def test_a_checkpoint_resumes_to_what_the_release_would_have_made(capsys):
    [entry] = expand(load_study(load_config({"study": "unfinished.yaml"}))).entries
    folder = "results" / entry.probe.model.folder
    step = json.loads((folder / "checkpoint/record.json").read_text())["step"]
    run_store_job("train", folder / "done")
    assert f"Resuming after step {step}." in capsys.readouterr().out
    found, expected = map(
        Embeddings.read, (folder / "embeddings.parquet", Path("expected/resumed.parquet"))
    )
    # Another processor rounds otherwise, and training amplifies that. Other batches differ by 0.1.
    np.testing.assert_allclose(found.vectors, expected.vectors, atol=2e-3)


def test_cleaning_removes_the_whole_copies_of_tables_and_nothing_else(unleak):
    before = set(Path("results").rglob("*"))
    assert "kept whole copies of your files" in unleak("clean", "--remove", "--yes")[1]
    removed = before - set(Path("results").rglob("*"))
    assert sorted(path.name for path in removed) == ["embeddings", "table"]
    assert "All that is in the store is in use." in unleak("clean")[1]
    assert unleak("export", "results/finished", "new", *how_exported("eraser")[1], ANYWAY)[0] == 0
    assert_predicts_as_released(unleak, "new", "eraser")


def test_cleaning_leaves_the_copies_of_a_store_that_is_only_linked(unleak):
    elsewhere = Path("results/store/downloads").rename("elsewhere").absolute()
    Path("results/store/downloads").symlink_to(elsewhere)
    before = set(elsewhere.rglob("*"))
    assert unleak("clean", "--remove", "--yes")[0] == 0
    assert set(elsewhere.rglob("*")) == before


@pytest.mark.slow
def test_its_study_runs_on_without_training(unleak):
    def weights():
        files = Path("results/store/models").glob("*/weights.safetensors")
        return {file: file.stat().st_mtime_ns for file in files}

    before, tables = weights(), Path("results/finished/tables")
    models = pd.read_parquet(tables / "models.parquet")
    status, output = unleak("run", "--study", "finished.yaml")
    assert status == 0, output
    assert weights() == before
    same = ["task", "encoder", "regularizer", "accuracy", "model_dir"]
    pd.testing.assert_frame_equal(pd.read_parquet(tables / "models.parquet")[same], models[same])
    # The release took a sixth point from each model.
    assert pd.read_parquet(tables / "correlation.parquet")["n"].tolist() == [5, 5, 5]


@pytest.mark.slow
def test_its_tables_are_drawn_and_reported_as_they_are():
    study = StudyPaths(Path("results/finished"))
    for name in shown_figures(StudyRecord.read(study.description).left_out):
        draw_figure(study.figure(name, "pdf"))
    write_report(study.report)
    for leakage in pd.read_parquet(study.table("models"))["leakage"]:
        assert f"{leakage:.3f}" in study.report.read_text()


def test_a_manifest_whose_sorted_keys_lost_the_order_of_features_is_refused():
    manifest = Path("exported/features/unleak.json")
    content = json.loads(manifest.read_text())
    content["features"].pop("order", None)
    manifest.write_text(json.dumps(content, sort_keys=True))
    with pytest.raises(InputError, match="lost the order of the features"):
        load(manifest.parent)
