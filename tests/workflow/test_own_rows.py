"""A user's rows in the store: private, whole, current, and gone when they should be."""

import shutil
import stat
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

pytestmark = pytest.mark.slow

TABLE = "<b>t.csv"
STUDY = Path("results/_b>t")
COLUMNS = ["--text", "text", "--label", "label", "--attribute", "attribute", "--group", "group"]
OPTIONS = ["--encoder", "gru", "--steps", "5", "--regularizer", "mine.py:Mine", "--weight", "1"]
RUN = ["run", TABLE, *COLUMNS, *OPTIONS]
EXPORT = ["export", STUDY, "model", "--regularizer", "none", "--allow-over-budget"]
FORGOTTEN = "group 17"
MINE = """
from unleak.regularizers.measure import SimilarityMeasure

class Mine(SimilarityMeasure):
    def between(self, p, q):
        return (p.mean(0) - q.mean(0)).square().sum()
"""


@pytest.fixture(scope="module")
def started_twice(tmp_path_factory, invented_rows):
    folder = tmp_path_factory.mktemp("own")
    invented_rows(count=400).table.to_csv(folder / TABLE, index=False)
    (folder / TABLE).chmod(0o640)
    (folder / "mine.py").write_text(MINE)
    command = [sys.executable, "-m", "unleak.cli.main", *RUN]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "cwd": folder}
    runs = [subprocess.Popen(command, **piped) for _ in range(2)]
    return folder, sorted((run.communicate()[0], run.returncode)[::-1] for run in runs)


@pytest.fixture
def moved(started_twice, tmp_path, monkeypatch):
    """The finished run in another place, with nothing left in the first."""
    folder, _ = started_twice
    monkeypatch.chdir(shutil.copytree(folder, tmp_path / "moved"))
    away = folder.rename(folder.with_name("away"))
    yield
    away.rename(folder)


def forget():
    table = pd.read_csv(TABLE)
    table[table["group"] != FORGOTTEN].to_csv(TABLE, index=False)


def traces():
    files = [file for file in Path("results").rglob("*") if file.is_file()]
    tables = [
        pd.read_parquet(file).to_csv().encode() for file in files if file.suffix == ".parquet"
    ]
    return sum(FORGOTTEN.encode() in content for content in (*tables, *map(Path.read_bytes, files)))


def test_of_one_command_started_twice_one_works_and_one_says_why_not(started_twice):
    folder, [(first, output), (second, refusal)] = started_twice
    assert (first, second) == (0, 2), output + refusal
    assert refusal.splitlines()[-1].startswith("Another run is at work in results. It is process ")
    models = pd.read_parquet(folder / STUDY / "tables/models.parquet")
    assert models["regularizer"].tolist() == ["none", "none-16", "Mine"]


def test_what_holds_a_private_tables_rows_is_private(moved, unleak):
    assert unleak(*EXPORT)[0] == unleak("predict", "model", TABLE, "--out", "rows.csv")[0] == 0
    stage_folders = ("downloads", "data", "tokens", "models")
    holding = [
        path for name in stage_folders for path in Path("results/store", name).glob("*/**/*")
    ]
    assert {"rows.parquet", "embeddings.parquet"} <= {path.name for path in holding}
    assert [path for path in holding if stat.S_IMODE(path.stat().st_mode) & 0o077] == []
    paths = [STUDY, *STUDY.rglob("*"), Path("rows.csv")]
    assert [path for path in paths if stat.S_IMODE(path.stat().st_mode) & 0o007] == []


@pytest.mark.longest
def test_a_person_is_forgotten_after_a_move_and_with_another_option(moved, unleak):
    forget()
    assert unleak(*RUN, "--dry-run")[0] == 0
    status, output = unleak(*EXPORT)
    assert (status, f"{TABLE} has changed since" in output) == (2, True)
    assert "out of date" in unleak("status", "--study", STUDY.name)[1]
    assert f"{TABLE} has changed since" in unleak(*EXPORT, "--allow-outdated")[1]
    assert Path("model/README.md").exists()
    assert f"remove {STUDY.resolve()} and clean again" in unleak("clean", "--remove", "--yes")[1]
    assert traces()

    status, output = unleak(*RUN, "--device", "cpu")
    assert status == 0, output
    assert "Keeping" not in unleak("clean", "--remove", "--yes")[1]
    assert not traces()
    shutil.rmtree("model")
    assert unleak(*EXPORT)[0] == 0


@pytest.mark.parametrize("content", ["", '{"format": 1, "outc', "[]", '{"format": 1}'])
@pytest.mark.parametrize("command", [EXPORT, ["status", "--study", STUDY.name]])
def test_a_damaged_record_gets_one_message(moved, unleak, command, content):
    record = next(Path("results/store/models").glob("*none*/record.json"))
    record.write_text(content)
    status, output = unleak(*command)
    assert (status, f"{record} is damaged" in output, "Remove the folder" in output) == (2, 1, 1)
