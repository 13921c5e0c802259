"""The arguments of the commands that use an exported model."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

ModelArgument = Annotated[
    Path, Argument(help="A folder that `unleak export` or `unleak erase` wrote.")
]
RowsArgument = Annotated[Path, Argument(help="A table, or vectors if the model reads those.")]
TextOption = Annotated[
    list[str] | None, Option(metavar="COL", help="The text to read. By default that of training.")
]
KeepOption = Annotated[
    list[str] | None,
    Option(metavar="COL", help="Copy a column, in place of the row's number. Can be repeated."),
]
