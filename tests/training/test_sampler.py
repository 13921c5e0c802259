from itertools import islice

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unleak.settings.training import TrainingSettings
from unleak.training.sampler import Sampler


def draw(sizes, count=30, seed=0):
    attribute = np.repeat(np.arange(len(sizes)), sizes)
    batches = Sampler(np.arange(len(attribute)), attribute, TrainingSettings(), [seed])
    return attribute, list(islice(batches, count))


@given(st.lists(st.integers(1, 3000), min_size=2, max_size=8))
def test_a_batch_is_full_and_has_enough_distinct_rows_of_each_value(sizes):
    attribute, batches = draw(sizes)
    for rows in batches:
        assert len(set(rows)) == len(rows) == min(64, sum(sizes))
        assert (np.bincount(attribute[rows]) >= np.minimum(sizes, 8)).all()


def test_with_many_values_a_batch_holds_a_few_and_all_get_their_turn():
    attribute, batches = draw([50] * 100, count=200)
    for rows in batches:
        assert np.unique(attribute[rows], return_counts=True)[1].tolist() == [8] * 8
    assert len(set(attribute[np.concatenate(batches)])) == 100


def test_values_come_at_their_natural_rates_and_rows_in_turn():
    attribute, batches = draw([7000, 3000], count=100)
    rows = np.concatenate(batches)
    assert attribute[rows].mean() == pytest.approx(0.3, abs=0.02)
    assert len(set(rows)) == len(rows)


def test_the_seed_decides_the_batches():
    first, again, other = (draw([200, 200], seed=seed)[1] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)
