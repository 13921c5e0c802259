"""Intervals and verdicts, on guesses whose true worth is known."""

from collections import Counter

import numpy as np
import pytest

from unleak.auditing.intervals import Estimate, estimate
from unleak.auditing.rows import AuditRows, Column
from unleak.auditing.verdict import decide, label_floor
from unleak.store.audit_records import LabelLeakage

TRIALS = 1000


def rows_of(s, split, label=None, group=None):
    labels = None if label is None else Column(label, ("0", "1"))
    return AuditRows(np.empty((len(s), 0)), Column(s, ("a", "b")), split, labels, group, None)


def trial(rng, share, authors=None, correlated=False, rows=2400):
    """The verdict on guesses that know the author and the label, and nothing of the attribute."""
    units = authors or rows
    unit = np.sort(rng.integers(units, size=rows)) if authors else np.arange(rows)
    s = (np.arange(units) < round(share * units)).astype(int)[unit]
    # An author's rows are guessed alike, which is what fools an interval over rows.
    guess = (rng.normal(size=units)[unit] + rng.normal(size=rows) > 0).astype(int)
    label = np.where(rng.random(rows) < 0.8, s, 1 - s) if correlated else None
    group = unit if authors else None
    twice = [None if column is None else np.tile(column, 2) for column in (s, label, group)]
    table = rows_of(twice[0], np.repeat(["train", "test"], rows), *twice[1:])
    within = None
    if correlated:
        one = label == 0
        found = estimate((guess == s)[one], s[one], unit[one] if authors else None)
        within = label_leakage(found.value, found.low, found.high)
    leakage = estimate((label if correlated else guess) == s, s, group)
    return decide(table, leakage, label_floor(table, "test"), within, 0.05)[0]


def label_leakage(value, low, high):
    return LabelLeakage(
        label="0",
        leakage=value,
        low=low,
        high=high,
        chance=0.5,
        validation_leakage=0.5,
        probe="",
        test_rows=0,
    )


def verdicts(**design):
    rng = np.random.default_rng(0)
    return Counter(trial(rng, **design) for _ in range(TRIALS))


@pytest.mark.parametrize("correlated", [False, True])
@pytest.mark.parametrize("authors", [None, 16, 70])
@pytest.mark.parametrize("share", [0.5, 0.1])
def test_false_alarms_are_rare(share, authors, correlated):
    assert verdicts(share=share, authors=authors, correlated=correlated)["leaks"] <= 0.05 * TRIALS


def test_four_authors_are_never_enough():
    assert verdicts(share=0.5, authors=4) == {"inconclusive": TRIALS}


def test_enough_independent_rows_clear_an_embedding():
    assert verdicts(share=0.5)["no leak found"] >= 0.9 * TRIALS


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
    s = np.arange(4) % 2
    rows = rows_of(s, np.repeat("test", 4), label=s)
    worst = within and label_leakage(np.mean(within), *within)
    assert decide(rows, Estimate(np.mean(overall), *overall), 0.6, worst, 0.05)[0] == verdict


def test_the_floor_weighs_attribute_values_alike():
    # "a" is the commoner value under both labels, so an unbalanced rule would score 0.5.
    label = np.repeat([0, 0, 1, 1], [800, 20, 100, 80])
    s = np.repeat([0, 1, 0, 1], [800, 20, 100, 80])
    rows = rows_of(np.tile(s, 2), np.repeat(["train", "test"], 1000), np.tile(label, 2))
    assert label_floor(rows, "test") == pytest.approx((800 / 900 + 80 / 100) / 2)
