"""`unleak example`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

import unleak


def example(folder: Annotated[Path, Argument(help="Where to write them.")] = Path()) -> None:
    """Write a table of real sentences and their vectors, to try the other commands on."""
    unleak.example(folder)
