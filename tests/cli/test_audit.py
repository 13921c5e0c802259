import json
import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import unleak
from unleak.store.audit_records import ProbeRecord


def command(*words):
    words = [sys.executable, "-m", "unleak.cli.main", *map(str, words)]
    return subprocess.run(words, capture_output=True, text=True)


@pytest.mark.slow
def test_the_rule_the_command_and_the_function_give_one_audit(workshop, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    spec = workshop.plan(training={"steps": 10, "snapshots": 0}).entries[0].probe
    workshop.make(spec)
    by_rule = ProbeRecord.read(workshop.context.folder(spec) / "record.json").selected
    stored = workshop.context.folder(spec.model) / "embeddings.parquet"
    printed = json.loads(command("audit", stored, "--json", "--device", "cpu").stdout)
    table = pd.read_parquet(stored)
    columns = {name: table[name] for name in ("attribute", "label", "group", "split", "scores")}
    by_function = unleak.audit(table["embedding"], **columns, device="cpu")
    assert by_function == by_rule
    assert printed == by_rule.model_dump(mode="json")


@pytest.mark.slow
def test_the_report_holds_no_row_and_keeps_names_as_text(tmp_path):
    rng = np.random.default_rng(0)
    author = np.arange(1200) % 60
    table = pd.DataFrame(rng.normal(size=(1200, 3)) + (author % 2)[:, None]).assign(
        sex=np.array(["<b>f</b>", "m"])[author % 2],
        who=[f"author-{i}" for i in author],
        text="a secret sentence",
    )
    table.to_csv(tmp_path / "my $file.csv", index=False)
    flags = ["--attribute", "sex", "--group", "who", "--out", tmp_path / "out"]
    done = command("audit", tmp_path / "my $file.csv", *flags)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.startswith("Verdict: leaks.")
    page = (tmp_path / "out/report.html").read_text()
    saved = (tmp_path / "out/audit.json").read_text()
    assert f"{json.loads(saved)['leakage_high']:.3f}" in page
    assert "&lt;b&gt;f" in page
    assert not re.search(r"<b>|src=|href=", page)
    for text in (page, saved, done.stdout):
        assert not re.search(r"author-\d|secret|private|\bsafe", text)
    assert "lower bound" in page


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "message"),
    [(None, "There is no file"), ("attribute,e0,e1\nf,1,nan\n", "e.csv: The embedding has NaN")],
)
def test_bad_input_ends_with_one_message_and_status_2(tmp_path, content, message):
    if content:
        (tmp_path / "e.csv").write_text(content)
    done = command("audit", tmp_path / "e.csv", "--json")
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr


def test_help_loads_no_numerical_library():
    code = "import sys, unleak.cli.main; print({'torch', 'pandas', 'snakemake'} & {*sys.modules})"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert "audit" in command("--help").stdout
