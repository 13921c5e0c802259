"""An exported model, ready for new rows."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from tokenizers import Tokenizer

from unleak.compute.devices import float32_by_default, full_precision, true_float32
from unleak.compute.tensors import Tensors, read_tensors
from unleak.encoders.base import EncoderInputs
from unleak.encoders.classifier import Classifier, build_classifier
from unleak.erasers.balanced import BalancedCodes
from unleak.erasers.codes import Codebook
from unleak.errors import InputError
from unleak.serving.inputs import as_inputs
from unleak.serving.manifest import (
    CODES,
    ERASER,
    MANIFEST,
    PRETRAINED,
    Manifest,
    read_manifest,
    require_intact,
)
from unleak.settings.base import STORED, explained
from unleak.settings.registry import ENCODERS, REGULARIZERS, C, Registry
from unleak.settings.user_code import USER_KINDS
from unleak.store.embeddings import Matrix
from unleak.store.paths import TOKENIZER, WEIGHTS

_CHUNK_ROWS = 10_000


class Model:
    """An exported classifier. It takes texts, a table of features, vectors or images."""

    def __init__(self, folder: Path, device: torch.device) -> None:
        self.manifest = read_manifest(folder)
        require_intact(folder, self.manifest)
        self._device = device
        self.classifier = _restore(folder, self.manifest).to(device).eval()
        self.codebook: Codebook | BalancedCodes | None = None
        if self.manifest.method.get("codes"):
            kind = BalancedCodes if self.manifest.has_guide else Codebook
            self.codebook = kind(**read_tensors(folder / CODES))
        is_text = self.manifest.reads == "text"
        self._tokenizer = Tokenizer.from_file(str(folder / TOKENIZER)) if is_text else None

    @property
    def labels(self) -> list[str]:
        """The labels, in the order of `predict_proba`'s columns."""
        return list(self.manifest.labels)

    def embed(self, texts: Any) -> Matrix:
        """The embedding that was audited, as an array (rows, width)."""
        return self.outputs(texts)[0]

    def predict_proba(self, texts: Any) -> Matrix:
        """The probability of each label, as an array (rows, labels)."""
        return torch.from_numpy(self.outputs(texts)[1]).softmax(dim=1).numpy()

    def predict(self, texts: Any) -> list[str]:
        """The likeliest label of each row."""
        return [self.manifest.labels[best] for best in self.outputs(texts)[1].argmax(axis=1)]

    @true_float32()
    def outputs(self, given: Any) -> tuple[Matrix, Matrix]:
        """The embeddings and the scores, from one pass."""
        classifier, device = self.classifier, self._device
        vectors = [np.empty((0, classifier.encoder.width), np.float32)]
        scores = [np.empty((0, len(self.labels)), np.float32)]
        for inputs in as_inputs(given, self.manifest, self._tokenizer, device, _CHUNK_ROWS):
            with full_precision(device):
                z, logits, *_ = classifier.infer(inputs, np.arange(len(inputs.lengths)))
            if self.codebook:
                z, logits = self.codebook.round(z, logits)
            vectors.append(z)
            scores.append(logits)
        return np.concatenate(vectors), np.concatenate(scores)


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
    if kind in USER_KINDS or kind not in list(registry.kinds):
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
