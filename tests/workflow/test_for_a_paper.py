"""Figures on demand, Snakemake's own report, and what the jobs took."""

import re
import shutil
import zipfile
from collections import Counter

import pytest

from unleak.errors import InputError
from unleak.reporting.outputs import FIGURES, TABLES
from unleak.settings.figures import settings_of
from unleak.store.paths import SHIPPED
from unleak.store.usage import Usage, measured
from unleak.study.loading import load_config

pytestmark = pytest.mark.slow

SVG = "results/small/figures/correlation.svg"


def test_a_fresh_clone_redraws_a_shipped_figure_without_training(fresh):
    shutil.copytree(SHIPPED / "results/shipped", fresh.results / "shipped")
    figure = "results/shipped/paper-cpu/figures/tradeoff.pdf"
    shutil.rmtree((fresh.root / figure).parent, ignore_errors=True)
    assert fresh.run(figure, "--config", "results=results/shipped") == Counter(figure=1)
    assert (fresh.root / figure).stat().st_size > 20_000
    assert len(fresh.models("shipped/paper-cpu")) == 144


def test_a_changed_setting_redraws_that_figure_alone(finished):
    narrow = ("--config", "figures={width: 3.2}")
    assert finished.run(SVG, *narrow) == Counter(figure=1)
    assert 'width="230.4pt"' in (finished.root / SVG).read_text()
    assert not finished.plan(SVG, *narrow)
    assert not finished.plan("--config", "figures={correlation: {width: 3.2}}")
    assert finished.plan()["figure"] == 1

    styled = ("--config", "figures={style: own.mplstyle}")
    (finished.root / "own.mplstyle").write_text("figure.figsize: 5, 5")
    assert finished.run(SVG, *styled) == Counter(figure=1)
    assert 'width="360pt"' in (finished.root / SVG).read_text()
    (finished.root / "own.mplstyle").write_text("figure.figsize: 4, 5")
    assert finished.plan(SVG, *styled) == Counter(figure=1)

    refused = finished.call(SVG, "--config", "figures={regularizers: [none, ww]}")
    assert refused.returncode == 2
    assert 'unknown regularizer "ww". Did you mean "w"?' in refused.stdout
    narrowed = ("regularizers=[none]", "figures={regularizers: [w]}")
    assert finished.plan(SVG, "--config", *narrowed) == Counter(figure=1)


def test_a_figures_own_settings_lie_over_those_of_all():
    config = load_config({"figures": {"width": "3.2", "font_size": 7, "tradeoff": {"width": 6}}})
    assert load_config(config.model_dump(mode="json")) == config
    tradeoff, other = (settings_of(name, config.figures) for name in ("tradeoff", "frontier"))
    assert (tradeoff.width, tradeoff.font_size, other.width) == (6, 7, 3.2)


@pytest.mark.parametrize(
    ("figures", "message"),
    [
        ({"widht": 3}, 'Did you mean "width"'),
        ({"corelation": {"width": 3}}, 'Did you mean "correlation"'),
        ({"tradeoff": {"widht": 3}}, 'figures.tradeoff: unknown setting "widht"'),
        ({"width": "3in"}, "width: should be a valid number"),
        ({"style": "missing.mplstyle"}, "there is no file"),
        (3.2, "should hold `key: value` settings"),
    ],
)
def test_a_faulty_setting_is_named(figures, message):
    with pytest.raises(InputError, match=message):
        load_config({"figures": figures})


def test_snakemakes_report_has_the_figures_and_tables_of_this_grid_alone(finished):
    done = finished.call("--report", "report.zip")
    assert done.returncode == 0, done.stdout
    with zipfile.ZipFile(finished.root / "report.zip") as packed:
        names = {name.rpartition("/")[2] for name in packed.namelist()}
        page = packed.read("report/report.html").decode()
    assert {"frontier.png", "correlation.csv", "comparisons.csv", "best_weight_wide.csv"} <= names
    assert "Accuracy and leakage against" in page
    assert "corrected for the number of pairs" in page
    stale = finished.call("--report", "other.zip", "--config", "seeds=[0,1]")
    assert stale.returncode == 2
    assert "Run the study first" in stale.stdout


def test_all_that_is_reported_has_a_caption():
    captions = SHIPPED / "workflow" / "report"
    assert all((captions / f"{name}.rst").is_file() for name in TABLES if TABLES[name].printable)
    assert re.findall(r'"(\w+)":', (captions / "figure.rst").read_text()) == list(FIGURES)


def test_status_sets_what_jobs_took_beside_what_they_ask_for(finished):
    lines = finished.unleak("status").stdout.split("asks of Slurm:")[1]
    rows = {line.split()[0]: line.split()[1:] for line in lines.strip().splitlines() if line}
    assert {"prepare", "train", "probe", "tabulate", "figure", "report"} <= rows.keys()
    total, longest, asked, peak, _, asked_memory, _ = rows["probe"]
    assert "0:00:00" < longest < total
    assert (asked, asked_memory) == ("2:00:00", "12.0")
    assert 0.1 < float(peak) < 2


def test_a_resumed_job_adds_to_its_time(tmp_path):
    log = tmp_path / "job.log"
    Usage(seconds=100).write(tmp_path / "job.usage.json")
    Usage.ask(log, 5, 1000, anew=False)
    with pytest.raises(KeyError), measured(log):
        raise KeyError
    assert Usage.of(log).seconds > 100
    assert Usage.of(log).asked_minutes == 5
    Usage.ask(log, 5, 1000, anew=True)
    assert Usage.of(log).seconds == 0
