"""The tables that stand for the paper's own."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import pearsonr

from unleak.reporting.outputs import left_out_tables
from unleak.reporting.papers import sarhan_scores
from unleak.reporting.tables.correlate import correlation_table
from unleak.reporting.tables.formats import latex_table, markdown_table
from unleak.reporting.tables.projections import project
from unleak.reporting.tables.published import published_table
from unleak.reporting.tables.speed import printable_speeds, speed_table
from unleak.reporting.tables.wide import printable_wide, wide_table
from unleak.store.study_records import Method, StudyRecord
from unleak.study.grid import expand
from unleak.study.loading import load_config, load_study


def correlated(value, leakage, model, regularizer="w", snapshot="step-1"):
    columns = {"regularizer_value": value, "leakage_paper": leakage, "weight": model}
    snapshots = pd.DataFrame(columns).assign(task="t", encoder="e", regularizer=regularizer, seed=0)
    snapshots["snapshot"] = snapshot
    return correlation_table(snapshots.assign(leakage=1 - snapshots["leakage_paper"]))


def test_the_selected_snapshot_is_no_point_of_the_correlation():
    names = [*(f"step-{step}" for step in range(1, 6)), "selected"]
    row = correlated([1, 2, 3, 4, 5, 1], [0.5, 0.6, 0.7, 0.8, 0.9, 1], 1, snapshot=names).iloc[0]
    assert (row["n"], row["pearson_paper"]) == (5, pytest.approx(1))


def test_correlation_is_signed_and_undefined_without_variation():
    table = correlated(
        value=[1, 2, 3, 4, 1, 1, 1, *[np.nan] * 3],
        leakage=[0.5, 0.7, 0.6, 0.8, *[0.5, 0.6, 0.7] * 2],
        model=1,
        regularizer=["w"] * 4 + ["j"] * 3 + ["CE"] * 3,
    ).set_index("regularizer")
    assert table.index.tolist() == ["w", "j"]
    figures = table.loc["w", ["n", "pearson_paper", "pearson", "abs_pearson"]]
    assert figures.tolist() == pytest.approx([4, 0.8, -0.8, 0.8])
    assert table.loc["j", ["pearson_paper", "pearson"]].isna().all()
    # One model's snapshots say nothing of how much models differ.
    assert table["abs_pearson_low"].isna().all()


def test_the_correlations_interval_counts_models_and_not_their_snapshots():
    rng, model, covered, naive = np.random.default_rng(0), np.repeat(np.arange(10), 6), 0, 0
    for _ in range(200):
        points = rng.multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 70)
        value, leakage = (points[model] + 0.2 * points[10:]).T
        row = correlated(value, leakage, model).iloc[0]
        covered += row["abs_pearson_low"] <= 0.6 <= row["abs_pearson_high"]
        low, high = pearsonr(value, leakage).confidence_interval()
        naive += low <= 0.6 <= high
    assert naive < 140
    assert 180 <= covered < 200


def test_speed_is_compared_with_mi_on_the_same_device_alone():
    rows = [
        ("bound", "A100", "ok", 110, 0.02),
        ("bound", "A100", "ok", 110, 0.06),
        ("w", "A100", "ok", 99, 0.01),
        ("w", "A100", "diverged", 99, 5),
        ("w", "cpu", "ok", 99, 0.5),
    ]
    models = pd.DataFrame(
        rows, columns=["regularizer", "device", "status", "parameters", "step_seconds"]
    )
    models = models.assign(task="t", encoder="e", epoch_seconds=100 * models["step_seconds"])
    study = StudyRecord.model_construct(methods=[Method(name="bound", kind="mi")])
    printed = printable_speeds(speed_table(models, study))
    shown = printed[["an update", "time against mi", "parameters against mi"]]
    assert shown.to_numpy().tolist() == [
        ["40.0 ± 28.3 ms", "+0%", "+0.00%"],
        ["10.0 ms", "-75%", "-10.00%"],
        ["500.0 ms", "n/a", "n/a"],
    ]


def published(study):
    grid = expand(load_study(load_config({"study": study, "weights": 1})))
    names = [(entry.task, entry.encoder, entry.regularizer) for entry in grid.entries]
    best = pd.DataFrame(names, columns=["task", "encoder", "regularizer"]).drop_duplicates()
    return published_table(best, grid).set_index(list(best))


def test_published_figures_stand_only_beside_the_papers_own_tasks():
    table = published("paper")
    row = table.loc["dial-sentiment", "gru", "w"]
    assert row.tolist()[:3] == [10, 0.693, 0.5]
    assert "validation rows" in row["differences"]
    assert len(table) == 7 * 8 + 1
    assert published("demo").empty


@pytest.mark.parametrize(
    ("study", "left_out"),
    [
        ("demo", {"published", "orthogonal", "sensitivity"}),
        ("paper", {"diagnosis", "ladder", "orthogonal", "sensitivity"}),
        ("orthogonal", {"diagnosis", "ladder", "published"}),
    ],
)
def test_a_study_leaves_out_the_tables_that_it_has_no_row_for(study, left_out):
    grid = expand(load_study(load_config({"study": study, "seeds": 0})))
    assert set(left_out_tables(grid)) == left_out


def test_each_ablation_meets_its_own_published_figures():
    entries = expand(load_study(load_config({"study": "orthogonal", "seeds": 0}))).entries
    found = {(e.task, e.regularizer): sarhan_scores(e.probe.model) for e in entries}
    assert found["adult", "orthogonal"] == (0.852, 0.6826)
    assert found["yaleb", "none"] == (0.78, 0.96)
    assert found["cifar10", "priors-only"] == (0.97, 0.10)
    assert found["german", "same-priors"] == (0.70, 0.71)


@pytest.mark.parametrize("scale", [1, 1e-6])
def test_a_projection_keeps_two_clusters_apart_however_small(scale):
    side = np.arange(100) % 2
    vectors = np.random.default_rng(0).normal(size=(100, 8)) + 10 * side[:, None]
    points = project((scale * vectors).astype(np.float32))
    distances = np.linalg.norm(points[:, None] - points, axis=2) + np.diag([np.inf] * 100)
    assert (side[distances.argmin(axis=1)] == side).all()


def test_the_wide_table_sets_encoders_side_by_side_and_bolds_no_leakage_bought_too_dearly():
    rows = [
        ("gru", "none", 0, 0.7321, 0.687, ""),
        ("gru", "w", 10, 0.7319, 0.55, ""),
        ("gru", "fr", 10, 0.576, 0.5, "costs too much accuracy at every λ"),
        ("bert", "none", 0, 0.762, 0.767, ""),
        ("bert", "w", np.nan, np.nan, np.nan, "every λ diverged or collapsed"),
    ]
    one = pd.DataFrame(
        rows, columns=["encoder", "regularizer", "weight", "accuracy", "leakage", "note"]
    )
    best = pd.concat([one.assign(task=task) for task in "ab"], ignore_index=True)
    best = best.assign(accuracy_sd=0.004, leakage_sd=0.012, width=16, attribute="s", majority=0.6)
    study = StudyRecord.model_construct(
        methods=[Method(name="none", kind="none", has_weight=False)]
    )
    texts = printable_wide(wide_table(best, best.assign(floor=0.5), study))
    latex = " ".join(latex_table(texts).replace(r"$\pm$", "±").split())
    assert r"& \multicolumn{3}{c}{gru} & \multicolumn{3}{c}{bert} \\" in latex
    assert r"& w & 10 & \textbf{73.2 ± 0.4} & \textbf{55.0 ± 1.2} & n/a & n/a & n/a \\" in latex
    assert r"& fr & 10 & 57.6 ± 0.4$^\dagger$ & 50.0 ± 1.2 & & & \\ \midrule b & none & &" in latex
    assert "**76.2 ± 0.4**" in markdown_table(texts)
    assert "commonest label gives an accuracy of 60.0 on a, 60.0 on b." in latex
    assert "gru leakage ↓" in markdown_table(texts)
