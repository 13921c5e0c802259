"""`make run` against that of the release, and against its estimate: `python benchmarks/demo.py`."""

import re
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

from harness import environment_of, ratio, record, released, seconds_of

from unleak.store.paths import SHIPPED


def main() -> None:
    """With the commands that each Makefile runs once it has installed."""
    with tempfile.TemporaryDirectory() as folder, released() as release:
        shutil.copy(SHIPPED / "config.yaml", folder)
        with (printed := Path(folder, "printed")).open("wb") as log:
            run = partial(subprocess.run, stdout=log, stderr=log, check=True)
            command = [sys.executable, "-m", "unleak.cli.main", "run", "--cores", "2"]
            today = seconds_of(partial(run, command, cwd=folder))
            estimate = re.findall(r"about (\d+) minute", printed.read_text())[0]
            command = [sys.executable, "-m", "snakemake", "--cores", "2"]
            before = seconds_of(partial(run, command, cwd=release, env=environment_of(release)))
    record({"make_run": ratio(before, today) | {"estimate_minutes": int(estimate)}})


if __name__ == "__main__":
    main()
