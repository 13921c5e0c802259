import pytest


@pytest.mark.parametrize(
    ("study", "words", "message"),
    [
        ({"training": {"lerning_rate": 1}}, [], '"lerning_rate". Did you mean "learning_rate"?'),
        ({"training": {"warmup_steps": 50}}, [], "training.warmup_steps is 50"),
        ({}, ["--config", "regulariser=[w]"], '"regulariser". Did you mean "regularizers"?'),
    ],
)
def test_a_wrong_setting_stops_the_run_before_any_job(fresh, study, words, message):
    fresh.set_study(**study)
    done = fresh.call(*words)
    assert done.returncode == 2
    assert message in done.stdout
    assert "Traceback" not in done.stdout
    assert not fresh.results.exists()


def test_a_dry_run_plans_the_whole_sotu_study_and_writes_nothing(fresh):
    jobs = fresh.plan("--config", "study=sotu")
    assert (jobs["download"], jobs["prepare"], jobs["train"], jobs["probe"]) == (1, 2, 216, 216)
    assert not fresh.results.exists()


def test_missing_data_stops_a_run_before_any_job_but_not_its_dry_run(fresh):
    fresh.set_study(tasks=["person-era", "pan16-age"])
    assert fresh.plan("--quiet", "rules")["train"] == 4
    assert "The PAN16 data is missing" in fresh.output
    done = fresh.call()
    assert done.returncode == 2
    assert "The PAN16 data is missing" in done.stdout
    assert "To leave out pan16-age" in done.stdout
    assert "Traceback" not in done.stdout
    assert not list(fresh.results.rglob("job.log"))


@pytest.mark.slow
@pytest.mark.longest
def test_a_pretrained_encoder_goes_through_the_workflow(fresh, tiny_bert):
    fresh.set_study(encoders=[tiny_bert], regularizers=["sd"], training={"learning_rate": 1e-4})
    jobs = fresh.run("--until", "tabulate", "--config", "results=my results")
    assert (jobs["fetch_model"], jobs["train"]) == (2, 1)
    fresh.results = fresh.root / "my results"
    assert fresh.models()["parameters"].item() > 4_000_000


@pytest.mark.slow
@pytest.mark.longest
def test_the_demo_learns_and_leaks_and_a_measure_lowers_the_leak(fresh):
    narrowed = ["study=demo", "regularizers=[none,mmd]", "weights=[7]"]
    fresh.run("--until", "tabulate", "--config", *narrowed)
    none, mmd = fresh.models("demo").to_dict("records")
    assert none["accuracy"] >= 0.72
    assert min(none["leakage"], none["leakage_paper"]) >= 0.60
    assert mmd["accuracy"] >= 0.68
    # One run's drop varies with the processor's rounding, so docs/results/hiding.md gives its size.
    assert mmd["leakage_paper"] < none["leakage_paper"] - 0.02
