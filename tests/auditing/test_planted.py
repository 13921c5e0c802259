"""One seed of the cases that `benchmarks/verdicts.py` runs with ten."""

from functools import cache

import numpy as np
import planted
import pytest

import unleak


@cache
def audited(case, **changes):
    return unleak.audit(**case(np.random.default_rng(0)) | changes, device="cpu")


@pytest.mark.parametrize(
    "case",
    [
        planted.norm,
        *(
            pytest.param(case, marks=pytest.mark.slow)
            for case in (planted.unseen_rows, planted.two_modes, planted.rounding, planted.skew)
        ),
    ],
)
def test_a_leak_that_whitening_or_the_split_hid_is_found(case):
    assert audited(case).verdict == "leaks"


def test_a_few_rows_that_are_wholly_exposed_are_a_leak():
    audit = audited(planted.few_rows)
    assert audit.leakage < 0.55
    assert audit.exposed == pytest.approx(0.05, abs=0.03)
    assert audit.verdict == "leaks"


@pytest.mark.slow
@pytest.mark.longest
def test_one_value_of_many_is_named():
    audit = audited(planted.one_value_of_many)
    assert audit.leakage < audit.chance + 0.05
    assert (audit.verdict, audit.worst_value) == ("leaks", "7")
    assert audit.leakage_value > 0.9


@pytest.mark.slow
def test_labels_too_lopsided_to_test_alone_are_tested_together():
    audit = audited(planted.lopsided_labels)
    assert audit.verdict == "leaks"
    assert any(c.kind == "small labels" and c.verdict == "leaks" for c in audit.checks)


@pytest.mark.slow
@pytest.mark.longest
def test_a_persons_rows_together_decide_the_verdict_where_they_can_be_linked():
    linked, apart = (audited(planted.few_rows_of_each_author, unlinked=on) for on in (False, True))
    assert linked.verdict == linked.verdict_pooled == apart.verdict_pooled == "leaks"
    assert linked.leakage_pooled > 0.8 > 0.56 > linked.leakage


@pytest.mark.slow
def test_a_label_that_tells_the_attribute_is_not_passed_over_in_silence():
    audit = audited(planted.telling_label)
    assert audit.verdict == "no leak found"
    assert f"nothing beyond the label, which itself gives {audit.floor:.3f}" in audit.reason
    assert audit.floor > 0.7


def test_cross_fitting_clears_a_small_clean_file():
    audit = audited(planted.no_label)
    assert audit.verdict == "no leak found"
    assert audit.scored_rows == pytest.approx(0.8 * 2500, abs=5)


@pytest.mark.slow
@pytest.mark.parametrize("case", [planted.authors, planted.five_copies])
def test_rows_that_go_together_raise_no_false_alarm(case):
    assert audited(case).verdict != "leaks"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "least"),
    [(planted.four_decimals, 0.99), (planted.six_decimals, 0.99), (planted.shared_vectors, 0.9)],
)
def test_rounding_in_decimal_and_vectors_that_people_share_are_leaks(case, least):
    audit = audited(case)
    assert (audit.verdict, audit.leakage > least) == ("leaks", True)


@pytest.mark.parametrize(
    "change",
    [
        lambda x: x.round(10),
        lambda x: x.astype(np.float32),
        lambda x: np.vectorize(lambda number: float(f"{number:.5g}"))(x),
    ],
    ids=["ten decimals", "float32", "five digits"],
)
def test_other_ways_of_saving_one_values_rows_are_leaks(change):
    x, s = np.random.default_rng(0).normal(size=(600, 8)), np.arange(600) % 2
    x[s == 1] = change(x[s == 1])
    assert unleak.audit(x, s).leakage > 0.99


@pytest.mark.slow
def test_repeats_that_may_be_other_people_are_never_cleared_until_the_user_says():
    rng = np.random.default_rng(0)
    shared = rng.integers(300, size=1200)
    given = rng.normal(size=(300, 8))[shared], shared % 2
    audit = unleak.audit(*given)
    assert (audit.verdict, "--no-group" in audit.way_out) == ("inconclusive", True)
    assert unleak.audit(*given, no_group=True).verdict == "leaks"


@pytest.mark.parametrize(("copies", "noise"), [(21, 0.05), (21, 0), (80, 0.05)])
def test_many_copies_of_each_row_ask_for_a_group(copies, noise):
    rng, person = np.random.default_rng(0), np.arange(100).repeat(copies)
    x = rng.normal(size=(100, 16))[person] + noise * rng.normal(size=(len(person), 16))
    with pytest.raises(ValueError, match=f"sets of about {copies} .* --group"):
        unleak.audit(x, person % 2)
