"""An attribute that is a number is audited with no edges, and no cut hides its leak."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import unleak
from unleak.auditing.numeric import _against_decoy
from unleak.data.columns import Rules
from unleak.probes.guesses import Guesses
from unleak.reading.numbers import even_edges
from unleak.reporting.pages.statement import Statement
from unleak.store.audit_records import Audit
from unleak.store.study_records import Origin

ROWS = 1600


def audit_of(number, signal, **options):
    vectors = np.random.default_rng(1).normal(size=(len(number), 3))
    vectors[:, 0] += signal
    split = np.resize(["train", "train", "validation", "test"], len(number))
    return unleak.audit(vectors, pd.Series(number, name="age"), split=split, **options)


def verdicts(audit, kind):
    return [check.verdict for check in audit.checks if check.kind == kind]


def read(values, **rules):
    return Rules(**rules).describe({"age": pd.Series(values, name="age")}, {})


@pytest.mark.slow
def test_a_straight_leak_has_its_rank_correlation():
    number = np.random.default_rng(0).normal(size=ROWS)
    audit = audit_of(np.exp(number), number)
    assert audit.verdict == "leaks"
    # Spearman's, of two Gaussians that correlate at the root of a half.
    assert audit.correlation == pytest.approx(0.69, abs=0.06)
    assert "rank correlation of 0." in " ".join(Statement(audit.by_attribute, Origin()).findings)


@pytest.mark.slow
def test_a_u_shaped_leak_is_found_where_one_cut_hides_it():
    number = np.random.default_rng(0).uniform(-1, 1, ROWS)
    audit = audit_of(number, 4 * abs(number))
    assert audit.verdict == "leaks"
    assert verdicts(audit, "cut")[1] == "leaks" != verdicts(audit, "cut")[0]
    assert abs(audit.correlation) < 0.15
    assert audit_of(number, 4 * abs(number), edges=[0]).verdict != "leaks"


@pytest.mark.slow
def test_whole_numbers_are_tested_as_categories_too():
    code = np.random.default_rng(0).integers(100, 140, ROWS)
    audit = audit_of(code, 6 * (code % 2))
    assert "leaks" not in verdicts(audit, "overall") + verdicts(audit, "cut")
    assert verdicts(audit, "narrow") == ["leaks"]
    assert audit.verdict == "leaks"


@pytest.mark.slow
@pytest.mark.parametrize(("tolerance", "scored"), [(0.05, 0.8), (0.35, 0.2)])
def test_they_are_so_in_a_drawn_split_whether_or_not_it_is_cross_fitted(tolerance, scored):
    code = np.random.default_rng(0).integers(100, 125, ROWS)
    vectors = np.random.default_rng(1).normal(6 * (code % 2))
    audit = unleak.audit(vectors, code, tolerance=tolerance)
    assert audit.scored_rows == pytest.approx(scored * ROWS, rel=0.05)
    assert audit.worst("narrow").test.score == pytest.approx(0.75, abs=0.07)


@pytest.mark.slow
def test_one_code_that_shows_is_named():
    code = np.random.default_rng(0).integers(100, 130, ROWS)
    check = audit_of(code, 8 * (code == 117)).worst("category")
    assert (check.subject, check.verdict) == ("117", "leaks")


def test_a_probe_that_knows_only_the_label_cannot_tell_a_number_from_its_decoy():
    rng = np.random.default_rng(0)
    label = rng.integers(2, size=20_000)
    truth = 5 * label + rng.choice(5, len(label), p=[0.6, 0.1, 0.1, 0.1, 0.1])
    usual = np.log(pd.crosstab(label, truth).to_numpy() + 1)[label]
    paired = _against_decoy(Guesses(usual, truth, np.arange(len(label))), label)
    assert paired.score == pytest.approx(0.5, abs=0.015)
    knowing = Guesses(np.eye(10)[truth], truth, np.arange(len(label)))
    assert _against_decoy(knowing, label).score == 1


@given(
    st.lists(st.integers(0, 30) | st.floats(-1e9, 1e9), min_size=3).filter(
        lambda x: len(set(x)) > 2
    )
)
def test_edges_rise_and_leave_no_range_empty(values):
    edges = even_edges(values, 4)
    assert edges == sorted(set(edges))
    assert np.bincount(np.digitize(values, edges), minlength=len(edges) + 1).all()


def test_an_edge_is_no_exact_income_and_a_common_value_stays_whole():
    income = np.random.default_rng(0).lognormal(10, 1, 5000)
    edges = even_edges(income, 4)
    assert not set(edges) & set(income)
    assert np.bincount(np.digitize(income, edges)) == pytest.approx([1250] * 4, rel=0.2)
    assert even_edges([0] * 490 + [0.5] + [1] * 509, 4) == [0.5]


@pytest.mark.parametrize(
    ("values", "rules", "ranges", "has_numbers"),
    [
        (range(18, 90), {}, 4, True),
        (range(18, 36), {}, 4, True),
        (range(1, 17), {}, 16, True),
        (range(2), {}, 2, False),
        (range(18, 90), {"categorical": ["age"]}, 72, False),
        (range(18, 90), {"edges": {"age": [40]}}, 2, False),
        ([f"{n:03}" for n in range(30)], {}, 30, False),
    ],
)
def test_which_numbers_are_cut(values, rules, ranges, has_numbers):
    found = read(list(values) * 5, **rules)
    assert (found.attributes["age"].nunique(), "age" in found.numbers) == (ranges, has_numbers)


def test_a_stray_word_among_numbers_is_refused_unless_it_means_none():
    ages = [*range(18, 90), "unknown"]
    with pytest.raises(ValueError, match=r'"unknown" in row 72.* --missing'):
        read(ages)
    assert read(ages, missing=["unknown"]).attributes["age"].isna().tolist()[-2:] == [False, True]


@pytest.mark.slow
def test_a_study_hides_ranges_and_audits_the_numbers(workshop, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(18, 90, 800), "y": rng.integers(2, size=800)})
    table = table.assign(
        a=table["age"] + rng.normal(0, 5, 800), b=table["y"] + rng.normal(size=800)
    )
    table.to_csv(tmp_path / "rows.csv", index=False)
    columns = {"features": ["a", "b"], "label": "y", "attributes": "age"}
    task = {"kind": "table", "path": tmp_path / "rows.csv"} | columns
    grid = workshop.plan(tasks=[task], encoders="mlp", training={"snapshots": 0})
    workshop.make(probe := grid.entries[0].probe)
    audit = Audit.read(workshop.context.folder(probe) / "selected.json")
    assert audit.correlation > 0.85
    assert verdicts(audit, "narrow") == ["leaks"]
