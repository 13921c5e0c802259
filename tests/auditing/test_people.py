"""A person's rows together: in the verdict by default, and not to be diluted or sampled away."""

from collections import Counter
from functools import cache

import numpy as np
import pandas as pd
import planted
import pytest

import unleak
from unleak.auditing.checks import Question
from unleak.auditing.verdict import judged
from unleak.data.arrays import Keywords, submission_of
from unleak.data.splits import whole_groups
from unleak.probes.guesses import FittedProbe, Guesses
from unleak.probes.rows import AuditRows, Column
from unleak.settings.probes import ProbeSettings

LONGEST = [pytest.mark.slow, pytest.mark.longest]


@cache
def audited(case, **changes):
    return unleak.audit(**case(np.random.default_rng(0)) | changes, device="cpu")


def said(audit):
    return " ".join(str(audit).split())


def small_shift(rng):
    person = np.arange(100).repeat(150)
    x = rng.normal(size=(len(person), 2)) + 0.1 * (person % 2)[:, None]
    return {"embeddings": x, "attribute": person % 2, "group": person}


@pytest.mark.slow
def test_a_leak_that_only_a_persons_rows_show_decides_the_verdict():
    audit = audited(small_shift)
    assert audit.leakage_high < 0.55 < audit.leakage_pooled_low
    assert audit.verdict == "leaks"
    assert audit.reason.startswith("Leakage from all rows of a group together is at least")
    assert "can be signed" not in said(audit)
    assert "state that with --unlinked" in said(audit)


@pytest.mark.slow
def test_unlinked_is_a_statement_that_the_page_repeats():
    audit = audited(small_shift, unlinked=True)
    assert (audit.verdict, audit.verdict_pooled) == ("no leak found", "leaks")
    assert "from single rows of these embeddings" in said(audit)
    assert "and that nobody can tell which rows share a group, this can be signed" in said(audit)
    assert audited(small_shift, linked=False) == audit


@pytest.mark.parametrize(
    ("case", "least"),
    [
        (planted.spread, 0.85),
        pytest.param(planted.pooled, 0.9, marks=LONGEST),
        pytest.param(planted.diluted, 0.75, marks=pytest.mark.slow),
        pytest.param(planted.spread_by_direction, 0.8, marks=LONGEST),
        pytest.param(planted.masked_by_habits, 0.65, marks=LONGEST),
    ],
)
def test_what_a_persons_rows_give_away_is_found(case, least):
    audit = audited(case)
    assert audit.leakage < 0.55
    assert (audit.verdict, audit.leakage_pooled > least) == ("leaks", True)


@pytest.mark.slow
@pytest.mark.parametrize(
    "case",
    [
        planted.many_people,
        *(
            pytest.param(case, marks=LONGEST)
            for case in (planted.talkative_value, planted.mixed_groups)
        ),
    ],
)
def test_clean_people_pass(case):
    audit = audited(case)
    assert (audit.verdict, audit.linked) == ("no leak found", True)
    assert "all rows of a group together by these probes is at most" in audit.reason


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [[40] * 200, [1] * 6000 + [100] * 6])
@pytest.mark.parametrize("has_label", [False, True])
def test_too_few_people_are_never_cleared_even_by_a_constant(sizes, has_label):
    person = np.arange(len(sizes)).repeat(sizes)
    label = np.arange(len(person)) // 2 % 2 if has_label else None
    audit = unleak.audit(np.zeros((len(person), 2)), person % 2, label, person)
    assert audit.verdict == audit.verdict_pooled == "inconclusive"


@pytest.mark.slow
@pytest.mark.longest
def test_the_groups_that_are_said_to_be_needed_settle_it():
    def audit(groups):
        return unleak.audit(**planted.many_people(np.random.default_rng(0), [4] * groups))

    first = audit(200)
    assert first.verdict == "inconclusive"
    assert audit(round(200 * first.rows_needed / first.scored_rows)).verdict == "no leak found"


@pytest.mark.parametrize("sizes", [[20] * 12, [1] * 500 + [100] * 8, 400 // np.arange(1, 81)])
def test_blind_guesses_at_uneven_groups_seldom_raise_an_alarm_and_never_pass(sizes):
    rng, group = np.random.default_rng(0), np.arange(len(sizes)).repeat(sizes)
    s, places = group % 2, np.arange(len(group))
    split = np.full(len(s), "test")
    rows = AuditRows(np.empty((len(s), 0)), Column(s, ("a", "b")), split, None, group, None)
    verdicts = Counter()
    for _ in range(200):
        guesses = Guesses(rng.normal(size=(len(sizes), 2))[group], s, places)
        check = Question(rows, "pooled", "", 0.05).check([FittedProbe("", "", guesses, guesses)])
        verdicts[judged([check])[0].verdict] += 1
    assert verdicts["leaks"] <= 5
    assert verdicts["no leak found"] == 0


def test_a_sample_takes_whole_groups_unless_they_are_unlinked():
    person = np.random.default_rng(0).permutation(np.arange(800).repeat(25))
    keywords = Keywords((), None, (), None, False)
    given = submission_of(np.zeros((len(person), 1)), person % 2, {"group": person}, keywords)
    sizes = given.sample(4000, ProbeSettings())[0].table["group"].value_counts()
    assert sizes.tolist() == [25] * 160
    assert given.sample(4000, ProbeSettings(linked=False))[0].table["group"].nunique() > 700


def test_a_sample_of_a_few_huge_groups_keeps_them_all():
    group = pd.Series(np.arange(16).repeat(1000))
    assert group[whole_groups(group, 4000, 0)].value_counts().tolist() == [250] * 16


@pytest.mark.slow
@pytest.mark.longest
def test_an_eraser_reports_the_leak_of_all_of_a_persons_rows(monkeypatch):
    monkeypatch.setattr("unleak.api.eraser.MOST_ROWS", 8000)
    rng, person = np.random.default_rng(0), np.arange(2000).repeat(40)
    shared = np.where(person % 2, 0.1, 0)[:, None]
    x = np.sqrt(1 - shared) * rng.normal(size=(len(person), 8))
    x += np.sqrt(shared) * rng.normal(size=(2000, 8))[person]
    with pytest.warns(UserWarning, match="Verdict: leaks"):
        audit = unleak.Eraser(min_neighbours=0.5).fit(x, attribute=person % 2, group=person).audit_
    assert (audit.verdict, audit.leakage_pooled > 0.8) == ("leaks", True)
