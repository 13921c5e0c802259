"""Time to plan the paper's study, and to redraw its figures: `python benchmarks/workflow.py`.

Run it in a checkout after `make run`. The default study's models stand in for the paper's 288, by
links in a temporary store.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

from unleak.reporting.outputs import FIGURES
from unleak.store.paths import RUNS
from unleak.study.grid import Grid, expand
from unleak.study.loading import load_config, load_study


def grid_of(study: str) -> Grid:
    return expand(load_study(load_config({"study": study})))


def fill_store(results: Path) -> None:
    (results / RUNS).mkdir(parents=True)  # It marks the store as unleak's own.
    finished = {entry.regularizer: entry.probe for entry in grid_of("demo").entries}
    for entry in grid_of("paper").entries:
        source, model = finished[entry.regularizer], results / entry.probe.model.folder
        model.mkdir(parents=True)
        for file in Path("results", source.model.folder).iterdir():
            (model / file.name).symlink_to(file.resolve())
        (results / entry.probe.folder).symlink_to(Path("results", source.folder).resolve())


def snakemake(title: str, results: Path, *words: str, seeds: str = "[0]") -> None:
    config = ["--config", "study=paper", f"results={results}", f"seeds={seeds}"]
    started = time.perf_counter()
    command = [sys.executable, "-m", "snakemake", *words, "--cores", "2", *config]
    subprocess.run(command, check=True, capture_output=True)
    print(f"{title}: {time.perf_counter() - started:.1f} s", flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        results = Path(folder)
        snakemake("dry run of 864 models", results, "--dry-run", seeds="[0,1,2]")
        fill_store(results)
        snakemake("all tables and figures of 288 models", results)
        for name in FIGURES:
            figure = results / "paper" / "figures" / f"{name}.pdf"
            snakemake(f"redrawing {name}", results, str(figure), "--force")


if __name__ == "__main__":
    main()
