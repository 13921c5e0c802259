"""Reading files out of a zip or tar archive, without unpacking it."""

import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from unleak.data.dataset import unreadable


def members(path: Path, wanted: Callable[[str], object]) -> Iterator[tuple[str, bytes]]:
    """The name, without its folders, and the content of each wanted file."""
    try:
        if zipfile.is_zipfile(path) and not tarfile.is_tarfile(path):
            with zipfile.ZipFile(path) as zipped:
                for info in zipped.infolist():
                    if wanted(name := PurePosixPath(info.filename).name):
                        yield name, zipped.read(info)
            return
        with tarfile.open(path) as archive:
            for member in archive:
                name = PurePosixPath(member.name).name
                if member.isfile() and wanted(name) and (file := archive.extractfile(member)):
                    yield name, file.read()
    except (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, OSError):
        raise unreadable(path, "it is damaged, or is no zip or tar archive") from None
