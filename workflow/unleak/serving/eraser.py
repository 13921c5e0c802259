"""A stored eraser, ready for new vectors."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from unleak.compute.tensors import read_tensors
from unleak.erasers.base import FittedEraser
from unleak.errors import InputError
from unleak.serving.inputs import as_vectors
from unleak.serving.manifest import ERASER, read_manifest, require_intact, shipped_audits
from unleak.settings.erasers import ERASERS
from unleak.store.audit_records import Audit, as_one_audit
from unleak.store.embeddings import Matrix


class StoredEraser:
    """An eraser that `unleak erase` or `Eraser.save` wrote."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._manifest = folder, read_manifest(folder)
        require_intact(folder, self._manifest)
        kind = ERASERS.get(self._manifest.method["kind"])
        if kind is None:
            raise InputError(f"{folder} holds a kind of eraser from a later unleak. Upgrade it.")
        self._eraser: FittedEraser = resolve_name(kind.code)(**read_tensors(folder / ERASER))

    @property
    def audit_(self) -> Audit:
        """The audit that it was written with."""
        return as_one_audit(shipped_audits(self._folder))

    def transform(self, vectors: Any) -> Matrix:
        """Erase the attribute from `vectors`. The result is float32, and as wide as they are."""
        assert self._manifest.features is not None
        shape, names = self._manifest.features.shape, self._manifest.dimensions
        return self._eraser.erase(as_vectors(vectors, shape, names))

    embed = transform
