"""`unleak.clean`, which is also the command `unleak clean`."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from rich.filesize import decimal

from unleak.errors import InputError
from unleak.pipeline import clean as unused
from unleak.pipeline.current import current_grid
from unleak.store.paths import STORE, Place
from unleak.study.loading import configured

_COPIES = (
    "An earlier release kept whole copies of your files, with the columns that no study uses. They "
    "are listed too. Make sure that you still have the files themselves."
)


def clean(
    study: Sequence[str] = (),
    *,
    out: Place | None = None,
    remove: bool = False,
    confirm: Callable[[], bool] | None = None,
    config: Mapping[str, Any] | None = None,
) -> None:
    """List the artefacts in the store that no study uses, and with `remove` remove them.

    Those of each `study` are kept too. `confirm` is asked between listing and removing.
    """
    settings = configured(config, out)
    results = settings.results
    if not (results / STORE).is_dir():
        raise InputError(f"{results} holds no store. Name the results folder with --out.")
    wholes = [
        settings.for_whole(name)
        for name in (settings.study, *([study] if isinstance(study, str) else study))
    ]
    grids = [current_grid(each) for each in (settings, *wholes)]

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
    if confirm and not confirm():
        return
    # A run may have come and gone while the question was open.
    confirmed = [folder for folder in find()[0] if folder in sizes]
    unused.require_idle(results)
    for folder in confirmed:
        unused.remove(folder)
    print(f"Removed {len(confirmed)} {noun}.")
