"""No old table, figure or model passes for a current one."""

import os
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

import pytest
from filelock import FileLock

import unleak
from unleak.reporting.outputs import FIGURES

DRAWING = Counter(figure=len(FIGURES), report=1)
SEEDS = ["--config", "seeds=[0,7]"]


@pytest.fixture
def edit_library(tmp_path, monkeypatch):
    library = shutil.copytree(Path(unleak.__file__).parent, tmp_path / "library/unleak")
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
    assert finished.run(table, *SEEDS) == new_seed
    assert set(finished.models()["seed"]) == {0, 7}
    assert (finished.root / table).stat().st_mtime > started


def test_a_figure_is_redrawn_when_its_own_code_changes(finished, edit_library):
    figure = "results/small/figures/tradeoff.png"
    before = (finished.root / figure).read_bytes()
    edit_library("figures/tradeoff.py", "higher is better", "more is better")
    assert not finished.plan("results/small/figures/frontier.png")
    assert finished.run(figure, *SEEDS) == Counter(figure=1)
    assert "Run the study to bring all up to date" in finished.output
    assert (finished.root / figure).read_bytes() != before
    assert finished.plan() == Counter(report=1)


def test_so_is_all_that_shared_code_or_the_style_makes(finished, edit_library):
    edit_library("figures/unleak.mplstyle")
    assert finished.plan() == DRAWING
    (finished.results / "small/tables/models.csv").unlink()
    assert finished.plan() >= DRAWING
    edit_library("best_weight.py")
    assert finished.plan() == Counter(tabulate=1, correlate=1) + DRAWING


def test_a_part_of_the_grid_says_what_it_replaces_and_how_to_get_it_back(finished):
    finished.plan(*SEEDS)
    assert "replaces" not in finished.output
    finished.run("--until", "tabulate", "--config", "regularizers=[w]")
    assert "leaves out 1 of the 2 models" in finished.output
    assert "with no axis narrowed" in finished.output
    output = finished.unleak("run", "--study", "small.yaml", "--regularizer", "none", "--dry-run")
    assert """with --config 'regularizers=["w"]'.""" in output.stdout


def test_export_refuses_while_a_later_run_is_unfinished(finished):
    export = ["export", "results/small", "model", "--allow-over-budget"]
    order = next(finished.results.glob("small/.state/*/spec.json"))
    planned = order.parent.with_name("0" * 12)
    planned.mkdir()
    shutil.copy(order, planned)
    done = finished.unleak(*export)
    assert (done.returncode, "a later run of it" in done.stdout) == (2, True)
    # Going back to the earlier settings settles it.
    assert finished.run("--until", "tabulate") == Counter(tabulate=1)
    assert finished.unleak(*export).returncode == 0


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
