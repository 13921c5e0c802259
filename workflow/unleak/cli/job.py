"""`python -m unleak.cli.job RULE OUTPUT`: what each rule of the workflow runs. Not for users."""

import argparse
import sys
from pathlib import Path

from unleak.errors import InputError
from unleak.pipeline.environment import prepare_environment, tune_memory
from unleak.pipeline.jobs import STORE_JOBS, run_store_job, run_study_job
from unleak.pipeline.sharing import take_over_log, train_side_by_side
from unleak.reporting.outputs import STUDY_JOBS


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("rule", choices=[*STORE_JOBS, *STUDY_JOBS, "share_gpu"])
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()
    prepare_environment(arguments.rule, arguments.threads, arguments.cache)
    tune_memory()
    try:
        if arguments.rule == "share_gpu":
            return train_side_by_side(arguments.output, [sys.executable, *sys.orig_argv[1:-2]])
        if arguments.rule in STORE_JOBS:
            take_over_log(arguments.output.parent)
            run_store_job(arguments.rule, arguments.output)
        else:
            run_study_job(arguments.rule, arguments.output)
    except InputError as error:
        print(error, file=sys.stderr)
        return 2
    return 0


if __name__ == "__main__":
    sys.exit(main())
