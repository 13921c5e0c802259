"""Train, resume, probe and export each kind of encoder and method on a GPU, beside the CPU.

It needs no network and no Snakemake, and exits with status 1 if a check fails.
"""

import argparse
import io
import os
import sys
import time
import traceback
from contextlib import redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory

from unleak.compute.memory import tune_memory
from unleak.errors import InputError
from unleak.pipeline.environment import prepare_environment
from unleak.settings.config import Device
from unleak.study.jobs import JobContext

_ROW = "{:<12} {:<16} {:>9} {:>7} {:>8} {:>9} {:>9}  {}"


def run_checks(device: Device, folder: Path) -> int:
    """Check every case, and return the number of models that failed."""
    import torch
    from transformers.utils import logging

    from unleak.compute.devices import choose_device
    from unleak.gpu_check.cases import invent_cases
    from unleak.gpu_check.checks import CheckError, check

    on_gpu, started = choose_device(device).type == "cuda", time.monotonic()
    name = torch.cuda.get_device_name() if on_gpu else "the CPU, as a stand-in with tiny models"
    print(f"torch {torch.__version__} on {name}\n")
    print(
        _ROW.format("encoder", "method", "ms a step", "waits", "leakage", "from CPU", "resumed", "")
    )
    logging.disable_progress_bar()
    cases, failures = invent_cases(folder, full_size=on_gpu), 0
    for case in cases:
        cells, outcome = ["-"] * 5, "ok"
        try:
            with redirect_stdout(io.StringIO()):
                found = check(case, JobContext(folder / "results", device))
            milliseconds = found.step_seconds and 1000 * found.step_seconds
            numbers = milliseconds, found.waits, found.leakage, found.from_cpu, found.resumed
            cells = list(map(_cell, numbers, (".1f", ".1f", ".3f", ".0e", ".0e")))
        except Exception as error:  # The other models may still work.
            if not isinstance(error, CheckError | InputError):
                traceback.print_exc()
            failures, outcome = failures + 1, f"FAILED: {error}"
        print(_ROW.format(case.encoder, case.method, *cells, outcome), flush=True)
    seconds = time.monotonic() - started
    print(f"\n{len(cases) - failures} of {len(cases)} models passed, in {seconds:.0f} s.")
    return failures


def _cell(number: float | None, style: str) -> str:
    return "-" if number is None else format(number, style)


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m unleak.gpu_check", description=__doc__)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    device = parser.parse_args().device
    with TemporaryDirectory(prefix="unleak-gpu-check-") as folder:
        # The CPU's side of a comparison goes through a full-sized BERT.
        threads = min(4, os.cpu_count() or 1) if device == "cuda" else 1
        prepare_environment("train", threads, Path(folder, "cache"))
        tune_memory()
        try:
            return min(1, run_checks(device, Path(folder)))
        except InputError as error:
            print(error, file=sys.stderr)
            return 2


if __name__ == "__main__":
    sys.exit(main())
