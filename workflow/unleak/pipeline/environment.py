"""A job's process, set up before any large library is loaded."""

import ctypes
import gc
import os
import platform
from pathlib import Path

ONLINE_RULES = ("download", "fetch_model")
THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "RAYON_NUM_THREADS",
)
# Each of these caches would go under the home folder.
CACHE_VARIABLES = {
    "MPLCONFIGDIR": "matplotlib",
    "CUDA_CACHE_PATH": "cuda",
    "PYTORCH_KERNEL_CACHE_PATH": "torch",
    "TRITON_HOME": "triton",
    "HF_MODULES_CACHE": "modules",
    "HF_XET_CACHE": "xet",
}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def prepare_environment(rule: str, threads: int, cache: Path | None) -> None:
    # The thread count decides the order of sums.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    if rule not in ONLINE_RULES:
        os.environ["HF_HUB_OFFLINE"] = "1"
    if cache:
        for variable, name in CACHE_VARIABLES.items():
            os.environ.setdefault(variable, str(cache.absolute() / name))


def tune_memory() -> None:
    # Importing torch makes a million objects, which the collector would walk again and again.
    gc.set_threshold(100_000)
    if platform.libc_ver()[0] == "glibc":
        # It would give each step's tensors back to the system, and fault them in at the next.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_M_TRIM_THRESHOLD, 128 * 2**20)
