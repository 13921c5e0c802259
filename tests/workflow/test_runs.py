"""How a run starts, and what its jobs depend on."""

import json
import os
import subprocess

import pytest
from filelock import FileLock

from unleak.pipeline.environment import CACHE_VARIABLES, prepare_environment
from unleak.pipeline.snakemake import unlock_after_kill

pytestmark = pytest.mark.slow


def test_an_input_error_at_the_start_leaves_no_lock_and_runs_no_job(fresh):
    fresh.results.mkdir()
    (fresh.results / "small").symlink_to("a place that is gone")
    done = fresh.call()
    assert done.returncode == 2
    assert "results cannot be written" in done.stdout
    assert "Traceback" not in done.stdout
    assert not list(fresh.root.glob(".snakemake/locks/*"))
    assert not list(fresh.results.rglob("job.log"))


@pytest.mark.parametrize("name", ["small/figures/mine.png", "store/prices.csv"])
def test_a_folder_of_someones_files_is_left_alone(fresh, name):
    (theirs := fresh.results / name).parent.mkdir(parents=True)
    theirs.write_text("mine")
    done = fresh.call()
    assert (done.returncode, "files that unleak did not make" in done.stdout) == (2, True)
    assert [path for path in fresh.results.rglob("*") if path.is_file()] == [theirs]


def test_local_jobs_are_told_how_many_may_share_a_gpu(first_run):
    specs = first_run.results.glob("store/models/*/spec.json")
    assert {json.loads(spec.read_text())["jobs_per_gpu"] for spec in specs} == {4}


def test_snakemakes_lock_is_lifted_only_when_its_run_is_dead(tmp_path, monkeypatch):
    def lock_survives_in(name, signature=None, alive=False):
        lock = tmp_path / name / ".snakemake/locks/0.output.lock"
        lock.parent.mkdir(parents=True)
        lock.touch()
        monkeypatch.chdir(tmp_path / name)
        with FileLock(f".snakemake/unleak/{signature}") as other:
            if not alive:
                other.release()
            unlock_after_kill()
        return lock.exists()

    assert lock_survives_in("another workflow's", "not a signature")
    assert lock_survives_in("going", "run.lock", alive=True)
    assert not lock_survives_in("killed", "run.lock")


def test_a_queued_job_reads_no_configuration_and_writes_nothing_under_home(finished, tmp_path):
    home = tmp_path / "home"
    home.mkdir()
    shed = {"XDG_CONFIG_HOME", *CACHE_VARIABLES}
    environment = {name: value for name, value in os.environ.items() if name not in shed} | {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
        "UNLEAK_LAYOUT": json.dumps(["results", "small", "0" * 12, []]),
    }
    for name in ("config.yaml", "small.yaml"):
        (finished.root / name).write_text("[not YAML")
    figure = finished.results / "small/figures/correlation.pdf"
    figure.unlink()
    job = ["--target-jobs", "figure:study=small,name=correlation", "--allowed-rules", "figure"]
    command = finished.command(*job, "--force", "--no-hooks", "--mode", "subprocess")
    subprocess.run(command, cwd=finished.root, env=environment, check=True)
    assert figure.exists()
    assert not list(home.iterdir())
    assert [path.name for path in (tmp_path / "cache").iterdir()] == ["snakemake"]


def test_only_the_jobs_that_fetch_may_ask_hugging_face(monkeypatch):
    monkeypatch.setattr(os, "environ", {})
    prepare_environment("fetch_model", 1, None)
    assert "HF_HUB_OFFLINE" not in os.environ
    prepare_environment("train", 1, None)
    assert os.environ["HF_HUB_OFFLINE"] == "1"


def test_status_and_clean_understand_a_real_run(finished, unleak, monkeypatch):
    monkeypatch.chdir(finished.root)
    assert unleak("status")[1].endswith("Report: results/small/report.html\n")
    assert "is in use" in unleak("clean", "--remove", "--yes")[1]
    assert not list(finished.results.glob("store/models/*/checkpoint"))
