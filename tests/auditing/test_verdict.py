"""Intervals and verdicts, on guesses whose true worth is known."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from unleak import __version__
from unleak.auditing.checks import Question
from unleak.auditing.intervals import estimate
from unleak.auditing.verdict import decide, judge, judged
from unleak.probes.guesses import FittedProbe, Guesses
from unleak.probes.rows import AuditRows, Column
from unleak.selection.budget import why_not_cleared
from unleak.store.audit_records import Audit
from unleak.store.check_records import Check, Reading

TRIALS, VERDICTS = 1000, 200


def rows_of(s, label=None, group=None):
    """The same rows twice: first to validate, and then to test."""
    twice = [None if column is None else np.tile(column, 2) for column in (s, label, group)]
    labels = None if label is None else Column(twice[1], ("0", "1"))
    split = np.repeat(["validation", "test"], len(s))
    attribute = Column(twice[0], ("a", "b"))
    return AuditRows(np.empty((len(split), 0)), attribute, split, labels, twice[2], None)


def guessing(guess, s):
    logits, places = np.eye(2)[guess], np.arange(len(s))
    return FittedProbe("", "train", Guesses(logits, s, places), Guesses(logits, s, places + len(s)))


def overall(guess, s, label=None, group=None):
    floor = None if label is None else guessing(label, s)
    return Question(rows_of(s, label, group), "overall", "", 0.05, floor).check(
        [guessing(guess, s)]
    )


def trial(rng, share, authors=None, correlated=False, rows=2400):
    """The verdict on guesses that know the author and the label, and nothing of the attribute."""
    units = authors or rows
    unit = np.sort(rng.integers(units, size=rows)) if authors else np.arange(rows)
    s = (np.arange(units) < round(share * units)).astype(int)[unit]
    # An author's rows are guessed alike, which is what fools an interval over rows.
    guess = (rng.normal(size=units)[unit] + rng.normal(size=rows) > 0).astype(int)
    label = np.where(rng.random(rows) < 0.8, s, 1 - s) if correlated else None
    group = unit if authors else None
    table = rows_of(s, label, group)
    checks = [overall(label if correlated else guess, s, label, group)]
    for y in range(2 * correlated):
        own = guessing(guess, s).changed(lambda part, y=y: part.among(table.labels == y))
        checks.append(Question(table, "label", str(y), 0.05).check([own]))
    return judge(checks, table, linked=False).verdict


def check_of(kind, low, high, base, required=True):
    reading = Reading(
        score=(low + high) / 2,
        low=low,
        high=high,
        base=base,
        excess_low=low - base,
        excess_high=high - base,
        freedom=1000,
        rows=1000,
    )
    return Check(
        kind=kind,
        subject="0",
        probe="",
        allowance=0.05,
        chance=0.5,
        required=required,
        test=reading,
        validation=reading,
        validation_score=0.5,
    )


def verdicts(**design):
    rng = np.random.default_rng(0)
    return Counter(trial(rng, **design) for _ in range(VERDICTS))


@pytest.mark.slow
@pytest.mark.parametrize("correlated", [False, True])
@pytest.mark.parametrize("authors", [None, 16, 70])
@pytest.mark.parametrize("share", [0.5, 0.1])
def test_false_alarms_are_rare(share, authors, correlated):
    found = verdicts(share=share, authors=authors, correlated=correlated)
    assert found["leaks"] <= 0.025 * VERDICTS


def test_four_authors_are_never_enough():
    assert verdicts(share=0.5, authors=4) == {"inconclusive": VERDICTS}


def test_enough_independent_rows_clear_an_embedding():
    assert verdicts(share=0.5)["no leak found"] >= 0.9 * VERDICTS


@pytest.mark.parametrize("authors", [None, 16, 70])
def test_the_interval_covers_the_truth(authors):
    rng, covered = np.random.default_rng(0), 0
    unit = np.arange(1120) % (authors or 1120)
    for _ in range(TRIALS):
        correct = rng.random(len(unit)) < rng.beta(7, 3, unit.max() + 1)[unit]
        found = estimate(correct, unit % 2, unit if authors else None)
        covered += found.low <= 0.7 <= found.high
    assert 0.935 * TRIALS <= covered <= 0.99 * TRIALS


def test_the_jackknife_matches_a_worked_example():
    # Recalls of 0.9, 0.7 and 0.8 in one value's groups, and 0.6, 0.4 and 0.5 in the other's.
    correct = np.concatenate([np.arange(100) < hits for hits in (90, 70, 80, 60, 40, 50)])
    groups = np.repeat(np.arange(6), 100)
    found = estimate(correct, groups // 3, groups)
    margin = 4.303 * np.sqrt(5 / 6 * 4 * 0.025**2)
    assert [found.low, found.value, found.high] == pytest.approx(
        [0.65 - margin, 0.65, 0.65 + margin], abs=1e-4
    )


def test_few_rows_that_are_all_guessed_alike_prove_nothing():
    s = np.arange(8) % 2
    assert estimate(s == 0, s).high > 0.65
    assert estimate(s == s, s).low < 0.7


@pytest.mark.parametrize(
    ("overall", "within", "verdict"),
    [
        ((0.66, 0.70), (0.48, 0.52), "leaks"),
        ((0.58, 0.62), (0.56, 0.60), "leaks"),
        ((0.60, 0.66), (0.48, 0.52), "inconclusive"),
        ((0.58, 0.62), (0.50, 0.56), "inconclusive"),
        ((0.58, 0.62), None, "inconclusive"),
        ((0.58, 0.64), (0.48, 0.54), "no leak found"),
    ],
)
def test_both_figures_decide_the_verdict(overall, within, verdict):
    checks = [check_of("overall", *overall, base=0.6)]
    checks += [check_of("label", *within, base=0.5)] if within else []
    s = np.arange(4) % 2
    assert judge(checks, rows_of(s, label=s), linked=False).verdict == verdict


def test_a_label_that_is_open_keeps_the_verdict_open_though_another_scores_higher():
    labels = [check_of("label", 0.52, 0.54, 0.5), check_of("label", 0.42, 0.58, 0.5)]
    checks = judged([check_of("overall", 0.48, 0.52, 0.5), *labels])
    assert decide(checks, None).verdict == "inconclusive"
    assert decide(checks[:2], None).verdict == "no leak found"


def test_many_checks_share_the_risk_of_a_false_alarm():
    barely, clean = check_of("label", 0.552, 0.65, 0.5), check_of("label", 0.48, 0.52, 0.5)
    assert decide(judged([barely]), None).verdict == "leaks"
    assert decide(judged([barely, *[clean] * 20]), None).verdict == "inconclusive"


def test_a_probe_that_is_reliably_wrong_clears_nothing():
    decision = decide(judged([check_of("overall", 0.28, 0.32, 0.5)]), None)
    assert decision.verdict == "inconclusive"
    assert "far under chance" in decision.reason


def audit_of(checks, rows):
    fields = judge(checks, rows, linked=True)
    return Audit.model_construct(**dict(fields), leakage=checks[0].test.score, version=__version__)


PAIRS = np.arange(400) // 2
ONE_LARGE_GROUP = np.where(np.arange(400) < 100, 0, PAIRS)


@pytest.mark.parametrize("interval", [(0.50, 0.58), (0.60, 0.66)], ids=["open", "leaks"])
@pytest.mark.parametrize(
    ("rows", "more", "cause"),
    [
        (replace(rows_of(PAIRS % 2), has_many_copies=True), [], "taken for its copies"),
        (rows_of(PAIRS % 2, group=PAIRS % 8), [], "needs 5 test groups"),
        (rows_of(PAIRS % 2), [check_of("value", 0.28, 0.32, 0.5)], "far under chance"),
        (rows_of(PAIRS % 2, label=PAIRS % 2), [], "No label has enough rows"),
        (
            rows_of(ONE_LARGE_GROUP % 2, group=ONE_LARGE_GROUP),
            [check_of("pooled", 0.48, 0.52, 0.5)],
            "too few to test",
        ),
    ],
    ids=["copies", "few groups", "inverted", "labels", "large groups"],
)
def test_no_budget_clears_intervals_that_may_miss_a_leak(interval, rows, more, cause):
    audit = audit_of([check_of("overall", *interval, base=0.5), *more], rows)
    worse = audit_of([check_of("overall", 0.62, 0.68, base=0.5)], rows_of(PAIRS % 2))
    assert why_not_cleared([worse], max_leakage=0.7) is None
    assert cause in why_not_cleared([audit], max_leakage=0.7)
    assert cause in why_not_cleared([worse, audit], max_leakage=0.7)


def test_the_rows_that_are_said_to_be_needed_would_settle_it():
    rng = np.random.default_rng(0)

    def fields(rows):
        s, guess = rng.integers(2, size=(2, rows))
        return judge([overall(guess, s)], rows_of(s), linked=False)

    needed = [fields(200).rows_needed for _ in range(50)]
    assert 500 < np.median(needed) < 2000
    assert Counter(fields(rows).verdict for rows in needed)["no leak found"] >= 40


def test_the_floor_weighs_attribute_values_alike():
    label = np.repeat([0, 0, 1, 1], [800, 20, 100, 80])
    s = np.repeat([0, 1, 0, 1], [800, 20, 100, 80])
    assert overall(label, s, label).test.base == pytest.approx((800 / 900 + 80 / 100) / 2)


def test_the_interval_of_the_excess_allows_for_the_error_of_the_floor():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(TRIALS):
        s = rng.integers(2, size=600)
        label, guess = (np.where(rng.random(600) < right, s, 1 - s) for right in (0.7, 0.75))
        found = overall(guess, s, label).test
        covered += found.excess_low <= 0.05 <= found.excess_high
    assert 0.935 * TRIALS <= covered <= 0.99 * TRIALS


def test_a_probe_that_only_knows_the_label_has_no_excess_however_high_the_floor():
    s = np.arange(600) % 2
    label = np.where(np.arange(600) < 450, s, 1 - s)
    found = overall(label, s, label).test
    assert found.high - found.low > 0.06
    assert found.excess_high - found.excess_low < 0.02
