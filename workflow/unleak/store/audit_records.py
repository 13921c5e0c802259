"""What an audit found. docs/audit.md defines each figure. None means undefined."""

from typing import Literal

from pydantic import Field

from unleak.store.data_records import Cell
from unleak.store.records import Part, Record

Verdict = Literal["leaks", "no leak found", "inconclusive"]

WORST_FIRST: tuple[Verdict, ...] = ("leaks", "inconclusive", "no leak found")

PAPER_PROBE = "paper"


class ProbeScore(Part):
    probe: str
    fitted_on: str
    validation_accuracy: float
    validation_balanced_accuracy: float
    accuracy: float
    balanced_accuracy: float


class Leakage(Record):
    """What a panel of probes read from one set of embeddings."""

    leakage: float
    leakage_paper: float
    """Plain accuracy, as the paper scores it. On the sampled code, if there is one."""
    leakage_paper_balanced: float
    leakage_whitened: float
    validation_leakage: float
    probe: str
    """The strongest on validation rows, which gives `leakage`."""
    fitted_on: str
    probes: tuple[ProbeScore, ...]
    scale: float
    effective_rank: float
    dropped_directions: int
    off_diagonal: dict[str, float | None]
    """By attribute value: how far its covariance is from diagonal."""


class LabelLeakage(Part):
    """Leakage among the rows of one label."""

    label: str
    leakage: float
    low: float
    high: float
    chance: float
    validation_leakage: float
    probe: str
    test_rows: int


class Audit(Leakage):
    verdict: Verdict
    reason: str
    """Why, in a sentence."""
    tolerance: float
    leakage_low: float
    leakage_high: float
    chance: float
    floor: float
    validation_floor: float

    leakage_within: float | None = None
    leakage_within_low: float | None = None
    leakage_within_high: float | None = None
    chance_within: float | None = None
    validation_leakage_within: float | None = None
    within_labels: tuple[LabelLeakage, ...] = ()
    """The worst on validation rows first."""

    leakage_pooled: float | None = None
    leakage_pooled_low: float | None = None
    leakage_pooled_high: float | None = None
    leakage_scores: float | None = None
    leakage_shuffled: float
    auc: float
    compression: float | None = None
    other_label_accuracy: float | None = None
    other_label_chance: float | None = None

    collapsed: bool | None = None
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    validation_balanced_accuracy: float | None = None
    macro_f1: float | None = None
    recall: dict[str, float | None] = Field(default_factory=dict)
    tpr_gap: float | None = None
    validation_tpr_gap: float | None = None
    parity_gap: float | None = None

    undefined: dict[str, str]
    """For each figure that is None, why."""
    notes: tuple[str, ...] = ()
    """What was left out or not tested. No note holds a group's id."""
    width: int
    cells: tuple[Cell, ...]
    test_groups: dict[str, int] | None
    """By attribute value."""


class Replication(Part):
    """Plain accuracies of two new classifiers, and the rate of the commonest value of each."""

    target_accuracy: float
    sensitive_accuracy: float
    target_majority: float
    sensitive_majority: float
    scored_rows: int


class Findings(Part):
    """On one attribute of one model. A diverged model has nothing to probe."""

    even: dict[str, Leakage]
    """By snapshot."""
    selected: Audit | None


class ProbeRecord(Record, Findings):
    """With several attributes, its own findings are those on their intersection."""

    further: dict[str, Findings] = Field(default_factory=dict)
    """By attribute, if there are several."""
    replication: Replication | None = None
    versions: dict[str, str]
