"""`unleak compare`, numbers and containers: `python benchmarks/comparing.py [PART ...]`."""

import argparse
import subprocess
import sys
from collections import Counter
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import parse_parts, record, seconds_of

import unleak

_COMMAND = [sys.executable, "-m", "unleak.cli.main"]
_TRIALS, _ROWS = 200, 1000
_READ = """
import sys, time
from pathlib import Path
from unleak.data.files import Names, read_submission
start = time.perf_counter()
read_submission(Path(sys.argv[1]), Names({}))
peak = next(line for line in open("/proc/self/status") if line.startswith("VmHWM"))
print(time.perf_counter() - start, int(peak.split()[1]) / 1e6)
"""


def speed(folder: Path) -> dict[str, Any]:
    """Three files of the speeches' vectors, in one command and in three."""
    unleak.example(folder)
    vectors, rng = np.load(folder / "speeches.npy"), np.random.default_rng(0)
    for name, noise in {"a": 0, "b": 0.05, "c": 0.1}.items():
        np.save(folder / name, (vectors + rng.normal(0, noise, vectors.shape)).astype(np.float32))
    rows = ["--table", "speeches.csv", "--attribute", "era", "--group", "address"]

    def timed(*words: str) -> float:
        command = [*_COMMAND, *words, *rows]
        run = partial(subprocess.run, command, cwd=folder, check=True, capture_output=True)
        return float(seconds_of(run)[0])

    audits = sum(timed("audit", f"{name}.npy", "--out", name) for name in "abc")
    files = [f"{name}={name}.npy" for name in "abc"]
    return {
        "audits_s": audits,
        "compare_s": timed("compare", *files),
        "again_s": timed("compare", *files),
    }


def identical(_: Path) -> dict[str, Any]:
    """How often two draws of one leaky method are said to differ in leakage, by their split."""
    few_to_fit = np.repeat(["train", "validation", "test"], [600, 300, 6000])
    splits = {"drawn": None, "few_to_fit": few_to_fit}
    alarms = dict.fromkeys(splits, 0)
    for seed, (name, split) in product(range(_TRIALS), splits.items()):
        rng = np.random.default_rng(seed)
        gender = rng.integers(2, size=_ROWS if split is None else len(split))
        shared = rng.normal(size=(len(gender), 8)) + 0.35 * gender[:, None]
        draws = {name: shared + rng.normal(size=shared.shape) for name in "ab"}
        found = unleak.compare(draws, gender, split=split, seed=seed, n_jobs=-1, progress=False)
        alarms[name] += int(found.pairs["leakage_p"].iloc[0] < 0.05)
    return {"trials": _TRIALS, **alarms}


def numbers(_: Path) -> dict[str, Any]:
    """The verdicts on a number that does not leak: an income, or the whole age of a person."""
    verdicts = Counter[str]()
    for seed in range(_TRIALS):
        rng = np.random.default_rng(seed)
        person = np.arange(_ROWS) // 2 if seed % 2 else np.arange(_ROWS)
        number = rng.integers(20, 45, _ROWS) if seed % 2 else rng.lognormal(size=_ROWS)
        vectors = rng.normal(size=(_ROWS, 4)) + rng.normal(size=(_ROWS, 4))[person]
        audit = unleak.audit(vectors, number[person], group=person, n_jobs=-1, progress=False)
        verdicts[audit.verdict] += 1
    return dict(verdicts)


def containers(folder: Path) -> dict[str, Any]:
    """The seconds and the peak GB of reading 300,000 vectors of width 128."""
    rng, rows = np.random.default_rng(0), 300_000
    lists = pa.FixedSizeListArray.from_arrays(rng.random(rows * 128, np.float32), 128)
    table = pa.table({"attribute": rng.choice(["f", "m"], rows), "embedding": lists})
    pq.write_table(table, folder / "file")
    pq.write_to_dataset(table, folder / "parts", ["attribute"])
    for name, new in {"arrow": pa.ipc.new_file, "stream": pa.ipc.new_stream}.items():
        with new(folder / name, table.schema) as writer:
            writer.write(table)
    figures = {}
    for name in ("file", "parts", "arrow", "stream"):
        printed = subprocess.check_output([sys.executable, "-c", _READ, folder / name])
        figures[f"{name}_s"], figures[f"{name}_gb"] = map(float, printed.split())
    return figures


def main() -> None:
    parts = {part.__name__: part for part in (speed, identical, numbers, containers)}
    for name in parse_parts(argparse.ArgumentParser(description=__doc__), parts).parts or parts:
        with TemporaryDirectory() as folder:
            record({f"comparing_{name}": parts[name](Path(folder))})


if __name__ == "__main__":
    main()
