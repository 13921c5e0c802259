"""`unleak compare`: one split, one audit for each embedding, and paired tests."""

import shutil

import numpy as np
import pandas as pd
import pytest

import unleak as library
from unleak.auditing.attributes import probe_setup
from unleak.auditing.probe_error import probe_variance
from unleak.probes.panel import largest_trial
from unleak.probes.rows import AuditRows
from unleak.reporting.differences import Scored, difference
from unleak.store.influence import Influence

ROWS = 600
rng = np.random.default_rng(0)
GENDER, TOPIC = rng.integers(2, size=(2, ROWS))
SPLIT = np.resize(["train", "validation", "test"], ROWS)
HOSTILE = "=<b>raw_$"


def embedding(leak, seed, width=2):
    vectors = np.random.default_rng(seed).normal(size=(ROWS, width))
    vectors[:, :2] += np.column_stack([leak * GENDER, 3 * TOPIC])
    return vectors.astype(np.float32)


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    table = pd.DataFrame({"id": [f"r{n}" for n in range(ROWS)], "gender": GENDER, "topic": TOPIC})
    table.assign(part=SPLIT).to_csv(folder / "rows.csv", index=False)
    np.save(folder / "raw.npy", embedding(4, 1, width=3))
    np.save(folder / "a.npy", embedding(0, 2))
    with_ids = table[["id"]].assign(embedding=list(embedding(0, 3)))
    with_ids.sample(frac=1, random_state=0).to_parquet(folder / "b.parquet")
    files = {HOSTILE: folder / "raw.npy", "mine": [folder / "a.npy", folder / "b.parquet"]}
    options = {"table": folder / "rows.csv", "split": "part", "out": folder / "out"}
    return folder, library.compare(files, "gender", "topic", **options)


@pytest.fixture
def command(finished, unleak, tmp_path, monkeypatch):
    shutil.copytree(finished[0], tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    shared = ["--table", "rows.csv", "--attribute", "gender", "--label", "topic", "--split", "part"]
    return lambda *words: unleak("compare", *words, *shared, "--out", "out")


@pytest.mark.slow
def test_it_says_which_differences_are_real(finished):
    folder, found = finished
    table, pair = found.table.set_index("method"), found.pairs.iloc[0]
    assert table[["seeds", "width"]].to_numpy().tolist() == [[1, 3], [2, 2]]
    assert table.loc[HOSTILE, "verdict"] == "leaks" != table.loc["mine", "verdict"]
    assert table["accuracy"].min() > 0.88  # So the shuffled file was paired by its ids.
    assert pair["leakage_low"] > 0
    assert pair["accuracy_low"] < 0 < pair["accuracy_high"]
    assert f"mine leaks less than {HOSTILE}. No other difference" in " ".join(str(found).split())
    out = folder / "out"
    assert "<b>raw" not in (out / "report.html").read_text()
    assert f"'{HOSTILE}" in (out / "tables/methods.csv").read_text()
    assert r"raw\_\$" in (out / "tables/pairs.tex").read_text()
    assert (out / "figures/tradeoff.pdf").stat().st_size
    assert not [*out.rglob("rows.parquet"), *out.rglob("*.safetensors")]


@pytest.mark.slow
def test_each_audit_is_that_of_unleak_audit(finished):
    folder, found = finished
    alone = library.audit(
        folder / "a.npy", "gender", "topic", table=folder / "rows.csv", split="part"
    )
    assert found.audits["mine"][0].checks == alone.checks


@pytest.mark.slow
def test_a_further_file_costs_one_audit_and_a_changed_one_is_audited_again(command):
    shutil.copy("raw.npy", "moved.npy")
    np.save("a.npy", embedding(4, 4))
    status, printed = command("old=moved.npy", "b=b.parquet", "new=a.npy")
    assert (status, printed.splitlines()[0]) == (0, "1 of 3 embeddings are left to audit.")
    assert pd.read_csv("out/tables/methods.csv")["verdict"].iloc[2] == "leaks"


@pytest.mark.slow
@pytest.mark.parametrize(("baseline", "status"), [("raw", 0), ("mine", 3)])
def test_it_fails_only_if_another_leaks_more_than_the_baseline(command, baseline, status):
    found = command("raw=raw.npy", "mine=a.npy", "--baseline", baseline, "--fail-on", "worse")
    assert found[0] == status
    assert ("These leak more than mine: raw." in found[1]) == bool(status)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["raw.npy", "a.npy"], "NAME=FILE"),
        (["a=raw.npy", "a=a.npy"], "two embeddings or more"),
        (["a=raw.npy", "b=a.npy", "--fail-on", "worse"], "needs --baseline"),
        (["a=raw.npy", "mine=a.npy", "--baseline", "mien"], 'Did you mean "mine"'),
        (["a=raw.npy", "b=none.npy"], "b: There is no file none.npy"),
        (["a=raw.npy", "b=short.npy"], "rows do not match"),
        (["a=raw.npy", "b=nan.npy"], "b: The embedding has NaN"),
    ],
)
def test_bad_input_is_refused_and_the_last_result_stays(command, tmp_path, words, cause):
    np.save("short.npy", embedding(0, 0)[1:])
    np.save("nan.npy", np.full((ROWS, 2), np.nan))
    status, printed = command(*words)
    assert (status, cause in printed) == (2, True), printed
    assert (tmp_path / "out/report.html").exists()


def test_it_writes_into_no_folder_of_the_user(tmp_path):
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(ValueError, match="exists already"):
        library.compare({"a": embedding(0, 0), "b": embedding(0, 1)}, GENDER, out=tmp_path)


@pytest.mark.slow
def test_frames_in_another_order_are_matched_by_their_index_and_share_a_drawn_split():
    index = pd.Index([f"r{n}" for n in range(ROWS)], name="id")
    frame, gender = pd.DataFrame(embedding(2, 0), index), pd.Series(GENDER, index)
    shuffled = frame.sample(frac=1, random_state=0)
    found = library.compare({"a": frame, "b": shuffled}, gender)
    assert found.pairs.loc[0, ["leakage", "leakage_p"]].tolist() == [0, 1]
    with pytest.raises(ValueError, match="b: its rows differ"):
        library.compare({"a": frame.to_numpy(), "b": shuffled}, gender)


@pytest.mark.parametrize("seeds", [(1, 1), (1, 3), (2, 4)])
def test_methods_that_are_alike_differ_in_at_most_one_of_twenty(seeds):
    rng = np.random.default_rng(0)

    def scored(count):
        for _ in range(count):
            hits = rng.random(300) < 0.7 + (0.02 * rng.normal() if count > 1 else 0)
            yield Scored(hits.mean(), Influence((hits - hits.mean()) / 299, 299))

    alarms = [difference(*(list(scored(n)) for n in seeds)).p < 0.05 for _ in range(1000)]
    assert np.mean(alarms) <= 0.06


def test_a_probes_own_variance_widens_the_difference_of_lone_embeddings():
    shifts = np.random.default_rng(0).normal(0, 1e-7, (2, 5000))

    def p_with(variance):
        sides = zip((0.7, 0.72), shifts, strict=True)
        return difference(*([Scored(x, Influence(own, 4999, variance))] for x, own in sides)).p

    assert p_with(0) < 0.001 < 0.05 < p_with(0.01**2)


@pytest.mark.parametrize(("fitting", "least", "most"), [(60, 0.01, 0.1), (6000, 0, 0.004)])
def test_a_probe_varies_as_its_fitting_rows_are_few(fitting, least, most):
    rng = np.random.default_rng(0)
    split = np.repeat(["train", "validation", "test"], [fitting, fitting, 8000])
    table = pd.DataFrame({"attribute": rng.integers(2, size=len(split)), "split": split})
    vectors = rng.normal(size=(len(split), 8)) + 0.35 * table[["attribute"]].to_numpy()
    trial = largest_trial(AuditRows.of(vectors.astype(np.float32), table, None))
    setup = probe_setup(0.05, 0, "cpu")
    probes = trial.attempts(["whitened_logistic"], setup)
    assert least <= probe_variance(trial, probes, setup) ** 0.5 <= most
