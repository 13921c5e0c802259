"""The layout of an exported folder, and the record that describes it."""

from collections.abc import Mapping
from typing import Any, Literal, Self

from pydantic import Field

from unleak.store.audit_records import Audit
from unleak.store.data_records import FeaturesRecord
from unleak.store.eraser_records import WITH_GUIDE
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
"""Of sentence-transformers."""

Reads = Literal["text", "features", "embeddings", "images"]


class Columns(Part):
    """Those of its table that an audit reads."""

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
    """`none` for any method that leaves the model's shape as it is. It keeps its `codes`."""
    vocabulary_size: int
    text: tuple[str, ...]
    """The columns that it was trained on."""
    features: FeaturesRecord | None
    missing: tuple[str, ...]
    dimensions: tuple[str, ...] | None = None
    """The columns of the vectors that it was trained on. None if their order is not known."""
    units: dict[str, str] | None = None
    """Of the numbers that were written with one. None if that is not known."""
    keeps_window: bool = False
    """As in the model's record."""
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
        return self.method.get("kind") in WITH_GUIDE


class ExportedAudits(Record):
    audits: dict[str, dict[str, Any]]
    """By attribute, as `unleak audit --json` prints one."""

    @classmethod
    def of(cls, audits: Mapping[str, Audit]) -> Self:
        return cls(audits={name: audit.model_dump(mode="json") for name, audit in audits.items()})
