"""The store's promises, each through the real workflow."""

import os
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

DRAWING = Counter(figure=7, report=1)
TABLES = ("--until", "tabulate")
REPORTING = Counter(tabulate=1, correlate=1) + DRAWING
FIGURE = "results/small/figures/correlation.pdf"


def new_models(count):
    return Counter(train=count, probe=count) + REPORTING


def touch_upstream_last(checkout):
    """Make every file newer than all that is made from it."""
    stages = [
        "small/figures",
        "small/.state",
        "small/tables",
        "store/models",
        "store/tokens",
        "store/data",
    ]
    for age, stage in enumerate(stages, 1):
        for path in (checkout.results / stage).rglob("*"):
            os.utime(path, (time.time() + age, time.time() + age))
    (checkout.root / "small.yaml").touch()


def test_a_first_run_goes_through_every_stage_and_prints_its_results(first_run):
    assert first_run.jobs == Counter(download=1, prepare=1, tokenize=1) + new_models(2)
    models = first_run.models()
    assert models[["regularizer", "weight", "seed"]].to_numpy().tolist() == [
        ["none", 0, 0],
        ["w", 1, 0],
    ]
    assert models[["accuracy", "leakage_paper", "leakage"]].stack().between(0.3, 0.8).all()
    for folder in models["model_dir"]:
        assert (first_run.results / folder / "embeddings.parquet").exists()
    assert "steps (100%) done" in first_run.output
    assert (first_run.results / "small/summary.txt").read_text() in first_run.output
    assert "Report: results/small/report.html" in first_run.output


def test_a_second_run_does_nothing(finished):
    assert not finished.run()


def test_a_deleted_figure_takes_exactly_one_job(finished):
    (finished.root / FIGURE).unlink()
    assert finished.run(FIGURE) == Counter(figure=1)
    assert (finished.root / FIGURE).read_bytes().startswith(b"%PDF")
    assert not finished.plan()


def test_a_deleted_table_takes_exactly_one_job(finished):
    (finished.results / "small/tables/models.csv").unlink()
    assert finished.run() == Counter(tabulate=1)
    assert not finished.plan()


@pytest.mark.parametrize("config", ["seeds=[1,2]", "study=sotu"])
@pytest.mark.parametrize("force", [[], ["--forceall"]])
def test_a_figure_never_trains_whatever_the_configuration_says(finished, config, force):
    (finished.root / FIGURE).unlink()
    assert finished.plan(FIGURE, *force, "--config", config) == Counter(figure=1)


def test_a_changed_probe_setting_trains_nothing(finished):
    before = finished.stored_models()
    finished.set_study(probes={"max_steps": 21})
    assert finished.plan() == Counter(probe=2) + REPORTING
    assert finished.run("--until", "probe", "--config", "regularizers=[w]") == Counter(probe=1)
    assert finished.stored_models() == before


def test_a_changed_learning_rate_trains_new_models_and_keeps_the_old(finished):
    before, old = finished.stored_models(), finished.models()
    finished.set_study(training={"learning_rate": 0.02}, regularizers=["w"])
    assert finished.plan() == new_models(1)
    assert finished.run(*TABLES) == Counter(train=1, probe=1, tabulate=1)
    assert set(finished.models()["model_dir"]).isdisjoint(old["model_dir"])
    assert before.items() < finished.stored_models().items()

    finished.set_study()
    assert finished.plan() == REPORTING
    assert finished.run(*TABLES) == Counter(tabulate=1)
    pd.testing.assert_frame_equal(finished.models(), old)


def test_an_interrupted_run_leaves_no_figure_of_other_models(finished):
    narrowed = ["--config", "regularizers=[w]"]
    assert finished.run(*TABLES, *narrowed) == Counter(tabulate=1)
    assert finished.models()["regularizer"].tolist() == ["w"]
    assert not list(finished.results.glob("small/figures/*"))
    assert finished.plan(*narrowed) == Counter(correlate=1) + DRAWING


@pytest.mark.parametrize("lose_metadata", [False, True])
def test_touching_files_reruns_nothing(finished, lose_metadata):
    if lose_metadata:
        shutil.rmtree(finished.root / ".snakemake")
    touch_upstream_last(finished)
    assert not finished.run()


def test_cores_and_device_rerun_nothing(finished):
    assert not finished.run("--cores", "1", "--config", "device=cpu")
    assert not finished.run("--set-threads", "train=2", "figure=2")


def test_another_interpreter_path_reruns_nothing(finished, tmp_path):
    (tmp_path / "moved").symlink_to(sys.prefix)
    finished.forks = False
    finished.python = str(tmp_path / "moved" / Path(sys.executable).relative_to(sys.prefix))
    assert not finished.run()


def test_an_edited_command_or_param_trains_nothing(finished):
    for stage in ("prepare", "tokenize", "train", "probe"):
        finished.edit(f"workflow/rules/{stage}.smk", "{params.job:q} ", "{params.job:q}  ")
        finished.edit(f"workflow/rules/{stage}.smk", "job=plan.job,", "job=plan.job, extra=1,")
    assert not finished.run()


def test_forcing_a_figure_or_everything_trains_nothing(finished):
    before = finished.stored_models()
    assert finished.run(FIGURE, "--forceall") == Counter(tabulate=1, correlate=1, figure=1)
    assert finished.plan("--forceall") == REPORTING
    assert finished.stored_models() == before


def test_deleting_the_tokens_and_adding_a_seed_trains_only_that_seed(finished):
    before = finished.stored_models()
    shutil.rmtree(finished.results / "store/tokens")
    assert not finished.plan()
    seeds = ["--config", "seeds=[0,1]", "regularizers=[w]"]
    assert finished.plan(*seeds) == Counter(tokenize=1) + new_models(1)
    assert finished.run("--until", "train", *seeds) == Counter(tokenize=1, train=1)
    assert before.items() < finished.stored_models().items()


@pytest.mark.longest
def test_a_job_that_outlives_a_killed_snakemake_is_not_redone(finished):
    def wait_for(pattern):
        deadline = time.monotonic() + 120
        while not list(finished.results.glob(pattern)):
            assert time.monotonic() < deadline, f"no {pattern}"
            time.sleep(0.05)

    finished.set_study(seeds=[1], regularizers=["w"])
    snakemake = subprocess.Popen(
        finished.command(), cwd=finished.root, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )
    try:
        wait_for("store/models/*seed1*/job.log")
    finally:
        snakemake.kill()
    assert snakemake.wait() == -signal.SIGKILL
    wait_for("store/models/*seed1*/done")
    assert list((finished.root / ".snakemake/incomplete").iterdir())

    before = finished.stored_models()
    assert list((finished.root / ".snakemake/locks").iterdir())
    assert finished.run("--rerun-incomplete", "--until", "probe") == Counter(probe=1)
    assert finished.plan("--rerun-incomplete") == REPORTING
    assert finished.stored_models() == before


def test_a_model_that_the_user_removed_is_made_again(finished):
    shutil.rmtree(finished.results / finished.models()["model_dir"].iloc[1])
    assert finished.plan() == new_models(1)
    assert finished.run("--until", "probe") == Counter(train=1, probe=1)
    assert finished.plan() == REPORTING
    assert finished.plan(FIGURE) == Counter()


def test_studies_share_the_store(finished):
    shutil.copy(finished.root / "small.yaml", finished.root / "other.yaml")
    assert finished.plan("--config", "study=other.yaml") == REPORTING


@pytest.mark.longest
def test_one_job_at_a_time_gives_the_same_numbers(first_run, fresh):
    fresh.run("--cores", "1", *TABLES)
    timing = ["step_seconds", "epoch_seconds"]
    assert fresh.models().drop(columns=timing).equals(first_run.models().drop(columns=timing))
    for path, (_, content) in fresh.stored_models().items():
        assert content == (first_run.root / path.relative_to(fresh.root)).read_bytes()


def test_the_sweep_goes_on_past_a_diverged_model(finished):
    assert finished.run("--config", "weights=[1,1e39]") == new_models(1)
    diverged = finished.models().iloc[-1]
    assert (diverged["status"], diverged["step"]) == ("diverged", 1)
    assert diverged[["accuracy", "leakage"]].isna().all()
    assert "diverged at step 1" in (finished.results / "small/report.html").read_text()
