import os
import re
from pathlib import Path

import pandas as pd
import pytest
import yaml
from filelock import FileLock

from unleak.pipeline import runs
from unleak.pipeline.clean import size_of
from unleak.pipeline.costs import model_bytes
from unleak.pipeline.jobs import run_store_job
from unleak.study.grid import expand
from unleak.study.jobs import StoreOrder
from unleak.study.loading import load_config, load_study
from unleak.training.snapshots import Recorder

STUDY = {
    "tasks": ["person-era"],
    "encoders": [{"name": "gru", "layers": 1, "token_width": 8, "hidden_width": 8}],
    "regularizers": ["w"],
    "weights": [0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 1e39],
    "training": {"steps": 10, "warmup_steps": 2, "learning_rate": 0.01},
    "probes": {"max_steps": 5, "width": 8},
}


@pytest.fixture
def workshop(workshop_in, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("config.yaml").write_text("study: mine.yaml\nresults: out\n")
    Path("mine.yaml").write_text(yaml.safe_dump(STUDY))
    return workshop_in(Path("out"))


def plan(**axes):
    config = load_config({"study": "mine.yaml", "results": "out", **axes})
    return config, expand(load_study(config))


def order(workshop, spec):
    folder = workshop.context.folder(spec)
    order = StoreOrder(spec=spec.model_dump(mode="json"), device="cpu", mirror=None)
    order.write(folder / "spec.json")
    return folder


def break_off(workshop, spec, error):
    def fail_at_step_7(recorder, step):
        if step == 7:
            raise error

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Recorder, "after_step", fail_at_step_7)
        with pytest.raises(type(error)):
            run_store_job("train", order(workshop, spec) / "done")


def row(output, rule):
    return [int(n) for n in re.search(rf"(?m)^{rule}((?: +\d+)+)", output)[1].split()]


def test_each_state_is_told_apart(workshop, unleak):
    models = [entry.probe.model for entry in plan()[1].entries]
    done, running, failed, lost, unstartable, _, diverged = models
    workshop.make(done)
    workshop.make(diverged)
    break_off(workshop, failed, RuntimeError("[bold]out of memory"))
    for spec in (running, lost):
        break_off(workshop, spec, SystemExit(143))
    os.utime(order(workshop, unstartable) / "spec.json", (0, 0))
    (workshop.context.folder(unstartable) / "job.log").write_text("No module named 'pydantic'")

    with FileLock(workshop.context.folder(running) / ".lock"):
        code, output = unleak("status")
    assert code == 0
    assert re.search("done +diverged +running +failed +lost +waiting", output)
    assert row(output, "train") == [1, 1, 1, 2, 1, 1]
    assert row(output, "probe") == [0, 0, 0, 0, 0, 7]
    log = workshop.context.folder(failed) / "job.log"
    for expected in (
        f"diverged: train {diverged.id}\n    at step 1\n",
        f"running: train {running.id}\n    step 7 of 10; on ",
        f"failed: train {failed.id}\n    RuntimeError: [bold]out of memory; log: {log}\n",
        f"failed: train {unstartable.id}\n    it could not start",
        f"lost: train {lost.id}\n    step 7 of 10",
        "Snakemake is not running",
    ):
        assert expected in output


@pytest.mark.parametrize("words", [[], ["--study", "mine"]])
def test_it_shows_the_grid_that_was_started_whatever_the_file_says_now(workshop, unleak, words):
    runs.start_run(*plan(seeds=[0, 1]))
    Path("mine.yaml").write_text("[not YAML")
    output = unleak("status", *words)[1]
    assert row(output, "train")[-1] == 14
    assert "Snakemake is not running" not in output


@pytest.mark.slow
def test_a_partial_report_says_so_and_keeps_out_of_the_studys_folder(workshop, unleak):
    code, output = unleak("status", "--report")
    assert (code, "No model of" in output) == (2, True)
    entries = plan()[1].entries
    workshop.make(entries[0].probe)
    workshop.make(entries[1].probe.model)
    code, output = unleak("status", "--report")
    assert (code, output.splitlines()[-1]) == (0, "Partial report: out/mine.partial/report.html")
    assert "mine (partial: 1 of 7 models)" in Path("out/mine.partial/report.html").read_text()
    assert pd.read_parquet("out/mine.partial/tables/models.parquet")["weight"].tolist() == [0.1]
    assert not Path("out/mine").exists()


def test_a_preview_counts_jobs_and_writes_nothing(workshop, unleak):
    axes = ["--config", "seeds=[0,1]", "--config", "encoders=[gru,bert]"]
    output = unleak("status", "--preview", *axes)[1]
    assert (row(output, "train"), row(output, "probe")) == ([28, 28], [28, 14])
    assert row(output, "fetch_model") == [2, 0]
    assert re.search(r"will take about [\d.]+ GB", output)
    assert not Path("out").exists()


def test_the_estimate_of_a_models_size_is_near_the_truth(workshop):
    encoder = {"name": "gru", "hidden_width": 64, "layers": 1, "vocabulary_size": 100}
    spec = workshop.plan(training={"steps": 10}, encoders=encoder).entries[0].probe.model
    workshop.make(spec.tokens)
    run_store_job("train", order(workshop, spec) / "done")
    actual = size_of(workshop.context.folder(spec))
    assert model_bytes(spec, workshop.context.results) == pytest.approx(actual, rel=0.15)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--config", "seeds"], "KEY=VALUE"),
        (["--config", "seeds=[0"], "not valid YAML"),
        (["--config", "slurm={acount: x}"], 'Did you mean "account"?'),
        (["--study", "demmo"], 'Did you mean "demo"?'),
    ],
)
def test_bad_options_are_explained(workshop, unleak, words, message):
    code, output = unleak("status", *words)
    assert (code, message in output) == (2, True)


def test_a_preview_gives_gpu_hours_and_names_missing_data(workshop, unleak):
    output = unleak(
        "status", "--preview", "--study", "paper", "--config", "slurm={models_per_gpu: 4}"
    )[1]
    # For each task: 26 models of one loop and 10 nested ones, of 900 s and of 600 s.
    assert f"about {4 * (26 + 10 * 2.5) * (900 + 600) / 3600:.1f} GPU hours" in output
    # In fours, the BiGRUs hold three GPUs as long as a nested one, and six as long as another.
    assert f"down to {4 * ((3 * 2.5 + 6) * 900 + (26 + 10 * 2.5) * 600) / 3600:.1f}" in output
    assert "The PAN16 data is missing" in output
    assert "GPU hours" not in unleak("status", "--preview", "--config", "device=cpu")[1]
