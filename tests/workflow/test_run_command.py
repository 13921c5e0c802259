"""`unleak run`, from a built wheel in a new environment outside the checkout."""

import os
import signal
import subprocess
import sys
import sysconfig
import time
import venv
from pathlib import Path

import pandas as pd
import pytest


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `unleak` command. It borrows this environment's dependencies, but not its unleak."""
    folder, pip = tmp_path_factory.mktemp("wheel"), [sys.executable, "-m", "pip", "--quiet"]
    build = ["wheel", "--no-deps", "--no-build-isolation", "--wheel-dir", folder]
    subprocess.run([*pip, *build, Path(__file__).parents[2]], check=True)
    venv.create(folder / "env", symlinks=True)
    python = folder / "env/bin/python"
    install = ["--python", python, "install", "--no-deps", *folder.glob("*.whl")]
    subprocess.run([*pip, *install], check=True)
    [packages] = folder.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    where = [python, "-c", "import unleak; print(unleak.__file__)"]
    assert subprocess.check_output(where, cwd=folder, text=True).startswith(str(packages))
    return folder / "env/bin/unleak"


@pytest.mark.slow
def test_the_wheel_ships_the_studies(installed, tmp_path):
    command = [installed, "run", "--study", "demo", "--dry-run"]
    assert "balanced-16" in subprocess.check_output(command, cwd=tmp_path, text=True)


@pytest.mark.slow
def test_the_same_command_goes_on_after_ctrl_c_and_after_a_power_cut(
    installed, invented_rows, tmp_path
):
    table, out = tmp_path / "it's {a} $(table).csv", tmp_path / 'my "{results}" $HOME'
    invented_rows().table.rename(columns={"text": "the {text}"}).to_csv(table, index=False)
    command = [installed, "run", table, "--out", out]
    command += ["--text", "the {text}", "--label", "label", "--attribute", "attribute"]
    command += ["--group", "group", "--encoder", "gru", "--steps", "60", "--regularizer", "leace"]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "cwd": tmp_path}

    subprocess.run([*command, "--dry-run"], check=True, **piped)
    with next(out.glob("*/study.yaml")).open("a") as study:
        study.write("probes: {max_steps: 20, width: 16}\n")

    def as_in_a_terminal():
        os.setsid()
        # Tests that a script starts in the background inherit an ignored SIGINT.
        signal.signal(signal.SIGINT, signal.SIG_DFL)

    def ended_by(sent, pattern):
        # A job that starts just after Ctrl-C may finish before it is stopped.
        earlier = set(out.glob(pattern))
        with subprocess.Popen(command, preexec_fn=as_in_a_terminal, **piped) as run:
            while set(out.glob(pattern)) <= earlier:
                assert run.poll() is None, run.stdout.read()
                time.sleep(0.05)
            os.killpg(run.pid, sent)
            return run.wait(), run.stdout.read()

    status, output = ended_by(signal.SIGINT, "store/models/*/job.log")
    assert (status, "the same command goes on" in output, "Traceback" in output) == (130, 1, 0)
    ended_by(signal.SIGKILL, "store/models/*/done")
    assert list(out.glob(".snakemake/locks/*"))
    trained = next(out.glob("store/models/*/done")).with_name("weights.safetensors")
    before = trained.stat().st_mtime_ns

    done = subprocess.run(command, **piped)
    assert done.returncode == 0, done.stdout
    assert trained.stat().st_mtime_ns == before
    [report] = out.glob("*/report.html")
    assert done.stdout.endswith(f"Report: {report}\n")
    models = pd.read_parquet(report.with_name("tables") / "models.parquet")
    assert models["regularizer"].tolist() == ["none", "none-16", "leace"]
    assert (models["accuracy"] > 0.9).all()
    assert set(tmp_path.iterdir()) == {table, out}

    export = [installed, "export", report.parent, "the model", "--allow-over-budget"]
    subprocess.run(export, cwd=tmp_path, check=True)
    assert (tmp_path / "the model/README.md").exists()
