"""`unleak.run`, and the example notebook in a real kernel."""

import os
import stat
import sys
from pathlib import Path
from types import SimpleNamespace

import nbformat
import numpy as np
import pandas as pd
import pytest
from nbclient import NotebookClient

import unleak
from unleak.api import running
from unleak.errors import InputError
from unleak.pipeline.launch import INTERRUPTED

NOTEBOOK = Path(__file__).parents[2] / "examples" / "tour.ipynb"
ROLES = {"label": "label", "attribute": "attribute"}


@pytest.mark.slow
@pytest.mark.longest
def test_the_notebook_runs(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    notebook = nbformat.read(NOTEBOOK, as_version=4)
    notebook.cells[1].source += "\nROWS, OPTIONS = 1500, {'steps': 40, 'regularizer': 'none'}"
    notebook.cells.append(nbformat.v4.new_code_cell("print(study)"))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    pages = [
        output.data["text/html"] for output in outputs if "text/html" in output.get("data", {})
    ]
    assert sum("Verdict:" in page and len(page) < 4000 for page in pages) == 3
    assert "█" in "".join(output.get("text", "") for output in outputs)
    chosen = pd.read_parquet(tmp_path / "results/frame/tables/recommendation.parquet")
    assert f"Verdict: {chosen['verdict'].item()}" in outputs[-1].text


@pytest.fixture
def workflow(monkeypatch, workshop_in):
    """In place of Snakemake, this process runs the jobs, or ends with `status`."""
    state = SimpleNamespace(status=0, grids=[])

    def run_workflow(grid, config, *_):
        state.grids.append(grid)
        if not state.status:
            workshop_in(config.results).tabulate(grid)
        return state.status

    monkeypatch.setattr(running, "run_workflow", run_workflow)
    return state


@pytest.fixture
def frame(invented_rows):
    table = invented_rows(count=600).table
    noise = np.random.default_rng(0).normal(size=600)
    return table.assign(size=noise + 4 * (table["label"] == "cat"), secret="not to be saved")


def test_a_frame_is_saved_privately_and_an_interrupt_plans_the_same_jobs(workflow, frame, tmp_path):
    frame = frame.assign(mixed=[1, "a", None] * 200, kind=pd.Categorical([1, 2] * 300))
    options = ROLES | {"features": ["size", "mixed", "kind"], "out": tmp_path, "weight": 3}
    workflow.status = INTERRUPTED
    with pytest.raises(KeyboardInterrupt):
        unleak.run(frame, **options)
    workflow.status = 1
    with pytest.raises(RuntimeError, match=r"snakemake\.log"):
        unleak.run(frame.set_index(frame.index + 9), **options)
    assert workflow.grids[0].fingerprint == workflow.grids[1].fingerprint
    [saved] = tmp_path.glob("frame/.rows/*/*")
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600
    stored = pd.read_parquet(saved)
    assert set(stored) == {"size", "mixed", "kind", *ROLES}
    assert stored["mixed"].isna().sum() == 200


def test_it_plans_what_the_command_plans(workflow, frame, tmp_path, request):
    frame.to_csv(table := tmp_path / "pets.csv", index=False)
    workflow.status = 1
    with pytest.raises(RuntimeError):
        unleak.run(table, **ROLES, features="size", weight=3, seed=np.arange(2), out=tmp_path)
    words = "--label label --attribute attribute --features size --weight 3 --seed 0 --seed 1"
    command = request.getfixturevalue("unleak")
    assert (
        "Going on with" in command("run", table, *words.split(), "--out", tmp_path, "--dry-run")[1]
    )


@pytest.mark.slow
def test_a_study_exports_what_it_recommends_and_never_shows_a_later_run(workflow, frame, tmp_path):
    options = ROLES | {"features": "size", "regularizer": "none", "steps": 60, "out": tmp_path}
    study = unleak.run(frame, **options, max_leakage=0.9)
    assert study.recommended["regularizer"] in set(study.models["regularizer"])
    card = (study.export(tmp_path / "model") / "README.md").read_text()
    assert f"{study.recommended['regularizer']} on mlp" in card
    assert study.report == tmp_path / "frame" / "report.html"

    stricter = unleak.run(frame, **options, max_leakage=0.4)
    assert stricter.recommended is None
    assert "No model is recommended" in repr(stricter)
    with pytest.raises(InputError, match="A later run has replaced"):
        study.export(tmp_path / "other")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"label": "lable"}, 'Did you mean "label"'),
        ({"text": "text"}, "exactly one of"),
        ({"features": (), "embeddings": np.ones((7, 3))}, "7"),
        ({"features": (), "embeddings": pd.DataFrame(np.ones((600, 3)))[::-1]}, "index"),
        ({"linked": True}, "group"),
        ({"steps": -3}, "steps"),
        ({"cores": 0}, "cores"),
    ],
)
def test_bad_input_starts_no_job(workflow, frame, tmp_path, change, cause):
    with pytest.raises(ValueError, match=cause):
        unleak.run(frame, **ROLES | {"features": "size", "out": tmp_path} | change)
    assert not workflow.grids
    assert not list(tmp_path.glob("*/.rows/*"))
