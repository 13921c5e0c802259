"""A job's process, set up before any large library is loaded."""

import os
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


def prepare_environment(rule: str, threads: int, cache: Path | None) -> None:
    # The thread count decides the order of sums.
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(threads)))
    if rule not in ONLINE_RULES:
        os.environ["HF_HUB_OFFLINE"] = "1"
    if cache:
        for variable, name in CACHE_VARIABLES.items():
            os.environ.setdefault(variable, str(cache.absolute() / name))
