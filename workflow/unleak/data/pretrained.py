"""The `fetch_model` job: a copy of a Hugging Face model's tokenizer or weights in the store.

Later jobs read that copy, so they need no network, and a repository that moves on changes nothing.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from tempfile import TemporaryDirectory

from huggingface_hub import (
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    model_info,
    try_to_load_from_cache,
)
from huggingface_hub.errors import GatedRepoError, RepositoryNotFoundError, RevisionNotFoundError
from tokenizers import Tokenizer

from unleak.errors import InputError
from unleak.store.checksums import checksum, files_in
from unleak.store.data_records import SourceRecord
from unleak.store.files import atomic, copy_files
from unleak.store.paths import DONE, PRETRAINED_FILES, SENTENCE_MODULES, TOKENIZER
from unleak.study.jobs import JobContext
from unleak.study.specs import PretrainedSpec

TIMEOUT_SECONDS = 20
_CONFIG = "config.json"
_TOKENIZER = [_CONFIG, "*token*.json", "vocab.*", "merges.txt", "*.model"]
_WEIGHTS = [_CONFIG, "model*.safetensors", "model.safetensors.index.json", SENTENCE_MODULES]
_MODULES = ["*sentence_*.json", f"[0-9]*_*/{_CONFIG}", "[0-9]*_*/model.safetensors"]
_FILES = {"tokenizer": _TOKENIZER, "weights": _WEIGHTS, "whole": _TOKENIZER + _WEIGHTS + _MODULES}


class UnreachableError(InputError):
    """The hub did not answer, or not about the model."""


@dataclass(frozen=True)
class Found:
    """Where a model's files can be had."""

    names: list[str]
    folder: Path | None = None
    """The folder of the files, or None if they must be downloaded."""
    commit: str | None = None
    """The model's commit on the hub, or None for a folder of the user's."""


def fetch_model(spec: PretrainedSpec, context: JobContext) -> SourceRecord:
    destination, model = context.folder(spec) / PRETRAINED_FILES, spec.repository.model
    found = find_model(spec, context.mirror)
    if found.folder is None:
        # The hub's client renames each file into place when it is whole, and limits each wait.
        with _asking_the_hub(spec):
            for name in found.names:
                hf_hub_download(model, name, revision=found.commit, local_dir=destination)
    else:
        if spec.repository.folder and checksum(found.folder) != spec.repository.revision:
            raise InputError(
                f"{found.folder} has changed since the study was planned. Start it again."
            )
        shutil.rmtree(destination, ignore_errors=True)
        with atomic(destination) as partial:
            copy_files({name: found.folder / name for name in found.names}, partial)
    copied = checksum(destination)
    origin = model if found.commit else str(found.folder)
    return SourceRecord(origin=origin, version=found.commit or copied, checksum=copied)


def find_model(spec: PretrainedSpec, mirror: Path | None) -> Found:
    """Find a model in the user's folder or mirror, else on the hub, else in the hub's cache on this
    machine."""
    if folder := _local_folder(spec, mirror):
        return Found(_names_in(spec, folder), folder)
    try:
        return _find_on_hub(spec)
    except UnreachableError as unreachable:
        repository = spec.repository
        config = try_to_load_from_cache(repository.model, _CONFIG, revision=repository.revision)
        if not isinstance(config, str):
            raise
        snapshot = Path(config).parent
        try:
            return Found(_names_in(spec, snapshot), snapshot, commit=snapshot.name)
        except InputError:
            raise unreachable from None


def tokenizer_of(spec: PretrainedSpec, results: Path, mirror: Path | None) -> Tokenizer:
    """Load a model's tokenizer, to try on some texts before the whole model is fetched."""
    folder = results / spec.folder / PRETRAINED_FILES
    found = Found([], folder) if (folder.parent / DONE).exists() else find_model(spec, mirror)
    with TemporaryDirectory() as scratch, _asking_the_hub(spec):
        if found.folder is None:
            model = spec.repository.model
            hf_hub_download(model, TOKENIZER, revision=found.commit, local_dir=scratch)
        return Tokenizer.from_file(str(Path(found.folder or scratch, TOKENIZER)))


def _local_folder(spec: PretrainedSpec, mirror: Path | None) -> Path | None:
    if spec.repository.folder:
        return Path(spec.repository.folder)
    mirrored = mirror and mirror / _mirror_name(spec)
    return mirrored if mirrored and mirrored.is_dir() else None


def _mirror_name(spec: PretrainedSpec) -> str:
    """A folder does not say which revision it holds, so its name must."""
    model, revision = spec.repository.model, spec.repository.revision
    return model if revision == "main" else f"{model}@{revision}"


def _names_in(spec: PretrainedSpec, folder: Path) -> list[str]:
    names = _wanted(spec, (f.relative_to(folder).as_posix() for f in files_in(folder)), folder)
    has_tokenizer = any(_matches(name, _TOKENIZER[1:]) for name in names)
    if _CONFIG not in names or not (has_tokenizer or spec.part == "weights"):
        raise InputError(
            f"{folder} lacks config.json or the files of its tokenizer. Fill it with "
            "`hf download --local-dir`, or with save_pretrained of the model and its tokenizer."
        )
    return names


def _find_on_hub(spec: PretrainedSpec) -> Found:
    model, revision = spec.repository.model, spec.repository.revision
    with _asking_the_hub(spec):
        info = model_info(model, revision=revision, timeout=TIMEOUT_SECONDS)
        if info.gated:
            # Anyone may list a gated model's files.
            address = hf_hub_url(model, _CONFIG, revision=revision)
            get_hf_file_metadata(address, timeout=TIMEOUT_SECONDS)
    names = _wanted(spec, (file.rfilename for file in info.siblings or ()), model)
    return Found(names, commit=info.sha or revision)


@contextmanager
def _asking_the_hub(spec: PretrainedSpec) -> Iterator[None]:
    model, revision = spec.repository.model, spec.repository.revision
    try:
        yield
    except GatedRepoError:
        raise InputError(
            f'"{model}" is gated. Accept its terms on its Hugging Face page, and log in here with '
            "`hf auth login`, or set HF_TOKEN."
        ) from None
    except (RepositoryNotFoundError, RevisionNotFoundError):
        raise InputError(
            f'Hugging Face has no model "{model}" at revision "{revision}" that you may read. '
            "Check the name, or log in with `hf auth login` if the model is private."
        ) from None
    except Exception as error:  # Network errors differ with the hub's HTTP client.
        raise UnreachableError(
            f'"{model}" could not be fetched from Hugging Face ({error}). '
            "Run this once with a network, as `unleak fetch` does, or put the model's files in a "
            f"mirror under {_mirror_name(spec)}."
        ) from None


def _wanted(spec: PretrainedSpec, names: Iterable[str], place: object) -> list[str]:
    wanted = [name for name in names if _matches(name, _FILES[spec.part])]
    if spec.part != "tokenizer" and not any(_matches(n, ["model*.safetensors"]) for n in wanted):
        raise InputError(
            f'"{place}" has no safetensors weights, and unleak does not open pickled ones. '
            "Choose a model or a revision that has them."
        )
    return wanted


def _matches(name: str, patterns: Iterable[str]) -> bool:
    return any(PurePosixPath("/", name).match(f"/{pattern}") for pattern in patterns)
