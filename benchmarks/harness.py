"""What the benchmarks share: jobs without Snakemake, interleaved timing, and the results file."""

import argparse
import io
import json
import os
import platform
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np

from unleak.settings.study import Study
from unleak.store.paths import DONE, SHIPPED, SPEC
from unleak.study.grid import expand
from unleak.study.jobs import JobContext, StoreOrder
from unleak.study.specs import ModelSpec, Spec

RESULTS = Path("results/benchmark.json")
FIRST_RELEASE, LAST_RELEASE = "dbf59f9", "c0ee9d7"
JOB = (sys.executable, "-m", "unleak.cli.job")

Work = Callable[[], object]
_built_here: list[Work] = []


def parse_parts(parser: argparse.ArgumentParser, parts: Collection[str]) -> argparse.Namespace:
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    arguments = parser.parse_args()
    if unknown := set(arguments.parts).difference(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    return arguments


def model_spec(
    task: object, encoder: object, method: str = "sd", weight: float = 1, /, **training: Any
) -> ModelSpec:
    axes = {"tasks": task, "encoders": encoder, "regularizers": method, "weights": weight}
    study = Study.model_validate({"name": "bench", "training": training} | axes)
    return expand(study).entries[0].probe.model


def job_command(spec: Spec, context: JobContext) -> list[str]:
    """What the workflow runs for it, with the order that it leaves. Its inputs must be there."""
    folder, frozen = context.folder(spec), spec.model_dump(mode="json")
    StoreOrder(spec=frozen, device=context.device, mirror=None).write(folder / SPEC)
    return [*JOB, spec.rule, str(folder / DONE)]


def as_job(spec: Spec, context: JobContext) -> dict[str, float]:
    return measured(job_command(spec, context))


def measured(command: Sequence[str]) -> dict[str, float]:
    # A child's peak memory starts at its parent's, so a small process stands between.
    runner = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    started = time.perf_counter()
    kilobytes = int(subprocess.check_output([sys.executable, "-c", runner, *command]))
    return {"seconds": time.perf_counter() - started, "gigabytes": kilobytes * 1024 / 1e9}


@contextmanager
def released(commit: str = FIRST_RELEASE) -> Iterator[Path]:
    """A checkout of the release that today's code is timed against."""
    archive = subprocess.check_output(["git", "-C", SHIPPED, "archive", commit])
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(fileobj=io.BytesIO(archive)) as files,
    ):
        files.extractall(folder, filter="data")
        yield Path(folder)


def environment_of(checkout: Path) -> dict[str, str]:
    folders = (str(checkout / name) for name in ("workflow", "benchmarks"))
    return os.environ | {"PYTHONPATH": os.pathsep.join(folders)}


@contextmanager
def in_checkout(checkout: Path, program: str) -> Iterator[Work]:
    """The function `work` that `program` defines, in a process that runs that checkout's code."""
    program += "\nimport sys\nprint(flush=True)\nfor _ in sys.stdin: work(); print(flush=True)"
    pipe, command = subprocess.PIPE, [sys.executable, "-c", program]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, env=environment_of(checkout)) as child:

        def tell(line: bytes) -> None:
            assert child.stdin is not None
            assert child.stdout is not None
            os.write(child.stdin.fileno(), line)
            if child.stdout.readline() != b"\n":
                raise RuntimeError(f"The work in {checkout} failed.")

        tell(b"")
        yield lambda: tell(b"\n")


def in_own_process(build: Callable[[], Work]) -> Work:
    """The work that `build` returns, with the memory allocator of a newly started Python."""
    pool = ProcessPoolExecutor(1, get_context("spawn"))
    pool.submit(_build, build).result()
    return lambda: pool.submit(_work).result()


def _build(build: Callable[[], Work]) -> None:
    _built_here.append(build())


def _work() -> None:
    _built_here[0]()


def interleaved(work: Mapping[str, Work], rounds: int) -> dict[str, np.ndarray]:
    """Each one's seconds in each round. The order changes, and a first round warms up."""
    rng, names = np.random.default_rng(0), list(work)
    seconds: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(1 + rounds):
        for name in rng.permutation(names):
            started = time.perf_counter()
            work[name]()
            seconds[name].append(time.perf_counter() - started)
    return {name: np.array(times[1:]) for name, times in seconds.items()}


def seconds_of(work: Work) -> np.ndarray:
    """Of a single round, for work that takes minutes."""
    started = time.perf_counter()
    work()
    return np.array([time.perf_counter() - started])


def ratio(above: np.ndarray, below: np.ndarray) -> dict[str, float]:
    """The median and the quartiles of the rounds' ratios, and each side's median time."""
    low, median, high = np.quantile(above / below, [0.25, 0.5, 0.75])
    times = {"above_ms": 1000 * np.median(above), "below_ms": 1000 * np.median(below)}
    return {"ratio": median, "low": low, "high": high, "rounds": len(above)} | times


def record(figures: Mapping[str, Mapping[str, Any]]) -> None:
    """Print them, and put them beside those that the file holds from this machine."""
    about = {"processor": _processor(), "cores": os.cpu_count()}
    saved = json.loads(RESULTS.read_text()) if RESULTS.exists() else {}
    if saved.get("machine") != about:
        saved = {"machine": about, "details": {}}
    for name, values in figures.items():
        shown = (f"{k} {v:.3f}" if isinstance(v, float) else f"{k} {v}" for k, v in values.items())
        print(f"{name}: {', '.join(shown)}", flush=True)
        saved["details"][name] = values
        if "ratio" in values:
            saved[name] = values["ratio"]
    RESULTS.parent.mkdir(exist_ok=True)
    RESULTS.write_text(json.dumps(saved, indent=2))


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    return next(names, platform.processor())
