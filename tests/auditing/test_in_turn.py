"""The table that learns from test rows in turn."""

import numpy as np
import pandas as pd
import pytest

import unleak
from unleak.probes.in_turn import guesses_in_turn
from unleak.probes.panel import largest_trial
from unleak.probes.rows import AuditRows


def coded(leak, seed=0, rows=6000, codes=40):
    """Training rows are balanced by rote, and so few are in `aux` that they teach little."""
    rng = np.random.default_rng(seed)
    split = rng.choice(["train", "aux", "validation", "test"], rows, p=[0.3, 0.015, 0.015, 0.67])
    code = rng.integers(codes, size=rows)
    s = (code % 2) ^ (rng.random(rows) < 0.5 - leak * (split != "train"))
    vectors = rng.standard_normal((codes, 3), np.float32)[code]
    return vectors, pd.DataFrame({"attribute": s, "split": split})


def test_it_finds_a_leak_that_the_other_probes_have_too_few_rows_to_learn():
    vectors, table = coded(0.1)
    audit = unleak.audit(vectors, table["attribute"], split=table["split"], progress=False)
    assert (audit.verdict, audit.probe) == ("leaks", "lookup_in_turn")
    assert audit.leakage_low < audit.leakage == audit.checks[0].test.score
    assert max(probe.balanced_accuracy for probe in audit.probes) < audit.leakage


def test_it_guesses_at_chance_where_each_group_has_a_code_and_a_value_of_its_own():
    scores = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        group = np.arange(6000) // 20
        split = np.resize(["train", "validation", "test", "test"], 300)[group]
        table = pd.DataFrame({"attribute": rng.integers(2, size=300)[group], "group": group})
        vectors = np.float32(rng.integers(100, size=300))[group, None]
        rows = AuditRows.of(vectors, table.assign(split=split), None)
        scores.append(guesses_in_turn(largest_trial(rows)).score)
    assert np.mean(scores) == pytest.approx(0.5, abs=0.025)
