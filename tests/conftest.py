import os
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import settings

from unleak.cli.main import main
from unleak.data.dataset import Rows
from unleak.data.prepare import store_rows
from unleak.pipeline.jobs import make_here
from unleak.reporting.tables.tabulate import tabulate
from unleak.settings.study import Study
from unleak.store.paths import RECORD, StudyPaths
from unleak.study.grid import expand
from unleak.study.jobs import JobContext, TablesOrder

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")
torch.set_num_threads(1)
os.environ["ORT_DISABLE_TELEMETRY"] = "1"


def pytest_runtest_setup(item):
    wanted = os.environ.get("UNLEAK_SLOW_TESTS")
    if item.get_closest_marker("slow") and not wanted:
        pytest.skip("slow: make test-slow runs it")
    if item.get_closest_marker("longest") and wanted != "all":
        pytest.skip("longest: make test-slow runs it")


def pytest_collection_modifyitems(items):
    """Files with the most slow tests go first, so that both workers end together."""
    slow = Counter(item.path for item in items if item.get_closest_marker("slow"))
    items.sort(key=lambda item: (item.path.parent.name != "workflow", -slow[item.path]))


@pytest.fixture(scope="session")
def tiny_bert():
    """The name of a real pretrained model. CI must reach it; elsewhere its tests may skip."""
    from huggingface_hub import model_info

    name = "google/bert_uncased_L-2_H-128_A-2"
    try:
        model_info(name, timeout=30)
    except Exception as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"Hugging Face cannot be reached: {error}")
    return name


def invent_rows(labels=2, values=2, count=1200):
    """Texts in which one word gives the label, and another the attribute."""
    rng = np.random.default_rng(0)
    fillers = ["red", "blue", "old", "new", "far", "near", "big", "small", "one", "two", "the"]
    table = pd.DataFrame(
        {
            "label": rng.choice(["cat", "dog", "fox", "owl"][:labels], count),
            "attribute": rng.choice(["north", "south", "east", "west"][:values], count),
            "group": [f"group {i % 60}" for i in range(count)],
        }
    )
    table["text"] = [
        " ".join(rng.permutation([label, value, *rng.choice(fillers, rng.integers(3, 7))]))
        for label, value in zip(table["label"], table["attribute"], strict=True)
    ]
    return Rows(table)


@pytest.fixture(scope="session")
def invented_rows():
    return invent_rows


class Workshop:
    """Runs jobs in this process, on invented texts in place of a built-in data set."""

    def __init__(self, context):
        self.context = context

    def plan(self, regularizers="none", training=None, **study):
        training = {"steps": 60, "warmup_steps": 5, "learning_rate": 0.01} | (training or {})
        encoder = {"name": "gru", "token_width": 8, "hidden_width": 8, "layers": 1}
        defaults = {"name": "test", "tasks": "person-era", "encoders": encoder, "weights": 1}
        given = {"regularizers": regularizers, "training": training}
        return expand(Study.model_validate(defaults | given | study))

    def make(self, spec, **shape):
        for data in spec.lineage():
            record = self.context.folder(data) / RECORD
            if data.rule == "prepare" and data.task.kind != "table" and not record.exists():
                store_rows(invent_rows(**shape), data, self.context).write(record)
        make_here(spec, self.context)

    def tabulate(self, grid):
        for entry in grid.entries:
            self.make(entry.probe)
        study = StudyPaths(self.context.results / grid.study)
        state = study.states / grid.fingerprint
        TablesOrder(grid=grid, replaces_results=True).write(state / "spec.json")
        tabulate(state / "tabulated")
        return study


@pytest.fixture(scope="session")
def workshop_in():
    return lambda folder, device="cpu": Workshop(JobContext(folder, device))


@pytest.fixture
def workshop(workshop_in, tmp_path):
    return workshop_in(tmp_path)


@pytest.fixture
def unleak(monkeypatch, capsys):
    """Run the command in this process. Gives its exit status and all that it printed."""

    def call(*words):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["unleak", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, "".join(capsys.readouterr())

    return call
