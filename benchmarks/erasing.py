"""What the eraser hides, keeps and costs.

    python benchmarks/erasing.py scores VECTORS TABLE ATTRIBUTE [--group COL] [--neighbours SHARE]
    python benchmarks/erasing.py speed

`scores` gives the full audit of the vectors and their eraser, unlinked, on three splits.
`speed` fits on invented vectors, and then fits on and erases a million of width 768.
"""

import argparse
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from harness import measured, record

from unleak.auditing.attributes import audit_submission
from unleak.data.files import Names, read_sample
from unleak.erasers.fitting import MOST_ROWS, Goal, fit_eraser, split_for
from unleak.store.study_records import Origin

_UNLEAK = (sys.executable, "-m", "unleak.cli.main")
_BLOCK = 20_000


def scores(
    vectors: Path, table: Path, attribute: str, group: str | None, neighbours: float | None
) -> None:
    names = Names({"group": group}, attributes=(attribute,))
    for seed in range(3):
        goal = Goal.of(neighbours, None, seed, "cpu", False, n_jobs=-1)
        given = read_sample(vectors, names, table, MOST_ROWS, goal.setup.settings)
        erasure = fit_eraser(given, Origin(), goal, shows_progress=False)
        before, after = audit_submission(split_for(given, goal), goal.setup), erasure.audit
        point = erasure.curve.point
        figures = {
            "eraser": f"{point.method} {point.rank}",
            "verdict": after.verdict,
            "neighbours": point.test.neighbours,
            "rebuilt": point.test.rebuilt,
            "before": before.leakage,
            "leakage": after.leakage,
            "low": after.leakage_low,
            "high": after.leakage_high,
            "pooled": after.leakage_pooled,
            "removed": (before.leakage - after.leakage) / (before.leakage - before.floor),
        }
        record({f"erasing {vectors.stem}, neighbours {neighbours}, split {seed}": figures})


def write_vectors(path: Path, rows: int, width: int) -> None:
    """Of unit length, with a falling spectrum and a leak in mean and spread."""
    rng = np.random.default_rng(0)
    attribute = rng.integers(2, size=rows)
    pd.DataFrame({"attribute": attribute}).to_csv(path.with_suffix(".csv"), index=False)
    vectors = np.lib.format.open_memmap(path, "w+", np.float32, (rows, width))
    for start in range(0, rows, _BLOCK):
        s = attribute[start : start + _BLOCK, None]
        x = rng.standard_normal((len(s), width), np.float32)
        x[:, 4:12] = x[:, 4:12] * (1 + 0.3 * s) + 0.3 * s
        x *= np.arange(1, width + 1) ** -0.5
        vectors[start : start + _BLOCK] = x / np.linalg.norm(x, axis=1, keepdims=True)
    vectors.flush()


def speed() -> None:
    for rows, width in ((20_000, 384), (1_000_000, 768)):
        with TemporaryDirectory() as folder:
            vectors, eraser, erased = (f"{folder}/{name}" for name in ("v.npy", "eraser", "e.npy"))
            write_vectors(Path(vectors), rows, width)
            for goal in ("--allow-over-budget", "--min-neighbours=0.5"):
                commands = {
                    "erase": ["erase", vectors, goal, "--out", eraser + goal],
                    "embed": ["embed", eraser + goal, vectors, "--out", erased],
                }
                for name, words in commands.items():
                    record({f"{name} {rows:,} × {width} {goal}": measured([*_UNLEAK, *words])})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = parser.add_subparsers(required=True)
    parts.add_parser("speed").set_defaults(part=speed)
    scoring = parts.add_parser("scores")
    scoring.set_defaults(part=scores)
    for name, kind in {"vectors": Path, "table": Path, "attribute": str, "--group": str}.items():
        scoring.add_argument(name, type=kind)
    scoring.add_argument("--neighbours", type=float)
    arguments = vars(parser.parse_args())
    arguments.pop("part")(**arguments)


if __name__ == "__main__":
    main()
