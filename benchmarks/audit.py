"""Time and memory of the audit, on all cores: `python benchmarks/audit.py [PART ...]`.

The embeddings are Gaussian with a falling spectrum. They hold a label, an author's habits, and a
weak leak in mean and spread, so that every part of the audit has work to do.
"""

import argparse
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from harness import (
    LAST_RELEASE,
    Work,
    in_checkout,
    interleaved,
    measured,
    parse_parts,
    ratio,
    record,
    released,
)

from unleak.store.embeddings import Embeddings
from unleak.store.paths import SHIPPED

_PROGRAM = """
import numpy as np, pandas as pd
from unleak import audit
rows = pd.read_parquet({path!r})
x, scores = (np.stack(rows[name]) for name in ("embedding", "scores"))
columns = rows["attribute"], rows["label"], rows["group"]
# Earlier releases took all cores unasked.
cores = {{"n_jobs": -1}} if "n_jobs" in audit.__kwdefaults__ else {{}}
work = lambda: audit(x, *columns, scores=scores, **cores)
"""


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


def beside_a_busy_process(work: Work) -> None:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            work()
        finally:
            busy.kill()


def usual(path: Path) -> dict[str, Any]:
    """`unleak.audit`, once its libraries are loaded."""
    write_embeddings(path, 12_000, 64)
    program = _PROGRAM.format(path=str(path))
    with (
        released() as release,
        in_checkout(release, program) as before,
        released(LAST_RELEASE) as last_release,
        in_checkout(last_release, program) as last,
        in_checkout(SHIPPED, program) as today,
    ):
        busy = partial(beside_a_busy_process, today)
        times = interleaved({"before": before, "last": last, "today": today, "busy": busy}, 4)
    return {
        "audit": ratio(times["before"], times["today"]),
        "audit_over_last_release": ratio(times["today"], times["last"]),
        "audit_busy_over_alone": ratio(times["busy"], times["today"]),
    }


def _command(path: Path, rows: int, width: int) -> dict[str, Any]:
    write_embeddings(path, rows, width)
    command = [sys.executable, "-m", "unleak.cli.main", "audit", str(path)]
    return {f"audit_{rows}_by_{width}": measured(command)}


def wide(path: Path) -> dict[str, Any]:
    return _command(path, 4000, 4096)


def long(path: Path) -> dict[str, Any]:
    return _command(path, 5000, 768) | _command(path, 50_000, 768)


def main() -> None:
    parts = {part.__name__: part for part in (usual, wide, long)}
    named = parse_parts(argparse.ArgumentParser(description=__doc__), parts).parts
    with tempfile.TemporaryDirectory() as folder:
        for name in named or parts:
            record(parts[name](Path(folder, "embeddings.parquet")))


if __name__ == "__main__":
    main()
