"""What an audit found. The manual defines each score. None means undefined."""

from collections.abc import Callable, Iterable, Mapping
from pkgutil import resolve_name
from statistics import fmean
from typing import Any, ClassVar, Self, TypeVar, cast

from pydantic import Field, computed_field, model_validator

from unleak.store.check_records import (
    WORST_FIRST,
    Check,
    Verdict,
    deciding_check,
    nearest_to_failing,
    worst_first,
)
from unleak.store.data_records import Cell, majority_of
from unleak.store.migrations import FLAWED_AUDITS, upgraded_audit
from unleak.store.records import Part, Record

Score = TypeVar("Score")

PAPER_PROBE = "paper"
LEAST_TEST_GROUPS = 5
"""The fewest test groups of each attribute value, for any verdict but `inconclusive`."""
CLEAR_FLOOR = 0.02
"""How far the floor must be over chance for a report to say that the label gives something away."""


class ProbeScore(Part):
    probe: str
    fitted_on: str
    validation_accuracy: float
    validation_balanced_accuracy: float
    validation_loss: float | None = None
    accuracy: float
    balanced_accuracy: float


class Leakage(Record):
    """What a panel of probes read from one set of embeddings."""

    leakage: float
    leakage_paper: float
    """Plain accuracy, as the paper scores it. On the sampled code, if there is one."""
    leakage_paper_low: float | None = None
    leakage_paper_high: float | None = None
    validation_leakage_paper: float | None = None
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
    """How far each attribute value's covariance is from diagonal."""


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

    @classmethod
    def of(cls, check: Check) -> Self:
        return cls(
            label=check.subject,
            leakage=check.test.score,
            low=check.test.low,
            high=check.test.high,
            chance=check.test.base,
            validation_leakage=check.validation_score,
            probe=check.probe,
            test_rows=check.test.rows,
        )


class LabelScore(Part):
    """The balanced accuracy with which a probe reads a harmless further label."""

    accuracy: float
    chance: float


class Kept(Part):
    """What an embedding keeps of its input, on rows that it was not fitted on."""

    rebuilt: float | None = None
    """The share of the input's variance that a linear map rebuilds from it."""
    neighbours: float | None = None
    """The share of a row's ten nearest neighbours that stay so."""
    index_rows: int | None = None
    """The number of rows among which the neighbours were looked for."""


class Certificate(Part):
    """Upper bounds on what any probe reads from an embedding of few codes."""

    codes: int | None = None
    certified: float | None = None
    certified_within: float | None = None
    certified_approximate: float | None = None


class Controls(Part):
    """Further looks at an embedding, which bear on no verdict."""

    leakage_scores: float | None = None
    leakage_shuffled: float
    compression: float | None = None


class Reidentification(Part):
    """How often a person's rows pick that person out. It bears on no verdict."""

    reidentified: float | None = None
    """The share of the people whom half of their rows pick out, by the other half."""
    reidentified_chance: float | None = None
    """That share by chance, which is one in the number of people."""


class Predictions(Part):
    """How good a classifier's predictions are, overall and for each attribute value."""

    collapsed: bool | None = None
    accuracy: float | None = None
    balanced_accuracy: float | None = None
    validation_balanced_accuracy: float | None = None
    macro_f1: float | None = None
    recall: dict[str, float | None] = Field(default_factory=dict)
    accuracy_by_value: dict[str, float] = Field(default_factory=dict)
    tpr_gap: float | None = None
    validation_tpr_gap: float | None = None
    parity_gap: float | None = None


class Judgement(Part):
    """The checks, and the verdict on them."""

    checks: tuple[Check, ...]
    """The overall check comes first."""
    headlines: dict[str, str]
    """The subject of the check that gives `leakage_within`, and of that of `leakage_pooled`."""
    verdict: Verdict
    verdict_pooled: Verdict | None = None
    reason: str
    """The reason for the verdict, in a sentence."""
    way_out: str | None = None
    """What would settle an open verdict, where more rows of the same kind would not."""
    blind_spot: str | None = None
    """Why a leak may lie over the intervals, whatever the verdict. No budget then clears it."""
    rows_needed: int | None = None
    groups_needed: int | None = None
    linked: bool = False
    """Whether the verdict covers a group's rows together."""
    unlinked: bool = False
    """Whether the user stated that nobody can tell which rows share a group."""
    test_groups: dict[str, int] | None
    """The number of scored groups that have each attribute value."""


def _score_of(kind: str, read: Callable[[Check], Score]) -> Score | None:
    """A field of the audit that is read from its headline check of one kind."""

    def score(audit: "Audit") -> Any:
        check = audit.headline(kind)
        return check and read(check)

    return cast("Score | None", computed_field(property(score)))


def _overall(read: Callable[[Check], Score]) -> Score:
    return cast("Score", _score_of("overall", read))


class Audit(Reidentification, Controls, Certificate, Predictions, Judgement, Leakage):
    """What the audit found of one embedding. Its text is a summary in plain words."""

    attribute: str = "attribute"
    attributes: dict[str, "Audit"] = Field(default_factory=dict)
    """The audit of each attribute and of their intersection, if there are several. This one is the
    worst of them."""
    date: str | None = None
    version: str | None = None
    """The version of unleak that made it. Version 0.1 recorded neither this nor the date."""
    tolerance: float
    other_labels: dict[str, LabelScore] = Field(default_factory=dict)
    auc: float
    correlation: float | None = None
    """The rank correlation of the strongest probe's guesses with an attribute that is a number."""
    undefined: dict[str, str]
    """The reason for each score that is None."""
    notes: tuple[str, ...] = ()
    """What was left out or not tested. No note holds a group's id."""
    width: int
    cells: tuple[Cell, ...]

    _upgraded = model_validator(mode="before")(upgraded_audit)

    leakage_low: ClassVar = _overall(lambda check: check.test.low)
    leakage_high: ClassVar = _overall(lambda check: check.test.high)
    excess_low: ClassVar = _overall(lambda check: check.test.excess_low)
    excess_high: ClassVar = _overall(lambda check: check.test.excess_high)
    floor: ClassVar = _overall(lambda check: check.test.base)
    validation_floor: ClassVar = _overall(lambda check: check.validation.base)
    scored_rows: ClassVar = _overall(lambda check: check.test.rows)
    leakage_within: ClassVar = _score_of("label", lambda check: check.test.score)
    leakage_within_low: ClassVar = _score_of("label", lambda check: check.test.low)
    leakage_within_high: ClassVar = _score_of("label", lambda check: check.test.high)
    chance_within: ClassVar = _score_of("label", lambda check: check.chance)
    validation_leakage_within: ClassVar = _score_of("label", lambda check: check.validation_score)
    leakage_pooled: ClassVar = _score_of("pooled", lambda check: check.test.score)
    leakage_pooled_low: ClassVar = _score_of("pooled", lambda check: check.test.low)
    leakage_pooled_high: ClassVar = _score_of("pooled", lambda check: check.test.high)
    floor_pooled: ClassVar = _score_of("pooled", lambda check: check.test.base)
    exposed: ClassVar = _score_of("exposed", lambda check: check.test.score)
    exposed_value: ClassVar = _score_of("exposed", lambda check: check.subject)
    chance: ClassVar = _overall(lambda check: check.chance or 0.0)

    @computed_field
    @property
    def leakage_value(self) -> float | None:
        # With two values, each against the other is the overall check.
        check = self.headline("value" if self.chance < 0.5 else "overall")
        return check.test.score if check else None

    @computed_field
    @property
    def worst_value(self) -> str | None:
        check = self.headline("value") or self.headline("exposed")
        return check.subject if check else None

    @computed_field
    @property
    def within_labels(self) -> tuple[LabelLeakage, ...]:
        """The leakage within each label, the worst first."""
        return tuple(map(LabelLeakage.of, self._ranked("label")))

    @computed_field
    @property
    def other_label_accuracy(self) -> float | None:
        scores = [score.accuracy for score in self.other_labels.values()]
        return fmean(scores) if scores else None

    @computed_field
    @property
    def other_label_chance(self) -> float | None:
        chances = [score.chance for score in self.other_labels.values()]
        return fmean(chances) if chances else None

    def _ranked(self, kind: str) -> list[Check]:
        checks = worst_first(self.checks, kind)
        return sorted(checks, key=lambda check: check.subject != self.headlines.get(kind))

    def headline(self, kind: str) -> Check | None:
        """The check of one kind that the scores and the tables are about."""
        return next(iter(self._ranked(kind)), None)

    @property
    def by_attribute(self) -> dict[str, "Audit"]:
        return self.attributes or {self.attribute: self}

    @property
    def is_outdated(self) -> bool:
        return self.version in FLAWED_AUDITS

    @property
    def majority(self) -> float:
        """The accuracy on test rows of always guessing their commonest label."""
        return majority_of(self.cells)

    @property
    def deciding(self) -> Check | None:
        return deciding_check(c for c in self.checks if self.linked or c.kind != "pooled")

    def worst(self, kind: str) -> Check | None:
        """The check of one kind that is nearest to failing."""
        if kind == "pooled":
            # With unlinked rows none counts, and this is the one that would have.
            return self.headline(kind)
        return nearest_to_failing(check for check in self.checks if check.kind == kind)

    # By name, as planning reads records, and must not wait for pandas.
    def __repr__(self) -> str:
        return str(resolve_name("unleak.reporting.pages.brief:audit_text")(self))

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return str(resolve_name("unleak.reporting.pages.brief:audit_html")(self))


def worst_audit(audits: Iterable[Audit]) -> Audit:
    """Choose the worst audit, by verdict, then by how far a score is over its limit."""

    def rank(audit: Audit) -> tuple[int, float]:
        over = (check.test.score - check.limit for check in audit.checks if check.required)
        return WORST_FIRST.index(audit.verdict), -max(over, default=audit.leakage - audit.floor)

    return min(audits, key=rank)


def as_one_audit(audits: Mapping[str, Audit]) -> Audit:
    """The worst, which holds them all if there are several."""
    worst = worst_audit(audits.values())
    return worst.model_copy(update={"attributes": dict(audits)}) if len(audits) > 1 else worst


class Replication(Part):
    """Plain accuracies of two new classifiers, and the rate of the commonest value of each."""

    target_accuracy: float
    sensitive_accuracy: float
    target_majority: float
    sensitive_majority: float
    scored_rows: int


class Diagnosis(Part):
    """Scores that tell hiding from a probe that gives up, and from learning by rote."""

    leakage_brief: float
    """The plain accuracy of the paper's probe on a short budget."""
    leakage_training: float | None
    """What a whitened MLP reads among the rows that the encoder was trained on."""
    leakage_unseen: float | None
    """What the same probe reads among all other rows. Either is None if its groups are too few."""


class Findings(Part):
    """What the probes found on one attribute of one model.

    A diverged model has nothing to probe.
    """

    even: dict[str, Leakage]
    """The leakage of each evenly spaced snapshot."""
    selected: Audit | None


class ProbeRecord(Record, Findings):
    """What a `probe` job found.

    With several attributes, its own findings are on their intersection.
    """

    further: dict[str, Findings] = Field(default_factory=dict)
    """The findings by attribute, if there are several."""
    replication: Replication | None = None
    diagnosis: Diagnosis | None = None
    versions: dict[str, str]
