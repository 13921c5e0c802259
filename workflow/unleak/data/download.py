"""The `download` job: one verified source, from the user, the mirror or its origin."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pooch

from unleak.data.dataset import PackagedDataset
from unleak.errors import InputError
from unleak.settings.registry import TASKS
from unleak.settings.tasks import Source
from unleak.store.checksums import checksum, files_in
from unleak.store.data_records import SourceRecord
from unleak.store.files import PARTIAL, atomic, copy_files, remove_partial_files
from unleak.store.locks import waited_for
from unleak.store.paths import LOCK, RECORD
from unleak.study.jobs import JobContext
from unleak.study.specs import DownloadSpec
from unleak.study.supplied import describe_missing

RETRIES = 4
_TIMEOUT_SECONDS = 60
_SIZE_TOLERANCE = 0.2


def download(spec: DownloadSpec, context: JobContext) -> SourceRecord:
    source, folder = spec.source, context.folder(spec)
    if source.is_users_own:
        # A copy would hold the columns that no job uses.
        require_unchanged(source)
        return SourceRecord(origin=str(source.path), version=str(source.sha256))
    remove_partial_files(folder)
    with atomic(folder / source.file) as partial:
        origin = _obtain(source, context.mirror, partial)
        found = checksum(partial)
        _verify(source, origin, partial, found)
        shutil.rmtree(folder / source.file, ignore_errors=True)
    return SourceRecord(origin=origin, version=found)


def verified_file(spec: DownloadSpec, context: JobContext) -> Path:
    """The user's own file, or the store's copy, made again if it is no longer what was stored."""
    if spec.source.is_users_own:
        require_unchanged(spec.source)
        return Path(str(spec.source.path))
    folder = context.folder(spec)
    copy = folder / spec.source.file
    with waited_for(folder / LOCK):
        if checksum(copy) != SourceRecord.read(folder / RECORD).version:
            print(f"{copy} has changed since it was stored. Getting it again.", flush=True)
            download(spec, context).write(folder / RECORD)
    return copy


def require_unchanged(source: Source) -> None:
    """Refuse a user's own file that has changed.

    It is read where it lies, so it is checked before and after.
    """
    if not source.is_users_own:
        return
    if (local := source.local_copy(None)) is None or source.sha256 is None:
        raise InputError(describe_missing(source, None))
    _verify(source, str(local), local, checksum(local))


def _obtain(source: Source, mirror: Path | None, destination: Path) -> str:
    """Write the source, and say where it came from."""
    local = source.local_copy(mirror)
    if source.supplied and not (local and source.sha256):
        raise InputError(describe_missing(source, mirror))
    if local is not None:
        copy_files({str(file.relative_to(local)): file for file in files_in(local)}, destination)
        return str(local)
    if source.url is None:
        dataset: PackagedDataset = TASKS.load(source.dataset)()
        return dataset.fetch(source.file, destination)
    downloader = pooch.HTTPDownloader(chunk_size=2**20, timeout=_TIMEOUT_SECONDS)
    try:
        # pooch's own temporary file lies in this folder, so a retry clears what a kill left.
        with TemporaryDirectory(PARTIAL, ".", destination.parent) as scratch:
            # No checksum, as pooch would fetch gigabytes again and again on a wrong one.
            registry, urls = {source.file: None}, {source.file: source.url}
            remote = pooch.Pooch(scratch, "", registry, urls, retry_if_failed=RETRIES)
            Path(remote.fetch(source.file, downloader=downloader)).replace(destination)
    except OSError as error:
        raise InputError(
            f"{source.url} could not be downloaded ({error}). Run `unleak fetch` where there is a "
            f"network, or put the file in a mirror as {source.dataset}/{source.file}."
        ) from None
    return source.url


def _verify(source: Source, origin: str, path: Path, found: str) -> None:
    stand_in = f"To use it all the same, give the task sha256: {{{source.file}: {found}}}"
    if source.sha256 not in (None, found):
        if source.path is not None:
            raise InputError(
                f"{origin} has the SHA-256 {found}, not {source.sha256}. It has changed since "
                "the study was planned: start again, and update the task's sha256: if it has one."
            )
        raise InputError(
            f"{origin} has the SHA-256 {found}, not {source.sha256}. It is damaged or of another "
            f"version: replace it, and run again. {stand_in}"
        )
    if source.sha256 is None and source.megabytes is not None:
        megabytes = path.stat().st_size / 1e6
        if abs(megabytes / source.megabytes - 1) > _SIZE_TOLERANCE:
            raise InputError(
                f"{origin} has {megabytes:.1f} MB, and the original about {source.megabytes:g}. "
                f"It is damaged or another file: replace it, and run again. {stand_in}"
            )
