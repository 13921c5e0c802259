"""Time and memory on large tables: `python benchmarks/scale.py [PART ...]`.

The texts are stretches of 8 to 24 words from the default task's addresses, with their labels.
`predict`, and `run`, which times `unleak run` with its defaults, take longest and must be named.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import as_job, measured, model_spec, parse_parts, record

from unleak.api.defaults.text_encoder import ENGLISH
from unleak.pipeline.jobs import make_here
from unleak.store.parquet import read_frame
from unleak.store.paths import ROWS
from unleak.study.jobs import JobContext


def write_table(context: JobContext, rows: int) -> dict[str, Any]:
    """Return its task."""
    make_here(data := model_spec("person-era", "gru").tokens.data, context)
    source = read_frame(context.folder(data) / ROWS).sort_values("row")
    sentences = source["text"].str.split()
    words = [word for sentence in sentences for word in sentence]
    owner = np.repeat(np.arange(len(source)), sentences.map(len))
    rng = np.random.default_rng(0)
    starts, lengths = rng.integers(len(words) - 24, size=rows), rng.integers(8, 25, rows)
    texts = [" ".join(words[i : i + length]) for i, length in zip(starts, lengths, strict=True)]
    table: pd.DataFrame = source.iloc[owner[starts + lengths // 2]][["label", "attribute", "group"]]
    table.assign(text=texts).to_csv(path := context.results / f"{rows}.csv", index=False)
    columns = {"text": "text", "label": "label", "attributes": "attribute", "group": "group"}
    return {"kind": "table", "path": path} | columns


def prepare(context: JobContext) -> dict[str, Any]:
    figures: dict[str, Any] = {}
    for rows in (100_000, 1_000_000):
        task = write_table(context, rows)
        learned, given = (model_spec(task, encoder).tokens for encoder in ("gru", ENGLISH))
        for needed in (*learned.data.inputs, given.pretrained):
            assert needed is not None
            make_here(needed, context)
        jobs = {"prepare": learned.data, "tokenize_learned": learned, "tokenize": given}
        figures |= {f"{name}_{rows}": as_job(spec, context) for name, spec in jobs.items()}
    small, large = (
        sum(figures[f"{name}_{rows}"]["seconds"] for name in ("prepare", "tokenize"))
        for rows in (100_000, 1_000_000)
    )
    return figures | {"ten_times_the_rows": {"ratio": large / small}}


def memory(context: JobContext) -> dict[str, Any]:
    """The paper's BiGRU. Its peak comes at the end, when it stores an embedding of every row."""
    task, figures = write_table(context, 160_000), {}
    encoder = {"name": "gru", "tokenizer": "google-bert/bert-base-uncased"}
    for steps in (50, 500):
        training = {"warmup_steps": 10, "evaluations": 1, "snapshots": 1, "snapshot_rows": 10_000}
        spec = model_spec(task, encoder, steps=steps, **training)
        make_here(spec.tokens, context)
        figures[f"train_160000_rows_{steps}_steps"] = as_job(spec, context)
    return figures


def predict(context: JobContext) -> dict[str, Any]:
    """With a small BiGRU, so that the rows would show in the peak."""
    unleak, folder = [sys.executable, "-m", "unleak.cli.main"], context.results
    train = [
        *unleak,
        "run",
        str(write_table(context, 2000)["path"]),
        "--out",
        str(folder / "small"),
    ]
    train += ["--text", "text", "--label", "label", "--attribute", "attribute", "--encoder", "gru"]
    measured([*train, "--regularizer", "none", "--steps", "50"])
    model = str(folder / "model")
    measured([*unleak, "export", str(folder / "small/2000"), model, "--allow-over-budget"])
    figures = {}
    for rows in (100_000, 1_000_000):
        table = str(write_table(context, rows)["path"])
        for command, out in (("predict", "out.csv"), ("embed", "out.npy")):
            words = [*unleak, command, model, table, "--out", str(folder / out)]
            figures[f"{command}_{rows}"] = measured(words)
    return figures


def run(context: JobContext) -> dict[str, Any]:
    table = write_table(context, 40_000)["path"]
    command = [sys.executable, "-m", "unleak.cli.main", "run", str(table), "--cores", "2"]
    for column in ("text", "label", "attribute", "group"):
        command += [f"--{column}", column]
    return {"run_40000_rows": measured([*command, "--out", str(context.results / "run")])}


def main() -> None:
    parts = {part.__name__: part for part in (prepare, memory, predict, run)}
    named = parse_parts(argparse.ArgumentParser(description=__doc__), parts).parts
    with tempfile.TemporaryDirectory() as folder:
        for name in named or ["prepare", "memory"]:
            record(parts[name](JobContext(Path(folder), "cpu")))


if __name__ == "__main__":
    main()
