"""`unleak clean`: free the space of what no study uses."""

from pathlib import Path
from typing import Annotated

import typer

from unleak.cli.configured import OutOption, read_config
from unleak.errors import InputError

_COPIES = (
    "An earlier release kept whole copies of your files, with the columns that no study uses. They "
    "are listed too. Make sure that you still have the files themselves."
)


def clean(
    study: Annotated[
        list[str] | None,
        typer.Option(help="Keep this study's artefacts too, as those of ./config.yaml's are."),
    ] = None,
    out: OutOption = None,
    remove: Annotated[bool, typer.Option("--remove", help="Remove what is listed.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask before removing.")] = False,
) -> None:
    """List the artefacts in the store that no study uses, and on request remove them."""
    from rich.filesize import decimal

    from unleak.pipeline import clean as unused
    from unleak.pipeline.current import current_grid
    from unleak.store.paths import STORE

    config = read_config(results=out)
    results = config.results
    if not (results / STORE).is_dir():
        raise InputError(f"{results} holds no store. Name the results folder with --out.")
    wholes = [config.for_whole(name) for name in (config.study, *(study or ()))]
    grids = [current_grid(each) for each in (config, *wholes)]

    def find() -> tuple[list[Path], list[str]]:
        usage = unused.find_usage(results, grids)
        folders = unused.find_unused(results, usage)
        copies = [copy for copy in unused.find_copies(results) if copy.parent not in folders]
        return folders + copies, [*usage.notes, _COPIES] if copies else usage.notes

    folders, notes = find()
    sizes = {folder: unused.size_of(folder) for folder in folders}
    for line in (*notes, *(f"{decimal(size):>10}  {folder}" for folder, size in sizes.items())):
        print(line)
    if not folders:
        print("All that is in the store is in use.")
        return
    noun = "folders" if all(map(Path.is_dir, folders)) else "files and folders"
    print(f"No study uses these {len(folders)} {noun}, which hold {decimal(sum(sizes.values()))}.")
    if not remove:
        print("Add --remove to remove them.")
        return
    if not (yes or typer.confirm("Remove them for good?")):
        return
    # A run may have come and gone while the question was open.
    confirmed = [folder for folder in find()[0] if folder in sizes]
    unused.require_idle(results)
    for folder in confirmed:
        unused.remove(folder)
    print(f"Removed {len(confirmed)} {noun}.")
