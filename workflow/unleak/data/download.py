"""The `download` job: one verified source file, from the mirror or from its origin."""

import shutil

from unleak.data.dataset import Dataset
from unleak.errors import InputError
from unleak.storage.data_records import SourceRecord
from unleak.storage.files import atomic, sha256
from unleak.study.jobs import Site
from unleak.study.registry import TASKS
from unleak.study.specs import DownloadSpec


def download(spec: DownloadSpec, site: Site) -> SourceRecord:
    source = spec.source
    mirrored = site.mirror and site.mirror / source.dataset / source.file
    with atomic(site.folder(spec) / source.file) as partial:
        if mirrored and mirrored.is_file():
            shutil.copyfile(mirrored, partial)
            origin = str(mirrored)
        else:
            dataset: Dataset = TASKS.load(source.dataset)()
            origin = dataset.fetch(source.file, partial)
        if (checksum := sha256(partial)) != source.sha256:
            raise InputError(
                f"{source.file} from {origin} has the SHA-256 {checksum}, not {source.sha256}. "
                "It is damaged or of another version: replace it, and run again."
            )
    return SourceRecord(origin=origin, version=checksum)
