"""The manual's examples run, and it names every setting."""

import re
from pathlib import Path

import pytest

from unleak.study.config import Config
from unleak.study.grid import expand
from unleak.study.loading import load_config, load_study
from unleak.study.registry import ENCODERS, REGULARIZERS, TASKS
from unleak.study.schema import Study
from unleak.study.settings.probes import ProbeSettings, ReplicationSettings
from unleak.study.settings.training import TrainingSettings

DOCS = Path(__file__).parents[1] / "docs"
COMPONENTS = {kind[0] for axis in (TASKS, ENCODERS, REGULARIZERS) for kind in axis.kinds.values()}


def page(name):
    return (DOCS / name).read_text(encoding="utf-8")


def example(name, language):
    return re.search(rf"(?s)```{language}\n(.*?)```", page(name))[1]


def test_the_example_study_plans_its_models(tmp_path):
    (tmp_path / "study.yaml").write_text(example("configuration.md", "yaml"))
    study = load_study(load_config({"study": str(tmp_path / "study.yaml")}))
    assert len(expand(study).entries) == 2 * (1 + 2 + 1)


def test_the_example_penalty_gives_gradients():
    names = {}
    exec(example("methods.md", "python"), names)
    assert names["z"].grad.norm() > 0


def test_the_example_audit_finds_its_leak():
    names = {}
    exec(example("audit.md", "python"), names)
    assert names["result"].verdict == "leaks"


@pytest.mark.parametrize(
    "settings",
    [
        Config,
        Study,
        TrainingSettings,
        ProbeSettings,
        ReplicationSettings,
        *sorted(COMPONENTS, key=str),
    ],
)
def test_every_setting_is_documented(settings):
    assert set(settings.model_fields) <= set(
        re.findall(r"`(\w+)`", " ".join(map(page, DOCS.glob("*.md"))))
    )
