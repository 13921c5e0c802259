"""The description of a study that lies beside its tables."""

from pydantic import Field, model_validator

from unleak.store.audit_records import Audit, Kept
from unleak.store.data_records import DataRecord
from unleak.store.migrations import upgraded_study
from unleak.store.records import Part, Record


class Method(Part):
    name: str
    kind: str
    has_weight: bool = True
    codes: int | None = None
    rung: int | None = None


class Featured(Kept):
    """A model whose whole audit the report shows."""

    task: str
    encoder: str
    regularizer: str
    weight: float
    seed: int
    audit: Audit
    attribute: str | None = None
    """The attribute that the audit is of, if the task has several."""
    before: Audit | None = None
    """The audit of the widest model without a regulariser."""


class Origin(Part):
    """What was audited."""

    files: dict[str, str | None] = Field(default_factory=dict)
    """The SHA-256 of each, by its name."""
    inputs: tuple[str, ...] = ()
    """The columns that a model reads."""
    label: str | None = None
    group: str | None = None


class StudyRecord(Record):
    """What figures and the report need beside the tables."""

    name: str
    fingerprint: str
    written_by: str | None = None
    """The version of unleak that made the tables. Those before 0.3.0 did not record it."""
    max_accuracy_loss: float
    max_leakage: float | None
    tolerance: float
    certify: bool = False
    featured: tuple[Featured, ...] = ()
    left_out: tuple[str, ...] = ()
    """The tables that do not apply to it."""
    methods: tuple[Method, ...]
    data: dict[str, DataRecord]
    origins: dict[str, Origin] = Field(default_factory=dict)
    """The data and their origins are both by task."""
    versions: dict[str, tuple[str, ...]]
    """All the versions of each package that the study's models were trained with."""

    _upgraded = model_validator(mode="before")(upgraded_study)

    def named(self, kind: str) -> list[str]:
        """What the study calls its methods of that kind, but for those with codes."""
        return [method.name for method in self.methods if method.kind == kind and not method.codes]

    @property
    def baselines(self) -> list[str]:
        """What the study calls cross-entropy alone."""
        return self.named("none")

    @property
    def without_weight(self) -> list[str]:
        return [method.name for method in self.methods if not method.has_weight]
