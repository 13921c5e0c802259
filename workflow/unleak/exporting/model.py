"""`unleak.load`: an exported model, ready for new rows."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from unleak.devices import choose_device, float32_by_default, full_precision, true_float32
from unleak.encoders.base import EncoderInputs
from unleak.erasers.balanced import BalancedCodes
from unleak.erasers.codes import Codebook
from unleak.erasers.projection import Projection
from unleak.erasers.tilted import TiltedMoments
from unleak.errors import InputError
from unleak.exporting.inputs import as_inputs, as_vectors
from unleak.exporting.manifest import (
    CODES,
    ERASER,
    MANIFEST,
    PRETRAINED,
    ExportedAudits,
    Manifest,
)
from unleak.settings.base import STORED, explained
from unleak.settings.config import Device
from unleak.settings.registry import ENCODERS, REGULARIZERS, C, Registry
from unleak.settings.user_code import USER_KIND
from unleak.store.audit_records import Audit, as_one_audit
from unleak.store.embeddings import Matrix
from unleak.store.eraser_records import BALANCED, LEACE, MATCHED, TILTED
from unleak.store.files import sha256
from unleak.store.paths import AUDIT, TOKENIZER, WEIGHTS
from unleak.training.classifier import Classifier, build_classifier
from unleak.training.state import Tensors, read_tensors

_CHUNK_ROWS = 10_000
_ERASERS: dict[str, type[Projection | BalancedCodes | TiltedMoments]] = {
    LEACE: Projection,
    MATCHED: Projection,
    BALANCED: BalancedCodes,
    TILTED: TiltedMoments,
}


class Model:
    """Its methods take a list of texts, a table of features, or an array of vectors or images."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self._manifest = read_manifest(folder)
        _require_intact(folder, self._manifest)
        self._device = device
        self._classifier = _restore(folder, self._manifest).to(device).eval()
        self._codebook: Codebook | BalancedCodes | None = None
        if self._manifest.method.get("codes"):
            kind = BalancedCodes if self._manifest.has_guide else Codebook
            self._codebook = kind(**read_tensors(folder / CODES))
        is_text = self._manifest.reads == "text"
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)) if is_text else None

    @property
    def labels(self) -> list[str]:
        """In the order of `predict_proba`'s columns."""
        return list(self._manifest.labels)

    def embed(self, texts: Any) -> Matrix:
        """(n, width): the embedding that was audited."""
        return outputs(self, texts)[0]

    def predict_proba(self, texts: Any) -> Matrix:
        """(n, labels)."""
        return torch.from_numpy(outputs(self, texts)[1]).softmax(dim=1).numpy()

    def predict(self, texts: Any) -> list[str]:
        return [self._manifest.labels[best] for best in outputs(self, texts)[1].argmax(axis=1)]


class StoredEraser(Model):
    """What `unleak erase` or `Eraser.save` wrote. It embeds vectors, and predicts nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._manifest = folder, read_manifest(folder)
        _require_intact(folder, self._manifest)
        kind = _ERASERS.get(self._manifest.method["kind"])
        if kind is None:
            raise InputError(f"{folder} holds a kind of eraser from a later unleak. Upgrade it.")
        self._eraser = kind(**read_tensors(folder / ERASER))

    @property
    def audit_(self) -> Audit:
        return as_one_audit(shipped_audits(self._folder))

    def embed(self, texts: Any) -> Matrix:
        assert self._manifest.features is not None
        shape, names = self._manifest.features.shape, self._manifest.dimensions
        return self._eraser.erase(as_vectors(texts, shape, names))

    def transform(self, vectors: Any) -> Matrix:
        return self.embed(vectors)


@true_float32()
def outputs(model: Model, given: Any) -> tuple[Matrix, Matrix]:
    """The embeddings and the scores."""
    if isinstance(model, StoredEraser):
        raise InputError("An eraser predicts nothing. Use embed, which gives the erased vectors.")
    classifier, device = model._classifier, model._device
    vectors = [np.empty((0, classifier.encoder.width), np.float32)]
    scores = [np.empty((0, len(model.labels)), np.float32)]
    for inputs in as_inputs(given, model._manifest, model._tokenizer, device, _CHUNK_ROWS):
        with full_precision(device):
            z, logits, *_ = classifier.infer(inputs, np.arange(len(inputs.lengths)))
        if model._codebook:
            z, logits = model._codebook.round(z, logits)
        vectors.append(z)
        scores.append(logits)
    return np.concatenate(vectors), np.concatenate(scores)


def load(folder: str | PathLike[str], *, device: Device = "cpu") -> Model:
    """The model that `unleak export` wrote into `folder`, or the eraser of `unleak erase`."""
    path, chosen = Path(folder), choose_device(device)
    return StoredEraser(path) if read_manifest(path).is_eraser else Model(path, chosen)


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} is no exported model: it has no {MANIFEST}. `unleak export` writes one."
        )
    return Manifest.read(folder / MANIFEST)


def shipped_audits(folder: Path) -> dict[str, Audit]:
    """By attribute."""
    read_manifest(folder)
    with explained(f"{folder / AUDIT} is damaged"):
        stored = ExportedAudits.read(folder / AUDIT).audits
        return {name: Audit.model_validate(stored[name] | {"attribute": name}) for name in stored}


def _require_intact(folder: Path, manifest: Manifest) -> None:
    for name, checksum in manifest.files.items():
        if not (folder / name).is_file() or sha256(folder / name) != checksum:
            raise InputError(
                f"{folder / name} is missing, or is not the file that was audited. Copy the whole "
                "folder, or export the model again."
            )


def _restore(folder: Path, manifest: Manifest) -> Classifier:
    shape = manifest.features.shape if manifest.features else ()
    inputs = EncoderInputs(
        manifest.vocabulary_size, folder / PRETRAINED, shape, manifest.keeps_window
    )
    encoder = _built_in(ENCODERS, manifest.encoder, folder)
    method = _built_in(REGULARIZERS, manifest.method, folder)
    # Drawing first weights must not move the caller's random numbers.
    with torch.random.fork_rng(devices=[]), float32_by_default():
        classifier = build_classifier(encoder, method, inputs, len(manifest.labels))
    weights = read_tensors(folder / WEIGHTS)
    if ERASER in manifest.files:
        weights = _as_trunk(weights) | read_tensors(folder / ERASER)
    if weights.keys() != classifier.trained_weights().keys():
        raise InputError(f"The weights in {folder} do not fit the model that {MANIFEST} describes.")
    classifier.load_state_dict(weights, strict=False)
    return classifier


def _built_in(registry: Registry[C], settings: dict[str, Any], folder: Path) -> C:
    """The folder may have come from anyone, so it chooses among our own classes alone."""
    kind = settings.get("kind")
    if kind == USER_KIND or kind not in list(registry.kinds):
        raise InputError(
            f'{folder / MANIFEST} names the {registry.noun} "{kind}", which is not built into this '
            "unleak. An exported folder never runs code."
        )
    with explained(f"{folder / MANIFEST} is damaged, or from a later unleak"):
        return registry.parse(settings, STORED)


def _as_trunk(weights: Tensors) -> Tensors:
    """The encoder of a `none` model, under the names that it has below an eraser."""
    return {
        name.replace("encoder.", "encoder.trunk.", 1): tensor
        for name, tensor in weights.items()
        if name.startswith("encoder.")
    }
