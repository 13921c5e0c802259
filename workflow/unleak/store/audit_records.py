"""What an audit found. docs/audit.md defines each figure. None means undefined."""

from collections.abc import Iterable, Mapping
from pkgutil import resolve_name
from typing import Literal

from pydantic import Field

from unleak.store.data_records import Cell, majority_of
from unleak.store.records import Part, Record

Verdict = Literal["leaks", "no leak found", "inconclusive"]

WORST_FIRST: tuple[Verdict, ...] = ("leaks", "inconclusive", "no leak found")

PAPER_PROBE = "paper"
LEAST_TEST_GROUPS = 5
"""Of each attribute value, for any verdict but `inconclusive`."""
CLEAR_FLOOR = 0.02
"""From so far over chance, a report says that the label gives something away."""

CheckKind = Literal["overall", "label", "small labels", "value", "exposed", "pooled"]
_TITLES: Mapping[CheckKind, str] = {
    "overall": "Leakage",
    "label": 'Leakage within the label "{}"',
    "small labels": 'Leakage of "{}" within the labels that are too small to test alone',
    "value": 'Leakage of "{}" against the other values',
    "exposed": 'The share of the rows with "{}" that a probe picks out',
    "pooled": "Leakage from all rows of a group together",
}
OWN_SCALE: tuple[CheckKind, ...] = ("value", "exposed")
"""A user's budget is a balanced accuracy over all values, and says nothing of these checks."""
_EARLIER_AUDITS = (None, "0.2.0")
"""The versions whose audit is known to have cleared embeddings that leak."""


def told_apart(value: float, limit: float) -> tuple[str, str]:
    """Both, with three decimals, or with as many more as it takes to show which is larger."""
    digits = next((n for n in range(3, 9) if f"{value:.{n}f}" != f"{limit:.{n}f}"), 3)
    return f"{value:.{digits}f}", f"{limit:.{digits}f}"


def check_title(kind: CheckKind, subject: str) -> str:
    if kind == "pooled" and subject:
        return f"Leakage from all rows together in groups of {subject} rows or more"
    return _TITLES[kind].format(subject)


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
    """Among how many rows those were looked for."""


class Reading(Part):
    """A check's score on one set of rows. Intervals are at 95%."""

    score: float
    low: float
    high: float
    base: float
    """What needs no embedding: the floor, chance, or the rate of false positives."""
    excess_low: float
    excess_high: float
    """Of `score` − `base`, which allows for the error of both."""
    freedom: float
    rows: int

    @property
    def excess(self) -> float:
        return self.score - self.base

    def widening(self, risk: float) -> float:
        """From an end of a 95% interval to a bound that fails at the rate `risk`."""
        from scipy.special import stdtrit  # Planning reads records, and must not wait for scipy.

        return float(stdtrit(self.freedom, risk) / stdtrit(self.freedom, 0.025))

    def excess_bounds(self, risk: float) -> tuple[float, float]:
        middle, factor = self.excess, self.widening(risk)
        low, high = (
            middle + factor * (end - middle) for end in (self.excess_low, self.excess_high)
        )
        return low, high


class Check(Part):
    """One of the questions that a verdict rests on."""

    kind: CheckKind
    subject: str
    """The label or the attribute value that it is about, or the least size of its groups."""
    probe: str
    allowance: float
    """How far over its base the score may be."""
    chance: float | None
    required: bool
    """Whether `no leak found` needs it cleared."""
    verdict: Verdict = "inconclusive"
    test: Reading
    validation: Reading
    """Each half of those rows is scored by the probe that the other half chose."""
    validation_score: float
    """Of `probe`, which was chosen on those rows and so scores a little high."""

    @property
    def title(self) -> str:
        return check_title(self.kind, self.subject)

    @property
    def limit(self) -> float:
        return self.test.base + self.allowance

    @property
    def bounds(self) -> tuple[float, float]:
        """The 95% interval that is read against `limit`. It allows for the error of the floor."""
        test = self.test
        return max(0, test.base + test.excess_low), min(1, test.base + test.excess_high)

    @property
    def counts(self) -> bool:
        """Whether its verdict bears on the audit's. That of a few large groups may show a leak."""
        shows_leak = self.kind == "pooled" and self.test.excess_low > 0
        return self.required or shows_leak or self.verdict == "leaks"


class Audit(Leakage):
    attribute: str = "attribute"
    attributes: dict[str, "Audit"] = Field(default_factory=dict)
    """With several, the audit of each and of their intersection. This one is the worst of them."""
    date: str | None = None
    version: str | None = None
    """Of unleak. Version 0.1 recorded no date, no version and no `checks`."""
    checks: tuple[Check, ...] = ()
    verdict: Verdict
    reason: str
    """Why, in a sentence."""
    way_out: str | None = None
    """What would settle an open verdict, where more rows of the same kind would not."""
    blind_spot: str | None = None
    """Why a leak may lie over the intervals, whatever the verdict. No budget then clears it."""
    tolerance: float
    leakage_low: float
    leakage_high: float
    chance: float
    floor: float
    validation_floor: float
    excess_low: float | None = None
    excess_high: float | None = None
    rows_needed: int | None = None
    groups_needed: int | None = None
    scored_rows: int | None = None
    linked: bool = False
    """Whether the verdict covers a group's rows together."""
    unlinked: bool = False
    """Whether the user stated that nobody can tell which rows share a group."""

    leakage_within: float | None = None
    leakage_within_low: float | None = None
    leakage_within_high: float | None = None
    chance_within: float | None = None
    validation_leakage_within: float | None = None
    within_labels: tuple[LabelLeakage, ...] = ()
    """The worst first."""

    leakage_value: float | None = None
    worst_value: str | None = None
    exposed: float | None = None
    exposed_value: str | None = None

    codes: int | None = None
    certified: float | None = None
    certified_within: float | None = None
    certified_approximate: float | None = None

    verdict_pooled: Verdict | None = None
    floor_pooled: float | None = None
    leakage_pooled: float | None = None
    leakage_pooled_low: float | None = None
    leakage_pooled_high: float | None = None
    leakage_scores: float | None = None
    leakage_shuffled: float
    auc: float
    compression: float | None = None
    other_labels: dict[str, LabelScore] = Field(default_factory=dict)
    other_label_accuracy: float | None = None
    other_label_chance: float | None = None
    """Both are means over `other_labels`."""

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

    undefined: dict[str, str]
    """For each figure that is None, why."""
    notes: tuple[str, ...] = ()
    """What was left out or not tested. No note holds a group's id."""
    width: int
    cells: tuple[Cell, ...]
    test_groups: dict[str, int] | None
    """By attribute value."""

    @property
    def by_attribute(self) -> dict[str, "Audit"]:
        return self.attributes or {self.attribute: self}

    @property
    def is_outdated(self) -> bool:
        return self.version in _EARLIER_AUDITS

    @property
    def majority(self) -> float:
        """The accuracy on test rows of always guessing their commonest label."""
        return majority_of(self.cells)

    @property
    def deciding(self) -> Check | None:
        return deciding_check(c for c in self.checks if self.linked or c.kind != "pooled")

    def budgeted(self, max_leakage: float | None) -> list[Check]:
        """The checks that must be within the user's budget, or else within their own limits."""
        left_out = (*(OWN_SCALE if max_leakage else ()), *(() if self.linked else ("pooled",)))
        return [check for check in self.checks if check.counts and check.kind not in left_out]

    def worst(self, kind: CheckKind) -> Check | None:
        own = [check for check in self.checks if check.kind == kind]
        if kind == "pooled":
            # With unlinked rows none counts, and this is the one that would have.
            own = [check for check in own if check.test.score == self.leakage_pooled]
        return nearest_to_failing(own)

    # By name, as planning reads records, and must not wait for pandas.
    def __repr__(self) -> str:
        return str(resolve_name("unleak.reporting.pages.brief:audit_text")(self))

    __str__ = __repr__

    def _repr_html_(self) -> str:
        return str(resolve_name("unleak.reporting.pages.brief:audit_html")(self))


def worst_audit(audits: Iterable[Audit]) -> Audit:
    """By verdict, then by how far a score is over its limit."""

    def rank(audit: Audit) -> tuple[int, float]:
        over = (check.test.score - check.limit for check in audit.checks if check.required)
        return WORST_FIRST.index(audit.verdict), -max(over, default=audit.leakage - audit.floor)

    return min(audits, key=rank)


def why_not_cleared(audits: Iterable[Audit], max_leakage: float | None = None) -> str | None:
    """None if all have `no leak found`, or are surely under the budget that the user has set."""
    worst = worst_audit(audits := list(audits))
    if worst.is_outdated and (max_leakage or worst.verdict != "leaks"):
        return "the release that audited it missed some kinds of leak"
    if not max_leakage:
        return None if worst.verdict == "no leak found" else f'its verdict is "{worst.verdict}"'
    if blind_spots := [audit.blind_spot for audit in audits if audit.blind_spot]:
        return f"its leakage may be more than was measured. {blind_spots[0].removesuffix('.')}"
    checks = (check for audit in audits for check in audit.budgeted(max_leakage))
    highest = max((check.test.high for check in checks), default=worst.leakage_high)
    if highest <= max_leakage:
        return None
    return "its leakage may be up to {}, over the budget of {}".format(
        *told_apart(highest, max_leakage)
    )


def as_one_audit(audits: Mapping[str, Audit]) -> Audit:
    """The worst, which holds them all if there are several."""
    worst = worst_audit(audits.values())
    return worst.model_copy(update={"attributes": dict(audits)}) if len(audits) > 1 else worst


def nearest_to_failing(checks: Iterable[Check]) -> Check | None:
    """Those that count first, by verdict, and then by the end of the interval that it rests on."""

    def rank(check: Check) -> tuple[bool, int, float]:
        end = check.bounds[0 if check.verdict == "leaks" else 1]
        return not check.counts, WORST_FIRST.index(check.verdict), check.limit - end

    return min(checks, key=rank, default=None)


def deciding_check(checks: Iterable[Check]) -> Check | None:
    """The worst of the first kind that leaks, or else the worst of all. None if all are cleared."""
    failed = [check for check in checks if check.counts and check.verdict != "no leak found"]
    kind = next((check.kind for check in failed if check.verdict == "leaks"), None)
    return nearest_to_failing(check for check in failed if kind in (None, check.kind))


def worst_first(checks: Iterable[Check], kind: CheckKind) -> list[Check]:
    """By verdict, then by validation rows: there the luck of a small label counts for little."""
    return sorted(
        (check for check in checks if check.kind == kind),
        key=lambda check: (WORST_FIRST.index(check.verdict), -check.validation.excess_low),
    )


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
