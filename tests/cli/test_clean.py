import io
import shutil
from pathlib import Path

import pytest
import yaml
from filelock import FileLock

from unleak.pipeline import runs
from unleak.settings.tasks import SotuSettings, Source
from unleak.study.grid import expand
from unleak.study.jobs import TablesOrder
from unleak.study.loading import load_config, load_study

REMOVE = ("clean", "--remove", "--yes")


@pytest.fixture(autouse=True)
def checkout(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Or this process would count as a run that is still going.
    monkeypatch.setattr(runs, "sign_in", lambda folder: folder.mkdir(parents=True, exist_ok=True))
    write_study()


def write_study(rate=0.1, **changes):
    study = {"tasks": "person-era", "encoders": "gru", "regularizers": ["none", "w"], "weights": 1}
    study["training"] = {"learning_rate": rate}
    Path("mine.yaml").write_text(yaml.safe_dump(study | changes))


def run(results="results", **axes):
    """Leave the folders of a finished run, with no content. Return those of its models."""
    config = load_config({"study": "mine.yaml", "results": results, **axes})
    grid = expand(load_study(config))
    runs.start_run(config, grid)
    for folder in runs.folders_of(grid):
        (results / folder).mkdir(parents=True, exist_ok=True)
        (results / folder / "done").write_text("x")
    states = Path(results, grid.study, ".state")
    shutil.rmtree(states, ignore_errors=True)
    TablesOrder(grid=grid, replaces_results=True).write(states / grid.fingerprint / "spec.json")
    return {results / entry.probe.model.folder for entry in grid.entries}


def models():
    return set(Path("results/store/models").iterdir())


@pytest.fixture
def outdated():
    old = run()
    write_study(rate=0.2)
    run()
    return old


def test_it_lists_what_a_changed_setting_left_and_removes_only_on_request(
    outdated, unleak, monkeypatch
):
    before = set(Path("results").rglob("*"))
    output = unleak("clean")[1]
    assert {Path(line.split()[-1]) for line in output.splitlines() if "store" in line} == outdated
    monkeypatch.setattr("sys.stdin", io.StringIO("n\n"))
    assert "Remove them for good?" in unleak("clean", "--remove")[1]
    assert set(Path("results").rglob("*")) == before

    assert unleak(*REMOVE)[0] == 0
    kept = {path for path in before if not outdated & {path, *path.parents}}
    assert set(Path("results").rglob("*")) == kept


def test_a_narrowed_run_gives_up_neither_the_study_nor_a_widened_run(unleak):
    made = run(seeds=[0, 1, 2]) | run(regularizers=["sd"]) | run(regularizers=["none"])
    assert "All that is in the store is in use" in unleak(*REMOVE)[1]
    assert models() == made


def test_an_edit_that_was_not_run_frees_nothing(unleak):
    made = run()
    write_study(rate=0.2)
    unleak(*REMOVE)
    assert models() == made


def test_a_study_that_cannot_be_read_keeps_all_that_it_ever_used(outdated, unleak):
    Path("mine.yaml").unlink()
    assert 'Keeping all that "mine" ever used' in unleak(*REMOVE)[1]
    assert outdated < models()


def test_other_data_frees_a_runs_models_only_once_it_is_repeated(unleak, monkeypatch):
    widened = run(seeds=[1])
    run()
    other = Source(dataset="sotu", file="addresses.jsonl", sha256="0" * 64)
    monkeypatch.setattr(SotuSettings, "sources", (other,))
    assert "whose data is missing or has changed" in unleak(*REMOVE)[1]
    assert widened < models()
    run(seeds=[1])
    unleak(*REMOVE)
    assert not widened & models()


def test_removing_a_studys_folder_frees_its_models_unless_it_is_named(unleak):
    made = run()
    shutil.rmtree("results/mine")
    unleak(*REMOVE, "--study", "mine.yaml")
    assert models() == made
    unleak(*REMOVE)
    assert not models()


def test_old_probe_scores_go_and_their_model_stays(unleak):
    made = run()
    write_study(probes={"seed": 1})
    run()
    assert "Removed 2 folders" in unleak(*REMOVE)[1]
    assert [len(list(folder.glob("probes_*"))) for folder in made] == [1, 1]


def test_a_moved_checkout_is_still_understood(outdated, unleak, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(tmp_path, tmp_path.with_name(f"{tmp_path.name} moved")))
    shutil.rmtree(tmp_path)
    assert "Removed 2 folders" in unleak(*REMOVE)[1]
    assert len(models() - outdated) == 2


@pytest.mark.parametrize("lock", ["run", "job"])
def test_nothing_is_removed_while_anything_runs(outdated, unleak, lock):
    busy = {"run": Path("results/store/runs/a.lock"), "job": min(outdated) / ".lock"}[lock]
    with FileLock(busy):
        code, output = unleak(*REMOVE)
    assert (code, "nothing was removed" in output) == (2, True)
    assert outdated < models()


def test_links_their_targets_and_other_files_stay(outdated, unleak):
    pinned, moved = outdated
    Path("results/best").symlink_to(pinned.absolute() / "done")
    moved.symlink_to(moved.rename("elsewhere").absolute())
    Path("results/store/models/notes").mkdir()
    assert "All that is in the store is in use" in unleak(*REMOVE)[1]


def test_a_store_that_two_results_folders_share_keeps_the_models_of_both(unleak):
    run()
    Path("other").mkdir()
    Path("other/store").symlink_to("../results/store")
    run("other", seeds=[5])
    for out in ("results", "other"):
        unleak(*REMOVE, "--out", out)
    assert len(models()) == 4


def test_a_study_with_no_record_must_be_named(outdated, unleak):
    shutil.rmtree("results/store/runs")
    code, output = unleak(*REMOVE)
    assert (code, "Name its study file with --study" in output) == (2, True)
    assert "Removed 2 folders" in unleak(*REMOVE, "--study", "mine.yaml")[1]
