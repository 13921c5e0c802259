"""The time of `make run`, and its jobs' share of real work: `python benchmarks/demo.py`.

Real work is a job's time, as Snakemake took it, less its imports and what an empty job takes.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
from harness import measured, record

from unleak.store.paths import SHIPPED


def empty_job_seconds() -> float:
    """Starting Python, and the longest ending: that of a process that holds torch and more."""
    program = "import time; t = time.time(); import unleak.auditing.job; print(time.time() - t)"
    started = time.perf_counter()
    importing = float(subprocess.check_output([sys.executable, "-c", program]))
    return time.perf_counter() - started - importing


def jobs_in(folder: Path) -> Iterator[dict[str, object]]:
    outputs = (json.loads(file.read_text()) for file in folder.glob(".snakemake/metadata/*"))
    for log, job in {output["log"][0]: output for output in outputs if output["log"]}.items():
        microseconds = re.findall(r"import time: +(\d+) \|", (folder / log).read_text())
        yield {
            "rule": job["rule"],
            "seconds": job["endtime"] - job["starttime"],
            "importing": sum(map(int, microseconds)) / 1e6,
        }


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "snakemake", "--snakefile", str(SHIPPED / "Snakefile")]
        os.environ["PYTHONPROFILEIMPORTTIME"] = "1"
        whole = measured([*command, "--directory", folder, "--cores", "2"])
        del os.environ["PYTHONPROFILEIMPORTTIME"]
        jobs = pd.DataFrame(jobs_in(Path(folder)))
    jobs["working"] = (jobs["seconds"] - jobs["importing"] - empty_job_seconds()).clip(lower=0)
    parts = {"": jobs} | {f"_{rule}": jobs[jobs["rule"] == rule] for rule in ("train", "probe")}
    record(
        {"make_run": whole}
        | {
            f"real_work{name}": {
                "ratio": part["working"].sum() / part["seconds"].sum(),
                "jobs": len(part),
                "seconds": part["seconds"].sum(),
            }
            for name, part in parts.items()
        }
    )


if __name__ == "__main__":
    main()
