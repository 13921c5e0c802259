"""The `fetch_model` job: a copy of a Hugging Face model's tokenizer or weights in the store.

Later jobs read that copy, so they need no network, and a repository that moves on changes nothing.
"""

from collections.abc import Iterable
from fnmatch import fnmatch
from pathlib import Path

from huggingface_hub import model_info, snapshot_download
from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

from unleak.data.staging import copy_files, staged
from unleak.errors import InputError
from unleak.storage.data_records import SourceRecord
from unleak.study.checksums import checksum
from unleak.study.jobs import Site
from unleak.study.paths import PRETRAINED_FILES
from unleak.study.specs import PretrainedSpec

_FILES = {
    "tokenizer": ["config.json", "*token*.json", "vocab.*", "merges.txt", "*.model"],
    "weights": ["config.json", "model*.safetensors", "model.safetensors.index.json"],
}


def fetch_model(spec: PretrainedSpec, site: Site) -> SourceRecord:
    destination = site.folder(spec) / PRETRAINED_FILES
    folder = _local_folder(spec, site.mirror)
    if folder is None:
        return _from_hub(spec, destination)
    if spec.repository.folder and checksum(folder) != spec.repository.revision:
        raise InputError(f"{folder} has changed since the study was planned. Start it again.")
    files = _files_in(spec, folder)
    with staged(destination) as partial:
        copy_files(files, folder, partial)
    return SourceRecord(origin=str(folder), version=checksum(destination))


def require_obtainable(spec: PretrainedSpec, mirror: Path | None) -> None:
    if folder := _local_folder(spec, mirror):
        _files_in(spec, folder)
    else:
        _find_on_hub(spec)


def _local_folder(spec: PretrainedSpec, mirror: Path | None) -> Path | None:
    if spec.repository.folder:
        return Path(spec.repository.folder)
    mirrored = mirror and mirror / _mirror_name(spec)
    return mirrored if mirrored and mirrored.is_dir() else None


def _mirror_name(spec: PretrainedSpec) -> str:
    """A folder does not say which revision it holds, so its name must."""
    model, revision = spec.repository.model, spec.repository.revision
    return model if revision == "main" else f"{model}@{revision}"


def _files_in(spec: PretrainedSpec, folder: Path) -> list[Path]:
    files = [file for pattern in _FILES[spec.part] for file in folder.glob(pattern)]
    _require_safetensors(spec, (file.name for file in files), folder)
    if folder / "config.json" not in files or len(files) < 2:
        raise InputError(
            f"{folder} lacks config.json or the files of its {spec.part}. Fill it with "
            "`hf download --local-dir`, or with save_pretrained of the model and its tokenizer."
        )
    return files


def _from_hub(spec: PretrainedSpec, destination: Path) -> SourceRecord:
    commit = _find_on_hub(spec)
    # The hub's client renames each file into place when it is whole.
    snapshot_download(
        spec.repository.model,
        revision=commit,
        allow_patterns=_FILES[spec.part],
        ignore_patterns=["*/*"],
        local_dir=destination,
    )
    return SourceRecord(origin=spec.repository.model, version=commit)


def _find_on_hub(spec: PretrainedSpec) -> str:
    """The commit of a model that can be used."""
    model, revision = spec.repository.model, spec.repository.revision
    try:
        info = model_info(model, revision=revision)
    except (RepositoryNotFoundError, RevisionNotFoundError):
        raise InputError(
            f'Hugging Face has no model "{model}" at revision "{revision}" that you may read. '
            "Check the name, or log in with `hf auth login` if the model is private."
        ) from None
    except Exception as error:  # Network errors differ with the hub's HTTP client.
        raise InputError(
            f'Hugging Face could not be asked for "{model}" ({error}). '
            "Run this once with a network, as `unleak fetch` does, or put the model's files in a "
            f"mirror under {_mirror_name(spec)}."
        ) from None
    names = [file.rfilename for file in info.siblings or () if "/" not in file.rfilename]
    _require_safetensors(spec, names, model)
    return info.sha or revision


def _require_safetensors(spec: PretrainedSpec, names: Iterable[str], place: object) -> None:
    if spec.part == "weights" and not any(fnmatch(name, "model*.safetensors") for name in names):
        raise InputError(
            f'"{place}" has no safetensors weights, and unleak does not open pickled ones. '
            "Choose a model or a revision that has them."
        )
