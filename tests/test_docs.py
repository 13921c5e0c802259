"""The manual's examples run, and it names every setting."""

import re
import shlex
from inspect import signature
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.linear_model import LogisticRegression
from typer.main import get_command

import unleak
from unleak.api.defaults.table_options import TableOptions
from unleak.cli.main import app
from unleak.cli.reference import pages
from unleak.settings.figures import settings_of
from unleak.study.grid import expand
from unleak.study.loading import load_config, load_study, parse_yaml

DOCS = Path(__file__).parents[1] / "docs"


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def example(name, language, place=0):
    return re.findall(rf"(?s)```{language}\n(.*?)```", page(name))[place]


def test_the_example_study_plans_its_models(tmp_path):
    (tmp_path / "study.yaml").write_text(example("guides/study.md", "yaml"))
    study = load_study(load_config({"study": str(tmp_path / "study.yaml")}))
    assert len(expand(study).entries) == 2 * (1 + 2 + 1)


def test_the_example_figure_settings_load(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "journal.mplstyle").touch()
    config = load_config(parse_yaml(example("guides/figures.md", "yaml"), "figures.md"))
    assert settings_of("tradeoff", config.figures).width == 6.5


def test_the_example_audit_finds_its_leak():
    names = {}
    exec(example("guides/audit.md", "python"), names)
    assert names["result"].verdict == "leaks"


@pytest.mark.slow
def test_the_examples_of_erasing_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    # Whether an eraser is cleared is tested elsewhere, on the many rows that it takes.
    monkeypatch.setattr("unleak.erasers.fitting.why_not_cleared", lambda *_: None)
    rng = np.random.default_rng(0)
    gender, label = rng.integers(2, size=(2, 240))
    vectors = rng.normal([3 * label, gender, 0 * label]).T
    names = {"unleak": unleak, "vectors": vectors, "gender": gender, "label": label}
    for place in (0, 1):
        exec(example("guides/erase.md", "python", place), names := names | {"user": np.arange(240)})
    assert names["pipeline"].score(vectors, label) > 0.8
    assert (unleak.load("eraser").transform(vectors) == names["erased"]).all()


def test_no_advice_installs_a_package_of_our_name():
    files = [*DOCS.rglob("*.md"), DOCS.parent / "README.md", *DOCS.parent.glob("workflow/**/*.*")]
    texts = {f: f.read_text() for f in files if f.suffix in (".md", ".py", ".jinja")}
    assert [f for f, text in texts.items() if re.search(r"pip install\W+unleak", text)] == []


def test_the_generated_pages_are_current():
    assert {name: page(f"reference/{name}") for name in pages()} == pages(), "Run make format."


def test_python_has_every_command_with_all_its_options():
    for name, command in get_command(app).commands.items():
        assert name in dir(unleak)
        keywords = set(signature(getattr(unleak, name)).parameters)
        if name == "inspect":
            keywords |= set(signature(TableOptions).parameters)
        # These only print otherwise, ask a question, or set the exit status.
        assert {option.name for option in command.params} - keywords <= {
            "as_json",
            "yes",
            "fail_on",
        }


def test_the_example_loop_hides_the_attribute():
    names = {}
    exec(example("guides/pytorch.md", "python"), names)
    z, label, attribute = names["encoder"](names["x"]).detach(), names["label"], names["attribute"]
    assert (names["head"](z).argmax(dim=1) == label).float().mean() > 0.9
    assert LogisticRegression().fit(z, attribute).score(z, attribute) < 0.6
    exec(example("guides/pytorch.md", "python", 1), names)
    assert abs(unleak.regularizer("guided")(z, names["guide"], label)) < 0.1


def test_the_example_trainer_adds_the_penalty(tiny_bert, invented_rows, tmp_path):
    from transformers import AutoModel, AutoTokenizer, TrainingArguments

    names, table = {}, invented_rows(count=64).table
    exec(example("guides/pytorch.md", "python", 2), names)
    tokenizer = AutoTokenizer.from_pretrained(tiny_bert)
    rows = [
        {
            **tokenizer(row.text),
            "labels": int(row.label == "cat"),
            "attribute": int(row.attribute == "north"),
        }
        for row in table.itertuples()
    ]
    arguments = TrainingArguments(
        tmp_path, max_steps=3, per_device_train_batch_size=64, save_strategy="no", use_cpu=True
    )

    def trained(weight):
        torch.manual_seed(0)
        model = names["HidingClassifier"](AutoModel.from_pretrained(tiny_bert), 2, weight)
        trainer = names["HidingTrainer"](
            model, arguments, train_dataset=rows, processing_class=tokenizer
        )
        trainer.train()
        return model.narrow.weight

    assert not torch.equal(trained(0), trained(10))


def test_every_link_leads_to_a_file_and_a_heading():
    for source in (*DOCS.parent.glob("*.md"), *DOCS.rglob("*.md")):
        for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", source.read_text()):
            target = source.parent / name if name else source
            assert target.exists(), (source, name)
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            slugs = [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
            assert anchor in slugs, (source, name, anchor)


def follow(commands, unleak):
    status, printed = unleak(*shlex.split(commands.replace("\\\n", " "))[1:])
    assert status == 0, printed
    return " ".join(printed.split())


@pytest.mark.slow
def test_the_example_comparison_finds_the_difference():
    exec(example("guides/compare.md", "python", 1), names := {})
    assert names["found"].pairs["winner"].tolist() == ["mine"]


@pytest.mark.slow
@pytest.mark.longest
def test_the_guide_ranks_three_encoders(tmp_path, monkeypatch, unleak, tiny_bert):
    monkeypatch.chdir(tmp_path)
    exec(example("guides/compare.md", "python"), {})
    printed = follow(example("guides/compare.md", "sh"), unleak)
    table = pd.read_csv("comparison/tables/methods.csv")
    assert table["verdict"].tolist() == ["leaks"] * 3
    assert table["accuracy"].min() > 0.65
    is_clear = pd.read_csv("comparison/tables/pairs.csv")["leakage_p"] < 0.05
    assert ("leaks less than" in printed) == is_clear.any()
    assert "Which differences are real" in Path("comparison/report.html").read_text()


@pytest.mark.slow
@pytest.mark.longest
def test_the_guide_compares_a_users_eraser_with_ours(tmp_path, monkeypatch, unleak):
    monkeypatch.chdir(tmp_path)
    unleak("example")
    Path("mine.py").write_text(example("guides/compare.md", "python", 2))
    Path("erasers.yaml").write_text(example("guides/compare.md", "yaml"))
    follow(example("guides/compare.md", "sh", 1), unleak)
    pairs = pd.read_csv("results/erasers/tables/comparisons.csv").set_index(["a", "b"])
    assert pairs["seeds"].tolist() == [3] * 6
    assert pairs.loc[("none", "mean projection"), "leakage_low"] > 0
    assert pairs.loc[("balanced codes", "mean projection"), "leakage_high"] < 0
    assert "mean projection" in Path("results/erasers/tables/best_weight_wide.tex").read_text()
    assert Path("results/erasers/figures/frontier.pdf").stat().st_size
    status, printed = unleak(
        "export",
        "results/erasers",
        "out",
        "--regularizer",
        "mean projection",
        "--allow-over-budget",
    )
    assert (status, "your own code" in printed) == (2, True)
