"""The checks that a verdict rests on: their kinds, and what each one found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import AfterValidator

from unleak.errors import unknown
from unleak.store.records import Part

Verdict = Literal["leaks", "no leak found", "inconclusive"]


WORST_FIRST: tuple[Verdict, ...] = ("leaks", "inconclusive", "no leak found")


@dataclass(frozen=True)
class CheckKind:
    """A kind of question that the audit asks."""

    code: str
    """The function under `unleak.auditing` that makes such checks from the `Evidence`."""
    title: str
    """A check's name in tables and reasons. It may hold `{subject}`."""
    question: str = "{title}"
    """A check's line in a page's first table. It may hold `{attribute}` and `{subject}`."""
    has_own_scale: bool = False
    """Whether its score is no balanced accuracy over all values, as a user's budget is."""


CHECK_KINDS = {
    "overall": CheckKind("checks:overall_checks", "Leakage", "Guessing {attribute}"),
    "label": CheckKind(
        "within:label_checks",
        'Leakage within the label "{subject}"',
        'Guessing {attribute} within the worst label, "{subject}"',
    ),
    "small labels": CheckKind(
        "within:small_label_checks",
        'Leakage of "{subject}" within the labels that are too small to test alone',
        'Guessing if {attribute} is "{subject}" within the small labels',
    ),
    "value": CheckKind(
        "values:value_checks",
        'Leakage of "{subject}" against the other values',
        'Guessing if {attribute} is "{subject}"',
        has_own_scale=True,
    ),
    "cut": CheckKind(
        "numeric:cut_checks",
        "Leakage of {subject} against the other values",
        "Guessing if {attribute} is {subject}",
        has_own_scale=True,
    ),
    "narrow": CheckKind(
        "numeric:narrow_checks",
        "Leakage of a row's own number against another row's",
        "Choosing which of two numbers is {attribute} of a row",
        has_own_scale=True,
    ),
    "category": CheckKind(
        "numeric:narrow_checks",
        "Leakage of the number {subject} against the others",
        "Guessing if {attribute} is {subject}",
        has_own_scale=True,
    ),
    "exposed": CheckKind(
        "values:exposure_checks",
        'The share of the rows with "{subject}" that a probe picks out',
        'Share picked out of the rows where {attribute} is "{subject}"',
        has_own_scale=True,
    ),
    "pooled": CheckKind(
        "pooling:pooled_checks",
        "Leakage from all rows of a group together",
        "Guessing {attribute} from a group's rows together",
    ),
}


def check_title(kind: str, subject: str) -> str:
    if kind == "pooled" and subject:
        return f"Leakage from all rows together in groups of {subject} rows or more"
    return CHECK_KINDS[kind].title.format(subject=subject)


def _known(kind: str) -> str:
    if kind not in CHECK_KINDS:
        raise ValueError(unknown("check", kind, CHECK_KINDS))
    return kind


def told_apart(value: float, limit: float) -> tuple[str, str]:
    """Write both numbers with three decimals, or with as many more as it takes to show which is
    larger."""
    digits = next((n for n in range(3, 9) if f"{value:.{n}f}" != f"{limit:.{n}f}"), 3)
    return f"{value:.{digits}f}", f"{limit:.{digits}f}"


class Reading(Part):
    """A check's score on one set of rows. Intervals are at 95%."""

    score: float
    low: float
    high: float
    base: float
    """What needs no embedding: the floor, chance, or the rate of false positives."""
    excess_low: float
    excess_high: float
    """The interval of `score` − `base`, which allows for the error of both."""
    freedom: float
    rows: int

    @property
    def excess(self) -> float:
        return self.score - self.base

    def widening(self, risk: float) -> float:
        """The factor from an end of a 95% interval to a bound that fails at the rate `risk`."""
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

    kind: Annotated[str, AfterValidator(_known)]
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
    """The reading on validation rows. Each half is scored by the probe that the other chose."""
    validation_score: float
    """The validation score of `probe`, which was chosen on those rows and so scores a little
    high."""

    @property
    def title(self) -> str:
        return check_title(self.kind, self.subject)

    def question(self, attribute: str) -> str:
        text = CHECK_KINDS[self.kind].question
        if self.kind == "pooled" and self.subject:
            text += ", in groups of {subject} rows or more"
        return text.format(attribute=attribute, subject=self.subject, title=self.title)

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


def nearest_to_failing(checks: Iterable[Check]) -> Check | None:
    """Choose the worst check.

    Those that count come first, then by verdict, then by their interval.
    """

    def rank(check: Check) -> tuple[bool, int, float]:
        end = check.bounds[0 if check.verdict == "leaks" else 1]
        return not check.counts, WORST_FIRST.index(check.verdict), check.limit - end

    return min(checks, key=rank, default=None)


def deciding_check(checks: Iterable[Check]) -> Check | None:
    """The worst of the first kind that leaks, or else the worst of all. None if all are cleared."""
    failed = [check for check in checks if check.counts and check.verdict != "no leak found"]
    kind = next((check.kind for check in failed if check.verdict == "leaks"), None)
    return nearest_to_failing(check for check in failed if kind in (None, check.kind))


def worst_first(checks: Iterable[Check], kind: str) -> list[Check]:
    """Sort the checks of one kind by verdict, then by validation rows, where luck counts for
    little."""
    return sorted(
        (check for check in checks if check.kind == kind),
        key=lambda check: (WORST_FIRST.index(check.verdict), -check.validation.excess_low),
    )
