"""Reading files out of a folder, or out of a zip or tar archive without unpacking it."""

import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath

from unleak.data.dataset import unreadable
from unleak.store.checksums import files_in


def members(path: Path, wanted: Callable[[str], object]) -> dict[PurePosixPath, bytes]:
    """The content of each file whose name is wanted, by its path inside, in the order of those."""
    found = {}
    try:
        for name, read in _files(path):
            if wanted((inside := PurePosixPath(name)).name):
                found[inside] = read()
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError):
        raise unreadable(path, "it is damaged, or is no zip or tar archive") from None
    return dict(sorted(found.items()))


def _files(path: Path) -> Iterator[tuple[str, Callable[[], bytes]]]:
    if path.is_dir():
        yield from ((f.relative_to(path).as_posix(), f.read_bytes) for f in files_in(path))
    elif zipfile.is_zipfile(path) and not tarfile.is_tarfile(path):
        with zipfile.ZipFile(path) as zipped:
            yield from ((name, partial(zipped.read, name)) for name in zipped.namelist())
    else:
        with tarfile.open(path) as archive:
            for member in archive:
                if (member.isfile() or member.islnk()) and (file := archive.extractfile(member)):
                    yield member.name, file.read
