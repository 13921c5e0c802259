"""The `fetch_model` job: a copy of a Hugging Face model's tokenizer or weights in the store.

Later jobs read that copy, so they need no network, and a repository that moves on changes nothing.
"""

from fnmatch import fnmatch

from huggingface_hub import model_info, snapshot_download
from huggingface_hub.errors import RepositoryNotFoundError, RevisionNotFoundError

from unleak.errors import InputError
from unleak.storage.data_records import SourceRecord
from unleak.study.jobs import Site
from unleak.study.paths import PRETRAINED_FILES
from unleak.study.specs import PretrainedSpec

_FILES = {
    "tokenizer": ["config.json", "*token*.json", "vocab.*", "merges.txt", "*.model"],
    "weights": ["config.json", "model*.safetensors", "model.safetensors.index.json"],
}


def fetch_model(spec: PretrainedSpec, site: Site) -> SourceRecord:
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
            "Run this once with a network: later jobs use the copy in the store."
        ) from None
    names = [file.rfilename for file in info.siblings or () if "/" not in file.rfilename]
    if spec.part == "weights" and not any(fnmatch(name, "model*.safetensors") for name in names):
        raise InputError(
            f'"{model}" has no safetensors weights, and unleak does not open pickled ones. '
            "Choose a model or a revision that has them."
        )
    commit = info.sha or revision
    snapshot_download(
        model,
        revision=commit,
        allow_patterns=_FILES[spec.part],
        ignore_patterns=["*/*"],
        local_dir=site.folder(spec) / PRETRAINED_FILES,
    )
    return SourceRecord(origin=model, version=commit)
