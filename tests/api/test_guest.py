"""From Python, the caller's process is left as it was found."""

import subprocess
import sys

import pytest

pytestmark = pytest.mark.slow

# In a process of its own, as the tests' has had its threads and its switches set.
PROGRAM = """
import csv, os, sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np, torch
from threadpoolctl import threadpool_info, threadpool_limits
from unleak import Eraser, audit, load, regularizer
from unleak.reading.tables import read_user_table

def precisions():
    b = torch.backends
    switches = b, b.cudnn, b.cudnn.rnn, b.cudnn.conv, b.cuda.matmul, b.mkldnn.matmul, b.mkldnn.rnn
    return [switch.fp32_precision for switch in switches]

def state():
    with torch.backends.flags(fp32_precision="tf32"):
        inherited = precisions()
    return {
        "pools": sorted(threadpool_info(), key=lambda pool: pool["filepath"]),
        "torch": torch.__config__.parallel_info(),
        "a new thread": ThreadPoolExecutor(1).submit(torch.get_num_threads).result(),
        "precisions": (precisions(), inherited),
        "type": torch.get_default_dtype(),
        "random": (torch.get_rng_state().tolist(), np.random.get_state()[1].tolist()),
        "csv": csv.field_size_limit(),
        "environment": dict(os.environ),
    }

folder, rng = Path(sys.argv[1]), np.random.default_rng(0)
x, s = rng.normal(size=(200, 3)), rng.integers(2, size=200)
(folder / "long.csv").write_text("text\\n" + "x" * 200_000)
torch.set_default_dtype(torch.float64)
before = state()

with threadpool_limits(1):
    eraser = Eraser(allow_over_budget=True, progress=False).fit(x, attribute=s)
assert (load(eraser.save(folder / "eraser")).embed(x) == eraser.transform(x)).all()
assert audit(x, s, n_jobs=-1, progress=False).leakage < 0.65
assert read_user_table(folder / "long.csv", "text").cells["text"].str.len().item() == 200_000
assert regularizer("wmmd")(torch.tensor(x), torch.tensor(s)).isfinite()

changed = [name for name, value in state().items() if value != before[name]]
assert not changed, changed
"""


def test_threads_precisions_and_limits_stay_as_they_were_under_float64(tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    subprocess.run([sys.executable, "-c", PROGRAM, tmp_path], check=True)
