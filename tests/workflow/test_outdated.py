"""No old table, figure or model passes for a current one."""

import os
import re
import shutil
import subprocess
import time
from collections import Counter

import pytest
from filelock import FileLock

from unleak.store.paths import PACKAGE

pytestmark = pytest.mark.slow

DRAWING = Counter(figure=7, report=1)
SEEDS = ["--config", "seeds=[0,7]"]


@pytest.fixture
def edit_library(finished, tmp_path, monkeypatch):
    finished.forks = False
    library = shutil.copytree(PACKAGE, tmp_path / "library/unleak")
    monkeypatch.setenv("PYTHONPATH", str(library.parent), prepend=os.pathsep)

    def edit(name, old="\n", new="\n\n"):
        file = library / "reporting" / name
        file.write_text(file.read_text().replace(old, new, 1))

    return edit


def test_a_table_that_is_asked_for_follows_the_grid(finished):
    table = "results/small/tables/best_weight.md"
    new_seed = Counter(train=2, probe=2, tabulate=1)
    assert finished.plan("results/small/tables/correlation.csv", *SEEDS) == new_seed + Counter(
        correlate=1
    )
    assert finished.plan("results/small/summary.txt", *SEEDS) >= new_seed + DRAWING
    started = time.time()
    one_method = Counter(train=1, probe=1, tabulate=1)
    assert finished.run(table, *SEEDS, "regularizers=[w]") == one_method
    assert set(finished.models()["seed"]) == {0, 7}
    assert (finished.root / table).stat().st_mtime > started


def test_a_figure_that_does_not_apply_is_drawn_on_request_alone_and_never_outlives_its_grid(
    finished,
):
    def made():
        pattern = re.compile("orthogonal|published|ablation|sensitivity")
        return {
            path.name for path in finished.results.glob("small/[tf]*/*") if pattern.match(path.name)
        }

    assert not made()
    figure = "results/small/figures/ablation.png"
    assert finished.run(figure) == Counter(figure=1)
    assert "ablation.pdf" in made()
    assert not finished.plan("all", figure)

    narrowed = ["--config", "regularizers=[w]"]
    finished.run("--until", "tabulate", *narrowed)
    assert not made()


def test_a_sweep_adds_its_outputs_but_not_to_a_redrawn_report(finished):
    sweep = {"epsilon": [0.1], "scaling": [0.5]}
    finished.set_study(regularizers=["none", {"name": "sd", "sweeps": [sweep]}])
    assert finished.plan()["figure"] == DRAWING["figure"] + 1
    assert finished.plan("results/small/tables/sensitivity.csv")["tabulate"] == 1
    assert not finished.plan("results/small/report.html")


def test_a_figure_is_redrawn_when_its_own_code_changes(finished, edit_library):
    figure = "results/small/figures/tradeoff.png"
    before = (finished.root / figure).read_bytes()
    edit_library("figures/tradeoff.py", "Accuracy ↑", "Skill ↑")
    assert not finished.plan("results/small/figures/frontier.png")
    assert finished.run(figure, *SEEDS) == Counter(figure=1)
    assert "Run the study to bring all up to date" in finished.output
    assert (finished.root / figure).read_bytes() != before
    assert finished.plan() == Counter(report=1)


@pytest.mark.longest
def test_so_is_all_that_shared_code_or_the_style_makes(finished, edit_library):
    edit_library("figures/unleak.mplstyle")
    assert finished.plan() == DRAWING
    (finished.results / "small/tables/models.csv").unlink()
    assert finished.plan() >= DRAWING
    edit_library("tables/speed.py")
    assert finished.plan() == Counter(tabulate=1, correlate=1) + DRAWING


def test_a_part_of_the_grid_says_what_it_replaces_and_how_to_get_it_back(
    finished, unleak, monkeypatch
):
    monkeypatch.chdir(finished.root)
    finished.plan(*SEEDS)
    assert "replaces" not in finished.output
    finished.run("--until", "tabulate", "--config", "regularizers=[w]")
    assert "leaves out 1 of the 2 models" in finished.output
    assert "with no axis narrowed" in finished.output
    _, output = unleak("run", "--study", "small.yaml", "--regularizer", "none", "--dry-run")
    assert """with --config 'regularizers=["w"]'.""" in output


def test_export_refuses_while_a_later_run_is_unfinished(finished, unleak, monkeypatch):
    monkeypatch.chdir(finished.root)
    export = ["export", "results/small", "model", "--allow-over-budget"]
    order = next(finished.results.glob("small/.state/*/spec.json"))
    planned = order.parent.with_name("0" * 12)
    planned.mkdir()
    shutil.copy(order, planned)
    status, output = unleak(*export)
    assert (status, "a later run of it" in output) == (2, True)
    # Going back to the earlier settings settles it.
    assert finished.run("--until", "tabulate") == Counter(tabulate=1)
    assert unleak(*export)[0] == 0


def test_a_second_snakemake_on_a_study_gets_one_message(finished):
    finished.run()
    [claim, *_] = sorted(finished.results.glob("store/runs/*.study"), key=os.path.getmtime)[::-1]
    with FileLock(claim):
        done = finished.call()
        assert not finished.plan()
    assert (done.returncode, "Another run is at work" in done.stdout) == (2, True)
    assert "Traceback" not in done.stdout


def test_a_local_run_needs_no_solver(fresh):
    script = "from snakemake.cli import parse_args; print(parse_args([])[1].scheduler)"
    printed = subprocess.check_output([fresh.python, "-c", script], cwd=fresh.root, text=True)
    assert printed == "greedy\n"
