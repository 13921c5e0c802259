"""The bound for every probe, against worked values and a truth that is known."""

from itertools import product

import certificate_coverage as coverage
import numpy as np
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

import unleak
from unleak.auditing import certificate

TRIALS = 400


def test_the_bounds_match_a_worked_example():
    counts = np.array([[300, 250, 250, 200], [240, 260, 230, 270]])
    assert certificate.plug_in(counts) == pytest.approx(0.54)
    assert certificate.hoeffding_bound(counts) == pytest.approx(0.567367, abs=1e-6)
    assert certificate.binomial_bound(counts) == pytest.approx(0.558529, abs=1e-6)
    assert certificate.chi_square_bound(counts) == pytest.approx(0.587715, abs=1e-6)


@pytest.mark.parametrize("codes", [2, 8, 64])
@pytest.mark.parametrize("sizes", [(1000, 1000), (1800, 200), (500, 600, 700)])
@pytest.mark.parametrize("likeness", [3, 1000])
def test_the_bound_covers_the_best_rules_true_score(codes, sizes, likeness):
    rng, covered, slack = np.random.default_rng(0), 0, []
    shares = rng.dirichlet(np.full(codes, likeness), len(sizes))
    truth = shares.max(axis=0).sum() / len(sizes)
    for _ in range(TRIALS):
        test, validation = (rng.multinomial(sizes, shares) for _ in range(2))
        slack.append(certificate.row_bound(test, validation, rng) - truth)
        covered += slack[-1] >= 0
    # Two standard errors of the simulation under 95%.
    assert covered >= 0.93 * TRIALS
    assert np.mean(slack) < 0.2


@pytest.mark.parametrize("groups", [20, 200])
def test_with_groups_it_covers_where_a_bound_on_rows_does_not(groups):
    rng, bounds = np.random.default_rng(0), []
    group = np.repeat(np.arange(groups), 4000 // groups)
    s = group % 2
    for _ in range(TRIALS):
        # Each group leans to one code in its own measure, and to its value's by 0.7 on average.
        own = rng.random(len(s)) < rng.beta(1.4, 0.6, groups)[group]
        codes = np.where(own, s, 1 - s)
        counts = np.bincount(2 * s + codes).reshape(2, 2)
        of_rows = certificate.row_bound(counts, counts, rng)
        bounds.append((*certificate.group_bounds(s, codes, group), of_rows))
    guaranteed, approximate, of_rows = np.mean(np.array(bounds) >= 0.7, axis=0)
    assert guaranteed >= 0.95
    assert approximate >= 0.92
    assert of_rows < 0.85


def test_anyones_embedding_of_few_values_gets_a_certificate():
    rng = np.random.default_rng(0)
    s, label = rng.integers(2, size=(2, 4000))
    # Only among the rows of one label does the code lean to the attribute, at 0.8.
    lean = np.where((label == 1) & (rng.random(4000) < 0.6), s, rng.integers(2, size=4000))
    vectors = rng.normal(size=(4, 3))[2 * label + lean]
    audit = unleak.audit(vectors, s, label=label, device="cpu")
    assert audit.codes == 4
    assert 0.65 - 0.01 < audit.certified < 0.69
    assert 0.8 - 0.01 < audit.certified_within < 0.85
    assert audit.leakage <= audit.certified


@pytest.mark.parametrize("design", coverage.DESIGNS)
def test_the_bound_covers_a_rows_best_score_where_groups_differ_in_size(design):
    found = coverage.simulate(coverage.DESIGNS[design], 100, np.random.default_rng(0))
    assert found["guaranteed"] >= 0.95
    assert found["approximate"] >= 0.9


@given(st.lists(st.integers(1, 200), min_size=4, max_size=60), st.integers(0, 99))
def test_no_rule_beats_the_bound_on_the_scored_rows_whatever_the_groups_sizes(sizes, seed):
    rng, group = np.random.default_rng(seed), np.arange(len(sizes)).repeat(sizes)
    s = group % 2
    codes = np.where(np.array(sizes)[group] > 100, s, rng.integers(4, size=len(s)))
    best = max(
        balanced_accuracy_score(s, np.array(rule)[codes]) for rule in product([0, 1], repeat=4)
    )
    guaranteed, approximate = certificate.group_bounds(s, codes, group)
    assert guaranteed >= approximate >= best - 1e-9


@pytest.mark.slow
def test_a_few_large_groups_that_leak_are_under_the_certificate():
    audit = unleak.audit(**planted.unequal_groups(np.random.default_rng(0)))
    assert audit.certified >= 0.8 > audit.leakage - 0.03 > 0.7
