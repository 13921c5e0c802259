"""Is one method better than another?"""

from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_rel

from unleak.auditing.intervals import estimate, influence
from unleak.reporting.differences import Scored, difference, holm
from unleak.reporting.tables.comparisons import _finding, conclusions


def scored(correct, truth, groups, split=""):
    score = np.mean(np.bincount(truth, correct) / np.bincount(truth))
    return Scored(score, influence(correct, truth, groups), split)


def sweep(rng, methods, seeds, groups, size, seed_spread, group_spread, gain=0.0):
    """Each method is right at a rate of 0.6, the first less `gain`, over all groups and seeds."""
    group = np.repeat(np.arange(groups), size)
    hardness = rng.random(len(group))
    found = []
    for method, spread in enumerate(np.resize(seed_spread, methods)):
        rate = 0.6 - gain * (method == 0) + rng.normal(0, group_spread, groups)[group]
        is_shared, own = rng.random((2, seeds, len(group)))
        hits = np.where(is_shared < 0.7, hardness, own) < rate + rng.normal(0, spread, (seeds, 1))
        found.append([scored(correct, group % 2, group) for correct in hits])
    return found


DESIGNS = {
    "rows alone vary": (3, 1500, 1, 0, 0),
    "few groups": (3, 12, 100, 0.005, 0.05),
    "seeds vary most": (3, 1500, 1, 0.04, 0),
    "two seeds": (2, 40, 50, 0.03, 0.02),
    "one method is unstable": (3, 60, 100, [0.06, 0, 0, 0, 0], 0.01),
    "five seeds": (5, 40, 50, 0.02, 0.04),
}


@pytest.mark.slow
@pytest.mark.parametrize("design", DESIGNS)
def test_equal_methods_seldom_differ(design):
    rng, alarms, covered = np.random.default_rng(0), 0, []
    for _ in range(200):
        pairs = [difference(*pair) for pair in combinations(sweep(rng, 5, *DESIGNS[design]), 2)]
        alarms += (holm(np.array([pair.p for pair in pairs])) < 0.05).any()
        covered += [pair.low <= 0 <= pair.high for pair in pairs]
    assert alarms <= 10
    assert np.mean(covered) >= 0.945


def test_a_real_difference_is_found():
    rng = np.random.default_rng(0)
    found = [difference(*sweep(rng, 2, 3, 40, 100, 0.01, 0.02, gain=0.1)) for _ in range(50)]
    assert sum(10 * pair.p < 0.05 and pair.high < 0 for pair in found) >= 45


def test_one_seed_gives_the_paired_test_of_its_rows():
    rng, rows = np.random.default_rng(0), np.arange(400)
    first = rng.random(400) < 0.7
    second = first ^ (rng.random(400) < 0.2)
    found = difference(*([scored(hits, 0 * rows, rows)] for hits in (first, second)))
    expected = ttest_rel(first.astype(float), second.astype(float))
    assert found.p == pytest.approx(expected.pvalue)
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval())


def test_stored_shifts_give_the_audits_own_interval_of_a_gain():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 30)
    first, second = (rng.random(600) < rng.random(20)[groups] for _ in range(2))
    found = difference(*([scored(hits, groups % 2, groups)] for hits in (first, second)))
    gain = estimate(first, groups % 2, groups, baseline=second)
    assert (found.value, found.low, found.high) == pytest.approx((gain.value, gain.low, gain.high))


def test_equal_guesses_do_not_differ_and_one_group_proves_nothing():
    rows = np.arange(100)
    same = [scored(rows % 3 > 0, rows % 2, rows)] * 3
    assert difference(same, same).p == 1
    first, second = ([scored(rows % n > 0, rows % 2, rows % 2)] * 3 for n in (3, 7))
    assert np.isnan(difference(first, second).p)


def test_seeds_with_other_test_rows_are_not_set_row_beside_row():
    rng = np.random.default_rng(0)

    def method():
        rows = map(np.arange, (200, 210, 190))
        return [scored(rng.random(len(r)) < 0.6, r % 2, r, split=str(len(r))) for r in rows]

    found = difference(method(), method())
    assert found.high - found.value > 1.96 * np.sqrt(2 * 0.24 / 200)


def test_holms_correction():
    found = holm(np.array([0.04, 0.01, np.nan, 0.012]))
    assert found == pytest.approx([0.08, 0.04, np.nan, 0.04], nan_ok=True)


PAIR = {"task": "t", "encoder": "e", "attribute": "s", "a": "x", "b": "y", "seeds": 3}
PAIR |= {"width_a": 16, "width_b": 16, "leakage": -0.1, "leakage_p": 0.01}
PAIR |= {"accuracy": -0.02, "accuracy_p": 0.5}


@pytest.mark.parametrize(
    ("change", "finding", "said"),
    [
        ({}, "x wins", "x beats y"),
        ({"leakage": 0.1, "accuracy_p": 0.01}, "y wins", "y beats x"),
        ({"leakage_p": 0.06}, "no clear difference", "no method is shown"),
        ({"leakage_p": np.nan}, "no clear difference", "no method is shown"),
        ({"accuracy_p": 0.01}, "x leaks less, but is less accurate", "no method is shown"),
        ({"width_a": 8}, "x leaks less, but is narrower", "no method is shown"),
        ({"seeds": 1}, "one seed", "one seed cannot show"),
    ],
)
def test_a_winner_is_named_only_where_the_pair_supports_one(change, finding, said):
    row = PAIR | change
    winner, found = _finding(row, ["accuracy"])
    assert found == finding
    (sentence,) = conclusions(pd.DataFrame([row | {"winner": winner, "finding": found}]))
    assert said in sentence


@pytest.mark.slow
def test_each_attribute_of_a_table_is_compared(workshop, tmp_path):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({name: rng.integers(2, size=1500) for name in ("y", "sex", "age")})
    table = table.assign(a=table["y"] + rng.random(1500), b=table["sex"] + rng.random(1500))
    table.to_csv(tmp_path / "t.csv", index=False)
    task = {"name": "t", "kind": "table", "path": str(tmp_path / "t.csv"), "label": "y"}
    task |= {"attributes": ["sex", "age"], "features": ["a", "b"]}
    training = {"steps": 30, "snapshots": 0}
    grid = workshop.plan(
        ["none", "w"], training, tasks=[task], encoders="mlp", weights=0.01, probes={"max_steps": 5}
    )
    study = workshop.tabulate(grid)
    pairs = pd.read_parquet(study.table("comparisons")).set_index("attribute")
    audits = pd.read_parquet(study.table("attributes")).set_index("attribute")
    none, w = (audits.loc[audits["regularizer"] == name, "leakage"] for name in ("none", "w"))
    assert pairs["leakage"].to_dict() == pytest.approx((none - w).to_dict())
    assert len(pairs) == 3
    assert (pairs["accuracy_p"] == pairs["accuracy_p_uncorrected"]).all()
    assert set(pairs["finding"]) == {"one seed"}
