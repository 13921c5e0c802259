"""`--fail-on`: a verdict as an exit status."""

from typing import Annotated

from typer import Option

from unleak.selection.gate import Gate

FAILED_VERDICT = 3
FailOnOption = Annotated[
    Gate | None, Option(help="Exit with status 3 at this verdict. inconclusive includes leaks.")
]
