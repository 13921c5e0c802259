"""`python -m unleak.cli.job RULE OUTPUT`: what each rule of the workflow runs. Not for users."""

import argparse
import sys
from pathlib import Path

from unleak.compute.memory import tune_memory
from unleak.errors import NO_SPACE, InputError, in_one_line
from unleak.pipeline.environment import prepare_environment
from unleak.pipeline.job_server import SERVE, SERVED_RULES, hand_over, serve


def main() -> int:
    arguments = _arguments()
    # The server's libraries were loaded with one thread.
    can_be_served = arguments.rule in SERVED_RULES and arguments.threads == 1
    status = hand_over() if can_be_served else None
    return _run() if status is None else status


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--cache", type=Path)
    parser.add_argument("--load", action="append", default=[], help="What the server imports.")
    parser.add_argument("rule")
    parser.add_argument("output", type=Path)
    return parser.parse_args()


def _run() -> int:
    arguments = _arguments()
    prepare_environment(arguments.rule, arguments.threads, arguments.cache)
    tune_memory()
    if arguments.rule == SERVE:
        serve(arguments.output, ["unleak.pipeline.jobs", *arguments.load], _run)
        return 0

    from unleak.pipeline.jobs import STORE_JOBS, run_store_job, run_study_job
    from unleak.pipeline.sharing import take_over_log, train_side_by_side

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
    except OSError as error:
        if error.errno not in NO_SPACE:
            raise
        print(in_one_line(error), file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
