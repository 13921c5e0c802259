"""`unleak run`, as its own process."""

import os
import signal
import subprocess
import sys
import time

import pandas as pd


def test_the_same_command_goes_on_after_ctrl_c_and_after_a_power_cut(invented_rows, tmp_path):
    table, out = tmp_path / "it's {a} $(table).csv", tmp_path / 'my "{results}" $HOME'
    invented_rows().table.rename(columns={"text": "the {text}"}).to_csv(table, index=False)
    command = [sys.executable, "-m", "unleak.cli.main", "run", table, "--out", out]
    command += ["--text", "the {text}", "--label", "label", "--attribute", "attribute"]
    command += ["--group", "group", "--encoder", "gru", "--steps", "60", "--regularizer", "leace"]
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "cwd": tmp_path}

    def ended_by(sent, pattern):
        with subprocess.Popen(command, start_new_session=True, **piped) as run:
            while not list(out.glob(pattern)):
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
