"""What three parts of our own gain over a library's call: `python benchmarks/own_parts.py`."""

import subprocess
import sys
from collections.abc import Callable
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from harness import interleaved, ratio, record
from joblib.externals.loky import ProcessPoolExecutor

import unleak
from unleak.compute.networks import AdamW
from unleak.compute.products import linear

_START = """
import torch
from unleak.compute.networks import AdamW
p = [torch.ones(1, requires_grad=True)]
"""


def against_ours(
    name: str, rounds: int, ours: Callable[[], object], **others: Callable[[], object]
) -> None:
    seconds = interleaved({"ours": ours} | others, rounds)
    record({f"{name}_{other}": ratio(seconds[other], seconds["ours"]) for other in others})


def optimiser() -> None:
    """A probe has one vector of weights, and takes thousands of steps."""
    weights, gradient = torch.zeros(20_000, requires_grad=True), torch.ones(20_000)
    ours, theirs = AdamW([weights]), torch.optim.AdamW([weights], fused=True)

    def steps(step: Callable[[], object]) -> None:
        for _ in range(1000):
            weights.grad = gradient
            step()

    against_ours(
        "steps", 9, partial(steps, partial(ours.step, 1e-3)), torch=partial(steps, theirs.step)
    )
    start = [
        partial(subprocess.check_call, [sys.executable, "-c", _START + made])
        for made in ("AdamW(p)", "torch.optim.AdamW(p)")
    ]
    against_ours("start", 3, start[0], torch=start[1])


def products() -> None:
    """oneDNN is used whatever the processor, on a step of the BiGRU and a transformer's layer."""
    for rows, inputs, outputs in ((64, 128, 384), (2048, 384, 1536)):
        x, weight = torch.randn(rows, inputs), torch.randn(outputs, inputs)
        with patch("unleak.compute.products.prefers_onednn", lambda: True):
            against_ours(
                f"product_{rows}",
                60,
                partial(linear, x, weight),
                default=partial(torch.nn.functional.linear, x, weight),
                public=partial(_by_public_calls, x, weight),
            )


def _by_public_calls(x: torch.Tensor, weight: torch.Tensor) -> torch.Tensor:
    return torch.nn.functional.linear(x.to_mkldnn(), weight.to_mkldnn()).to_dense()


def pool() -> None:
    rng = np.random.default_rng(0)
    attribute, label = rng.integers(2, size=(2, 12_000))
    vectors = rng.normal(size=(12_000, 64)) + 0.1 * attribute[:, None]
    audit = partial(unleak.audit, vectors, attribute, label, n_jobs=2, progress=False)

    def with_processes(make: Callable[[int], object]) -> None:
        with patch("unleak.probes.workers._forked", make):
            audit()

    def threads() -> None:
        with patch("unleak.probes.workers._can_fork", lambda _: False):
            audit()

    loky = partial(ProcessPoolExecutor, env={"OMP_NUM_THREADS": "1"})
    against_ours("audit", 2, audit, threads=threads, joblib=partial(with_processes, loky))


if __name__ == "__main__":
    pool()
    torch.set_num_threads(1)
    optimiser()
    products()
