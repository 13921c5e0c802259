"""`python -P conda_job.py …`: a job in an environment that has the dependencies, but no unleak.

PYTHONPATH would bring along all that is installed beside unleak, ahead of that environment's own.
"""

import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec
from pathlib import Path
from runpy import run_module

if __name__ == "__main__":
    spec = PathFinder.find_spec("unleak", [str(Path(__file__).parents[2])])
    assert spec is not None
    assert spec.loader is not None
    sys.modules["unleak"] = module_from_spec(spec)
    spec.loader.exec_module(sys.modules["unleak"])
    run_module("unleak.cli.job", run_name="__main__")
