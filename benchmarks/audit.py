"""Time and memory of `unleak audit`: `python benchmarks/audit.py [--width D] [ROWS ...]`.

The embeddings are Gaussian with a falling spectrum. They hold a label, an author's habits, and a
weak leak in mean and spread, so that every part of the audit has work to do.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

from unleak.store.embeddings import Embeddings


def write_embeddings(path: Path, rows: int, width: int) -> None:
    rng = np.random.default_rng(0)
    group, label = np.arange(rows) // 25, rng.integers(2, size=rows)
    x = rng.standard_normal((rows, width), np.float32)
    x += 0.2 * rng.standard_normal((group[-1] + 1, width), np.float32)[group]
    x[:, 0] += 2 * label
    x[:, 1] += 0.8 * (group % 2)
    x[:, 2] *= 1 + 0.5 * (group % 2)
    rotation = np.linalg.qr(rng.normal(size=(width, width)))[0]
    mixing = (np.arange(1, width + 1)[:, None] ** -0.5 * rotation).astype(np.float32)
    table = pd.DataFrame({"attribute": group % 2, "label": label, "group": group})
    Embeddings(x @ mixing, np.stack([2 - x[:, 0], x[:, 0]], axis=1), table).write(path)


def measure(path: Path) -> str:
    command = [sys.executable, "-m", "unleak.cli.main", "audit", str(path), "--json"]
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as audit:
        assert audit.stdout is not None
        leakage = json.load(audit.stdout)["leakage"]
        usage = os.wait4(audit.pid, 0)[2]
    return (
        f"{time.perf_counter() - started:.0f} s, {usage.ru_utime + usage.ru_stime:.0f} s of CPU, "
        f"{usage.ru_maxrss / 1e6:.2f} GB, leakage {leakage:.3f}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="*", default=[5_000, 50_000])
    parser.add_argument("--width", type=int, default=768)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for rows in arguments.rows:
            path = Path(folder, "embeddings.parquet")
            write_embeddings(path, rows, arguments.width)
            print(f"{rows:,} × {arguments.width}: {measure(path)}", flush=True)


if __name__ == "__main__":
    main()
