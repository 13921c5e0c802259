import re

import pandas as pd
import pytest

from unleak.reporting.correlate import correlate
from unleak.reporting.figures import tradeoff
from unleak.reporting.figures.job import draw_figure
from unleak.reporting.report import write_report
from unleak.reporting.tabulate import tabulate
from unleak.study.jobs import TablesOrder
from unleak.study.outputs import FIGURES
from unleak.study.paths import StudyPaths

AWKWARD = r"_<b>50% & $\frac$|"


def produce(workshop, regularizers, training=None, **settings):
    training = {"steps": 30} | (training or {})
    grid = workshop.plan(regularizers, training, probes={"max_steps": 10, "width": 8}, **settings)
    for entry in grid.entries:
        workshop.make(entry.probe)
    study = StudyPaths(workshop.site.results / grid.study)
    state = study.states / grid.fingerprint
    TablesOrder(grid=grid, replaces_results=True).write(state / "spec.json")
    tabulate(state / "tabulated")
    correlate(state / "correlated")
    for name in FIGURES:
        draw_figure(study.figure(name, "pdf"))
    write_report(study.report)
    return study


@pytest.fixture(scope="module")
def study(workshop_in, tmp_path_factory):
    regularizers = [
        "none",
        {"name": AWKWARD, "kind": "w", "weights": [0, 0.1]},
        {"name": "mmd", "within_label": True, "weights": [0.1]},
    ]
    training = {"batch_size": 8, "min_rows_per_value": 2, "steps": 60}
    return produce(
        workshop_in(tmp_path_factory.mktemp("out")), regularizers, training, seeds=[0, 1]
    )


def test_the_csv_holds_the_same_models_as_the_parquet_file(study):
    models = pd.read_parquet(study.table("models"))
    assert len(models) == 8
    numbers = models.select_dtypes("number")
    pd.testing.assert_frame_equal(
        pd.read_csv(study.table("models", "csv"))[numbers.columns], numbers
    )
    assert len(pd.read_parquet(study.table("leakage"))) == 8 * (5 * 2 + 3)


def test_the_tradeoff_figure_shows_the_table_beside_a_dashed_ce_line(study):
    models = pd.read_parquet(study.table("models"))
    for axes, column in zip(tradeoff.draw(study).axes, tradeoff.PANELS, strict=True):
        means = models.groupby(["regularizer", "weight"])[column].mean()
        lines = {line.get_gid(): line for line in axes.lines}
        assert lines["none (CE)"].get_linestyle() == "--"
        assert lines["none (CE)"].get_ydata()[0] == pytest.approx(means["none", 0])
        assert lines[AWKWARD].get_xydata().T.tolist() == [[0, 0.1], means[AWKWARD].tolist()]


def test_the_tradeoff_figure_marks_collapsed_runs(workshop):
    study = produce(workshop, "w", weights=[0.01, 1e6])
    assert pd.read_parquet(study.table("models"))["status"].tolist() == ["ok", "collapsed"]
    for axes in tradeoff.draw(study).axes:
        marks = [line for line in axes.lines if line.get_gid() == tradeoff.FAILED]
        assert [list(line.get_xdata()) for line in marks] == [[1e6]]


def test_the_report_needs_no_other_file_and_holds_no_row(study):
    page = study.report.read_text()
    assert re.findall(r'(?:src|href)="([^,]*)', page) == ["data:image/png;base64"] * len(FIGURES)
    assert not re.search(r"group \d", page)
    assert "lower bound" in page


def test_skipped_penalties_are_shown(study):
    models = pd.read_parquet(study.table("models"))
    first = models[models["skipped_penalties"] > 0].iloc[0]
    line = f"seed {first['seed']}: the penalty was skipped in {first['skipped_penalties']} batches"
    assert line in study.report.read_text()
    assert line in study.summary.read_text()


def test_a_users_name_stays_text(study):
    assert "<b>" not in study.report.read_text()
    assert r"\_\<b\>50% & $\\frac$\|" in study.table("best_weight", "md").read_text()
    assert r"50\% \& \$\textbackslash{}frac\$" in study.table("best_weight", "tex").read_text()


def test_a_study_in_which_everything_diverged_still_reports(workshop):
    study = produce(workshop, ["none", "w"], {"learning_rate": 1e30})
    assert study.report.read_text().count("diverged at step") == 2
    assert pd.read_parquet(study.table("best_weight"))["leakage"].isna().all()


@pytest.mark.parametrize("method", ["none", "w"])
def test_a_study_of_one_model_reports(workshop, method):
    study = produce(workshop, method, weights=0.01)
    accuracy = pd.read_parquet(study.table("models"))["accuracy"].item()
    assert f"{accuracy:.3f}" in study.summary.read_text()
