"""The layout of an exported folder, and the record that describes it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from unleak.errors import InputError
from unleak.settings.base import explained
from unleak.settings.erasers import ERASERS
from unleak.store.audit_records import Audit
from unleak.store.data_records import FeaturesRecord
from unleak.store.files import sha256
from unleak.store.paths import AUDIT, WEIGHTS
from unleak.store.records import Part, Record

MANIFEST = "unleak.json"
CARD = "README.md"
ERASER = "eraser.safetensors"
CURVE = "curve.json"
FITTED_ROWS = "fitted_rows.json"
CODES = "codes.safetensors"
PRETRAINED = "pretrained"
ONNX = "onnx"
MODULES = "modules"
"""The folder for the modules of sentence-transformers."""

Reads = Literal["text", "features", "embeddings", "images"]


class Columns(Part):
    """The columns of a model's table that an audit reads."""

    label: str | None = None
    attributes: tuple[str, ...] = ()
    group: str | None = None
    edges: dict[str, tuple[float, ...]] = Field(default_factory=dict)
    categorical: tuple[str, ...] = ()
    no_group: bool = False


class Manifest(Record):
    """All that it takes to build the model again, beside its files."""

    remedy = "Export the model again."

    labels: tuple[str, ...]
    reads: Reads
    encoder: dict[str, Any]
    method: dict[str, Any]
    """The method, with its `codes`. It is `none` for any that leaves the model's shape as it is."""
    vocabulary_size: int
    text: tuple[str, ...]
    """The columns that it was trained on."""
    features: FeaturesRecord | None
    missing: tuple[str, ...]
    dimensions: tuple[str, ...] | None = None
    """The columns of the vectors that it was trained on. None if their order is not known."""
    units: dict[str, str] | None = None
    """The units of the numbers that were written with one. None if that is not known."""
    keeps_window: bool = False
    """Whether the encoder keeps its sliding window, as the model's record says."""
    files: dict[str, str]
    """The SHA-256 of each file that decides an embedding, by its path in the folder."""
    columns: Columns | None = None

    @property
    def is_eraser(self) -> bool:
        """Whether `unleak erase` wrote it. It then has no classifier."""
        return not self.labels

    @property
    def has_guide(self) -> bool:
        """Whether it holds a classifier of the attribute."""
        kind = ERASERS.get(self.method.get("kind", ""))
        return kind is not None and kind.has_guide


class ExportedAudits(Record):
    audits: dict[str, dict[str, Any]]
    """The audits by attribute, as `unleak audit --json` prints one."""

    @classmethod
    def of(cls, audits: Mapping[str, Audit]) -> Self:
        return cls(audits={name: audit.model_dump(mode="json") for name, audit in audits.items()})


def is_exported(path: Path) -> bool:
    """Whether it is the folder of a model or an eraser, even one that has lost its manifest."""
    return any((path / name).is_file() for name in (MANIFEST, WEIGHTS, ERASER))


def read_manifest(folder: Path) -> Manifest:
    if not (folder / MANIFEST).is_file():
        raise InputError(
            f"{folder} is no exported model: it has no {MANIFEST}. `unleak export` writes one."
        )
    return Manifest.read(folder / MANIFEST)


def shipped_audits(folder: Path) -> dict[str, Audit]:
    """The audits that a folder was exported with, by attribute."""
    read_manifest(folder)
    with explained(f"{folder / AUDIT} is damaged"):
        stored = ExportedAudits.read(folder / AUDIT).audits
        return {name: Audit.model_validate(stored[name] | {"attribute": name}) for name in stored}


def require_intact(folder: Path, manifest: Manifest) -> None:
    for name, checksum in manifest.files.items():
        if not (folder / name).is_file() or sha256(folder / name) != checksum:
            raise InputError(
                f"{folder / name} is missing, or is not the file that was audited. Copy the whole "
                "folder, or export the model again."
            )
