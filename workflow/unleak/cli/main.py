"""The `unleak` command. Exit status: 0 done, 1 a job failed, 2 bad input, 3 not cleared."""

import io
import sys
from pkgutil import iter_modules, resolve_name
from typing import Annotated

import typer

import unleak
from unleak.cli import commands
from unleak.cli.gate import FAILED_VERDICT
from unleak.cli.one_value import OneValueCommand
from unleak.compute.memory import tune_memory
from unleak.errors import NO_SPACE, InputError, JobError, KilledError, NotClearedError, in_one_line

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    # A traceback with local variables would print the user's rows.
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"unleak {unleak.__version__}")
        raise typer.Exit


@app.callback(help=unleak.__doc__)
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version and exit.")
    ] = False,
) -> None:
    pass


for module in iter_modules(commands.__path__):
    app.command(cls=OneValueCommand)(
        resolve_name(f"{commands.__name__}.{module.name}:{module.name}")
    )


def main() -> None:
    tune_memory()
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot show must not cost the result.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(prog_name="unleak")
    except InputError as error:
        print(error, file=sys.stderr)
        raise SystemExit(FAILED_VERDICT if isinstance(error, NotClearedError) else 2) from None
    except JobError as error:
        raise SystemExit(error.status) from None
    except PermissionError as error:
        # Such as a colleague's results, which are as private as their table.
        print(f"{error.filename}: {error.strerror}. Ask its owner for access.", file=sys.stderr)
        raise SystemExit(2) from None
    except (KilledError, OSError) as error:
        if isinstance(error, OSError) and error.errno not in NO_SPACE:
            raise
        print(in_one_line(error), file=sys.stderr)
        raise SystemExit(1) from None


if __name__ == "__main__":
    main()
