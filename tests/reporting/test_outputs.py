import json
import re
import shutil
import subprocess
from collections import defaultdict
from itertools import product
from unittest import mock

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

from unleak import __version__
from unleak.errors import InputError
from unleak.reporting.figures import (
    sensitivity,
    tradeoff,
)
from unleak.reporting.figures.job import draw_figure, drawn
from unleak.reporting.figures.styles import method_styles
from unleak.reporting.outputs import TABLES, left_out_tables, shown_figures
from unleak.reporting.pages.study import write_report
from unleak.reporting.tables.correlate import correlate
from unleak.settings.figures import FigureSettings
from unleak.store.paths import StudyPaths
from unleak.store.study_records import Method
from unleak.study.jobs import FigureOrder

pytestmark = pytest.mark.slow

AWKWARD = r"_<b>50% & $\frac$|"
FORMULA = "=1+1"


def produce(workshop, regularizers, training=None, **settings):
    training = {"steps": 30} | (training or {})
    probes = {"max_steps": 10, "width": 8} | settings.pop("probes", {})
    grid = workshop.plan(regularizers, training, probes=probes, **settings)
    study = workshop.tabulate(grid)
    correlate(study.states / grid.fingerprint / "correlated")
    for name in shown_figures(left_out_tables(grid)):
        draw_figure(study.figure(name, "pdf"))
    write_report(study.report)
    return study


def figure_of(study, name):
    with drawn(study, name, FigureSettings()) as figure:
        return figure


@pytest.fixture(scope="module")
def study(workshop_in, tmp_path_factory):
    regularizers = [
        "none",
        {"name": AWKWARD, "kind": "w", "weights": [0, 0.1]},
        {"name": FORMULA, "kind": "mmd", "within_label": True, "weights": [0.1]},
    ]
    training = {"batch_size": 8, "min_rows_per_value": 2, "steps": 60}
    workshop = workshop_in(tmp_path_factory.mktemp("out"))
    return produce(workshop, regularizers, training, seeds=[0, 1], probes={"diagnosis": {}})


def test_the_summary_and_the_diagnosis_show_both_probes_of_every_method(study):
    lines = study.summary.read_text().splitlines()
    diagnosis = pd.read_parquet(study.table("diagnosis")).set_index(["regularizer", "weight"])
    assert diagnosis[["leakage_brief", "leakage_training", "leakage_unseen"]].notna().all(axis=None)
    assert "Hidden, or only harder to read?" in study.report.read_text()
    for best in pd.read_parquet(study.table("best_weight")).to_dict("records"):
        (line,) = (line for line in lines if line.startswith(f"{best['regularizer']}  "))
        for probe in ("leakage_paper", "leakage"):
            assert f"{best[probe]:.3f}" in line
            assert diagnosis.loc[best["regularizer"], best["weight"]][probe] == best[probe]


def test_the_csv_holds_the_same_models_as_the_parquet_file(study):
    models = pd.read_parquet(study.table("models"))
    assert len(models) == 8
    numbers = models.select_dtypes("number")
    pd.testing.assert_frame_equal(
        pd.read_csv(study.table("models", "csv"))[numbers.columns], numbers
    )
    # Three probes on each even snapshot. On the selected one, seven on two sets of rows.
    assert len(pd.read_parquet(study.table("leakage"))) == 8 * (5 * 4 + 10 * 2 + 2)
    assert (models["leakage_low"] <= models["leakage"]).all()
    assert (models["leakage"] <= models["leakage_high"]).all()
    assert (models["leakage_paper_low"] <= models["leakage_paper"]).all()
    assert (models["leakage_paper"] <= models["leakage_paper_high"]).all()


def test_the_tradeoff_figure_shows_the_table_beside_a_dashed_ce_line(study):
    models = pd.read_parquet(study.table("models"))
    for axes, column in zip(figure_of(study, "tradeoff").axes, tradeoff.PANELS, strict=True):
        means = models.groupby(["regularizer", "weight"])[column].mean()
        lines = {line.get_gid(): line for line in axes.lines}
        assert lines["none (CE)"].get_linestyle() == "--"
        assert lines["none (CE)"].get_ydata()[0] == pytest.approx(means["none", 0])
        assert lines[AWKWARD].get_xydata().T.tolist() == [[0, 0.1], means[AWKWARD].tolist()]


@pytest.mark.longest
def test_the_tradeoff_figure_marks_collapsed_runs(workshop):
    study = produce(workshop, "w", weights=[0.01, 1e6])
    assert pd.read_parquet(study.table("models"))["status"].tolist() == ["ok", "collapsed"]
    for axes in figure_of(study, "tradeoff").axes:
        marks = [line for line in axes.lines if line.get_gid() == tradeoff.FAILED]
        assert [list(line.get_xdata()) for line in marks] == [[1e6]]


def test_the_report_needs_no_other_file_and_holds_no_row(study):
    page = study.report.read_text()
    assert re.findall(r'(?:src|href)="([^,]*)', page) == ["data:image/png;base64"] * 7
    assert not re.search(r"group \d", page)
    assert "lower bound" in page
    assert not re.search(r"\b(private|safe)\b", re.sub(r'base64,[^"]*', "", page))


def test_skipped_penalties_are_shown(study):
    models = pd.read_parquet(study.table("models"))
    first = models[models["skipped_penalties"] > 0].iloc[0]
    line = f"seed {first['seed']}: the penalty was skipped in {first['skipped_penalties']} batches"
    assert line in study.report.read_text()
    assert line in study.summary.read_text()


def test_a_users_name_stays_text(study):
    assert "<b>" not in study.report.read_text()
    assert r"\_\<b\>50% \& \$\\frac\$\|" in study.table("best_weight", "md").read_text()
    latex = study.table("best_weight", "tex").read_text()
    assert r"& \_\textless{}b\textgreater{}50\% \& \$\textbackslash{}frac\$\textbar{} &" in latex
    assert r"\toprule task & encoder & regularizer & $\lambda$ &" in " ".join(latex.split())
    for table in study.folder.glob("tables/*.csv"):
        assert FORMULA not in pd.read_csv(table).to_numpy(object)
    assert f"'{FORMULA}" in set(pd.read_csv(study.table("models", "csv"))["regularizer"])
    assert FORMULA in set(pd.read_parquet(study.table("models"))["regularizer"])


def test_a_method_has_one_colour_in_all_figures_and_its_name_in_their_legends(study):
    colours = defaultdict(set)
    for name in ("frontier", "training", "tradeoff", "covariance"):
        figure = figure_of(study, name)
        assert AWKWARD in [text.get_text() for text in figure.legends[0].get_texts()]
        for line in (line for axes in figure.axes for line in axes.lines):
            colours[line.get_gid()].add(line.get_color())
    assert len(colours[AWKWARD]) == len(colours[FORMULA]) == 1
    assert colours[AWKWARD] != colours[FORMULA]


def test_the_frontier_shows_each_candidate_with_its_interval(study):
    models = pd.read_parquet(study.table("models"))
    means = models[models["regularizer"] == "none"].mean(numeric_only=True)
    axes = figure_of(study, "frontier").axes[0]
    point = next(line for line in axes.lines if line.get_gid() == "none").get_xydata()[0]
    assert point == pytest.approx(means[["leakage", "balanced_accuracy"]].to_numpy())
    bar = axes.collections[0].get_segments()[0][:, 0]
    assert bar == pytest.approx(means[["leakage_low", "leakage_high"]].to_numpy())


def test_the_projection_shows_the_early_steps_and_the_selected_one(study):
    figure = figure_of(study, "projection")
    titles = [axes.get_title() for axes in figure.axes]
    assert titles[:2] == ["step 0", "step 10"]
    assert [title.endswith("(selected)") for title in titles] == [False, False, True]
    assert {line.get_gid() for line in figure.axes[0].lines} == {"north", "south"}


def test_the_dynamics_figure_shows_each_weights_history_as_a_mean_over_seeds(study):
    models = pd.read_parquet(study.table("models"))
    runs = models[(models["regularizer"] == AWKWARD) & (models["weight"] == 0.1)]
    histories = [study.folder.parent / folder / "history.parquet" for folder in runs["model_dir"]]
    mean = sum(pd.read_parquet(history)["task_loss"] for history in histories) / 2
    lines = {line.get_label(): line for line in figure_of(study, "dynamics").axes[0].lines}
    assert list(lines) == ["λ = 0.1", "λ = 0"]
    assert lines["λ = 0.1"].get_ydata() == pytest.approx(mean.to_numpy())


def test_the_covariance_table_measures_the_stored_test_rows(study):
    model = pd.read_parquet(study.table("models")).iloc[0]
    rows = pd.read_parquet(study.folder.parent / model["model_dir"] / "embeddings.parquet")
    side = rows[(rows["split"] == "test") & (rows["attribute"] == "north")]
    matrix = np.cov(np.stack(side["embedding"]).T)
    distance = np.linalg.norm(matrix - np.diag(matrix.diagonal())) / np.linalg.norm(matrix)
    first = pd.read_parquet(study.table("covariance")).iloc[0]
    assert (first["attribute"], first["off_diagonal"]) == ("north", pytest.approx(distance))


def test_the_report_promises_separate_groups_only_where_the_data_has_groups(study, tmp_path):
    assert "No group crosses splits" in study.report.read_text()
    copy = StudyPaths(shutil.copytree(study.folder, tmp_path / "copy"))
    described = json.loads(copy.description.read_text())
    described["data"]["person-era"]["groups"] = {}
    copy.description.write_text(json.dumps(described))
    write_report(copy.report)
    assert "No group crosses splits" not in copy.report.read_text()
    assert "names no groups" in copy.report.read_text()


def test_the_report_opens_with_the_answer(study):
    chosen = pd.read_parquet(study.table("recommendation")).iloc[0]
    opening = study.report.read_text().split("<h2>Accuracy against leakage")[0]
    seeds = pd.read_parquet(study.table("models")).merge(
        chosen[["regularizer", "weight"]].to_frame().T.astype({"weight": float})
    )
    (model,) = [row for row in seeds.to_dict("records") if f"seed {row['seed']}, " in opening]
    for column in ("accuracy", "leakage", "leakage_high", "floor"):
        assert f"{model[column]:.3f}" in opening
    for words in (model["verdict"], "Next:", "What was not tested", f"unleak {__version__}"):
        assert words in opening


def test_a_study_in_which_everything_diverged_still_reports(workshop):
    methods = ["none", {"name": "w", "rung": 1}]
    study = produce(workshop, methods, {"learning_rate": 1e30}, probes={"diagnosis": {}})
    assert study.report.read_text().count("diverged at step") == 2
    assert not pd.read_parquet(study.table("ladder"))["passes"].any()
    assert pd.read_parquet(study.table("best_weight"))["leakage"].isna().all()


@pytest.mark.parametrize("method", ["none", "w"])
def test_a_study_of_one_model_reports(workshop, method):
    study = produce(workshop, method, weights=0.01)
    accuracy = pd.read_parquet(study.table("models"))["accuracy"].item()
    assert f"{accuracy:.3f}" in study.summary.read_text()


def test_a_sweep_gets_heat_maps_and_stays_out_of_the_other_outputs(workshop):
    sweep = {"entropy_weight": [0.55, 1], "prior_weight": [0.037]}
    swept = {"name": AWKWARD, "kind": "orthogonal", "sweeps": [sweep]}
    study = produce(workshop, ["orthogonal", swept], probes={"replication": {}})
    assert pd.read_parquet(study.table("models"))["regularizer"].tolist() == ["orthogonal"]
    points = pd.read_parquet(study.table("sensitivity"))
    assert points[["sweep", "row_value"]].to_numpy().tolist() == [[AWKWARD, 0.55], [AWKWARD, 1]]
    for axes, column in zip(figure_of(study, "sensitivity").axes, sensitivity.PANELS, strict=True):
        assert axes.images[0].get_array().ravel().tolist() == points[column].tolist()
    (row,) = pd.read_parquet(study.table("orthogonal")).to_dict("records")
    assert row["target_accuracy"] == points["target_accuracy"][0]
    assert row["target_majority"] == 0.5
    assert pd.isna(row["published_target"])
    assert figure_of(study, "ablation").axes[2].lines[0].get_xdata() == [row["leakage"]]
    for name, width in product(("ablation", "sensitivity"), (3.2, 6.5)):
        with drawn(study, name, FigureSettings(width=width)) as figure:
            assert misplaced(figure) == []
    assert "Sensitivity to the settings" in study.report.read_text()
    for file in (study.report, study.table("orthogonal", "md"), study.table("orthogonal", "tex")):
        assert "two new classifiers on the sampled code" in file.read_text()


@pytest.mark.longest
def test_tasks_with_different_methods_share_the_figures(workshop):
    tasks = ["person-era", {"name": "again", "kind": "person-era"}]
    study = produce(workshop, ["w", {"name": "j", "tasks": "again"}], tasks=tasks, weights=0.01)
    titles = [axes.get_title() for axes in figure_of(study, "dynamics").axes]
    assert titles == ["w", "", "w", "", "j", ""]


def test_a_figure_that_sets_unequal_widths_side_by_side_names_them(workshop):
    methods = ["none", {"name": "wmmd", "encoder": {"width": 4}}]
    grid = workshop.plan(methods, {"steps": 6, "snapshots": 0}, probes={"max_steps": 5})
    study = workshop.tabulate(grid)
    for name, baseline in (("tradeoff", "none (CE)"), ("frontier", "none")):
        labels = {text.get_text() for text in figure_of(study, name).legends[0].get_texts()}
        assert {f"{baseline}, 16 wide", "wmmd, 4 wide"} <= labels


def test_comparisons_are_of_the_best_weights_on_the_stored_test_rows(study):
    best = pd.read_parquet(study.table("best_weight")).set_index("regularizer")
    pairs = pd.read_parquet(study.table("comparisons"))
    assert len(pairs) == 3
    for column in ("leakage", "accuracy"):
        expected = best.loc[pairs["a"], column].to_numpy() - best.loc[pairs["b"], column].to_numpy()
        assert pairs[column].to_numpy() == pytest.approx(expected)
        assert (pairs[f"{column}_p"] >= pairs[f"{column}_p_uncorrected"]).all()
    assert "Is one method better than another?" in study.report.read_text()

    model = pd.read_parquet(study.table("models")).iloc[0]
    folder = study.folder.parent / model["model_dir"]
    rows = pd.read_parquet(folder / "embeddings.parquet").query("split == 'test'")
    hits = np.stack(rows["scores"]).argmax(axis=1) == (rows["label"] == "dog")
    without = [hits[rows["group"] != group].mean() for group in rows["group"].unique()]
    (stored,) = folder.glob("probes_*/influence-accuracy.parquet")
    shifts = pd.read_parquet(stored)["shift"].to_numpy()
    assert shifts == pytest.approx(model["accuracy"] - np.array(without))


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="LaTeX is not installed")
@pytest.mark.parametrize("packages", ["booktabs", "booktabs,graphicx"])
def test_every_table_compiles(study, tmp_path, packages):
    files = sorted(study.folder.glob("tables/*.tex"))
    printable = {name for name in TABLES if TABLES[name].printable}
    assert {file.stem for file in files} == printable - {"ladder", "orthogonal", "published"}
    for file in files:
        shutil.copy(file, tmp_path)
    body = "".join(rf"\begin{{table*}}\input{{{file.name}}}\end{{table*}}" for file in files)
    (tmp_path / "paper.tex").write_text(
        rf"\documentclass[twocolumn]{{article}}\usepackage{{{packages}}}"
        rf"\begin{{document}}Text.{body}\end{{document}}"
    )
    words = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout[-2000:]
    assert ("Overfull" in done.stdout) == ("graphicx" not in packages)


def misplaced(figure):
    """Texts that meet another, leave the page or are under 7 points, and panels that meet."""
    texts, renderer = [], FigureCanvasAgg(figure).get_renderer()
    with mock.patch.object(Text, "draw", lambda text, _: texts.append(text)):
        figure.draw(renderer)
    shown = {t: t.get_window_extent(renderer) for t in texts if t.get_visible() and t.get_text()}
    assert shown
    page, boxes = figure.bbox.padded(1), list(shown.values())
    faults = [
        text.get_text()
        for text, box in shown.items()
        if text.get_fontsize() < 7
        or not (page.contains(*box.min) and page.contains(*box.max))
        or box.padded(-1).count_overlaps(boxes) > 1
    ]
    parts = [part.get_window_extent(renderer) for part in (*figure.axes, *figure.legends)]
    return faults + ["a panel" for box in parts if box.count_overlaps(parts) > 1]


@pytest.fixture(scope="module")
def crowded(study, tmp_path_factory):
    """Its tables again under more names, some of them long."""
    copy = StudyPaths(shutil.copytree(study.folder, tmp_path_factory.mktemp("crowded") / "study"))
    long = "a-method-whose-name-was-chosen-by-a-committee"
    names = {FORMULA: [FORMULA, long, *(f"method {n}" for n in range(3))]}
    for file in copy.folder.glob("tables/*.parquet"):
        table = pd.read_parquet(file)
        if file.stem not in ("recommendation", "projections") and "regularizer" in table:
            table["regularizer"] = [names.get(name, [name]) for name in table["regularizer"]]
            table = table.explode("regularizer")
        if "step" in table:
            table["step"] *= 500
        tasks = ("t", "a task with a name that is far longer than a column is wide")
        pd.concat([table.assign(task=task) for task in tasks]).to_parquet(file, index=False)
    described = json.loads(copy.description.read_text())
    described["methods"] += [{"name": name, "kind": "mmd"} for name in names[FORMULA][1:]]
    copy.description.write_text(json.dumps(described))
    return copy


@pytest.mark.parametrize("width", [3.2, 6.5])
@pytest.mark.parametrize("name", shown_figures(["orthogonal", "sensitivity"]))
def test_a_figure_fits_its_width(crowded, name, width):
    with drawn(crowded, name, FigureSettings(width=width)) as figure:
        assert figure.get_figwidth() == width
        assert figure.axes
        assert misplaced(figure) == []


def test_misplaced_texts_are_noticed():
    figure = Figure()
    for x, text, size in ((0.5, "one", 9), (0.51, "two", 9), (0.99, "cut", 9), (0.1, "small", 6)):
        figure.text(x, 0.5, text, size=size)
    assert sorted(misplaced(figure)) == ["cut", "one", "small", "two"]


def test_methods_differ_in_grey():
    methods = [Method(name=str(n), kind="w") for n in range(20)]
    styles = method_styles(methods).values()
    assert len({(style.marker, style.is_filled) for style in styles}) == 20


def test_a_figure_shows_what_its_settings_name_and_the_report_still_shows_all(study, tmp_path):
    copy = StudyPaths(shutil.copytree(study.folder, tmp_path / "copy"))
    (style := tmp_path / "own.mplstyle").write_text("savefig.bbox: tight\naxes.titlesize: 20\n")
    settings = FigureSettings(width=3.2, font_size=9, style=style, regularizers=[FORMULA])
    with drawn(copy, "tradeoff", settings) as figure:
        assert [text.get_text() for text in figure.legends[0].get_texts()][:2] == [
            FORMULA,
            "chance",
        ]
        assert figure.axes[0].title.get_fontsize() == 9
    FigureOrder(settings=settings).write(copy.figure_order("tradeoff"))
    draw_figure(copy.figure("tradeoff", "pdf"))
    assert 'width="230.4pt"' in copy.figure("tradeoff", "svg").read_text()
    pdf = copy.figure("tradeoff", "pdf").read_bytes()
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    write_report(copy.report)
    is_same = copy.report.read_text() == study.report.read_text()
    assert is_same
    with drawn(copy, "correlation", FigureSettings(tasks=["another"])) as figure:
        assert "leave out" in figure.texts[0].get_text()


@pytest.mark.parametrize("line", ["font.sise: 9", "font.size: big", "font.size 9", "font.size: 40"])
def test_a_faulty_style_is_refused(study, tmp_path, line):
    (style := tmp_path / "own.mplstyle").write_text(line)
    settings = FigureSettings(style=style)
    with (
        pytest.raises(InputError, match=r"figures: .*(font\.si|40 points)"),
        drawn(study, "frontier", settings),
    ):
        pass
