"""The mathematics of balanced codes and of tilted moments, on problems whose answer is known."""

import os
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.optimize import linprog
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans

from unleak.data.enough import codes_to_try
from unleak.erasers.balanced import BalancedCodes
from unleak.erasers.guide import FittingRows, GuidedRows
from unleak.erasers.tilted import TiltedMoments
from unleak.probes.whitening import Whitening


def guided(x, attributes, labels=None, people=None):
    people = pd.Series(np.arange(len(x)) if people is None else people)
    count = 1 if labels is None else labels.max() + 1
    rows = FittingRows.of(np.float32(x), pd.DataFrame(attributes), people, labels, count)
    return GuidedRows.of(rows, seed=0)


def code_of(codes, x):
    return codes.choose(torch.tensor(x)).numpy()


def best_guess(code, s):
    """The balanced accuracy of the best table from codes to values, on the same rows."""
    shares = pd.crosstab(code, s, normalize="columns")
    return shares.max(axis=1).sum() / shares.shape[1]


def rows(count, seed, shares=(0.5, 0.5), labels=1):
    """Each value moves the third and fourth numbers, and each label the first. The rest is free."""
    rng = np.random.default_rng(seed)
    s = rng.choice(len(shares), count, p=shares)
    y = np.where(rng.random(count) < 0.2, s % labels, rng.integers(labels, size=count))
    x = rng.normal(size=(count, 5)) * [1, 3, 1, 1, 2]
    x[:, 0] += 4 * y
    x[:, 2:4] += 2.5 * np.column_stack([np.cos(2 * s), np.sin(2 * s)])
    return x + 100, s, y


@pytest.mark.parametrize("shares", [(0.5, 0.5), (0.85, 0.15), (0.4, 0.3, 0.2, 0.1)])
def test_codes_of_new_rows_are_balanced_where_those_of_k_means_are_not(shares):
    (x, s, _), (new_x, new_s, _) = rows(12_000, 0, shares), rows(40_000, 1, shares)
    codes, chance = BalancedCodes.fit(guided(x, {"s": s}), 16, 0), 1 / len(shares)
    plain = KMeans(16, n_init=1, random_state=0).fit(x).predict(new_x)
    assert best_guess(plain, new_s) > chance + 0.25
    assert best_guess(code_of(codes, new_x), new_s) < chance + 0.04
    free = [1, 4]
    assert np.mean((codes.erase(new_x) - new_x)[:, free] ** 2) < 0.25 * new_x[:, free].var(0).mean()


def test_codes_of_whitened_rows_apply_to_the_rows_themselves():
    x, s, _ = rows(3000, 0)
    whitening = Whitening.fit(x := np.float32(x * [1000, 1, 1, 1, 0.01]))
    fitted = BalancedCodes.fit(guided(whitening(x), {"s": s}), 16, 0)
    codes = fitted.before_whitening(*map(torch.tensor, (whitening.mean, whitening.projection)))
    assert (code_of(codes, x) == code_of(fitted, whitening(x))).mean() > 0.999
    # The smallest direction is kept too, in its own unit.
    assert np.mean((codes.erase(x) - x)[:, 4] ** 2) < 0.7 * x[:, 4].var()


def test_they_are_balanced_within_each_label_and_predict_it():
    (x, s, y), (new_x, new_s, new_y) = rows(9000, 0, labels=3), rows(40_000, 1, labels=3)
    codes = BalancedCodes.fit(guided(x, {"s": s}, y), 12, 0)
    code = code_of(codes, new_x)
    assert max(best_guess(code[new_y == own], new_s[new_y == own]) for own in range(3)) < 0.545
    assert np.mean(codes.scores.argmax(dim=1).numpy()[code] == new_y) > 0.95


@pytest.mark.parametrize("seed", range(6))
def test_a_label_keeps_its_rows_though_its_code_starts_at_an_outlier(outlying, seed):
    x, y, rows = outlying
    codes = BalancedCodes.fit(rows, 2, seed)
    assert np.mean(codes.scores.argmax(dim=1).numpy()[code_of(codes, x)] == y) > 0.97


@pytest.fixture(scope="module")
def outlying():
    """A third of the rows of the rare label lie far out."""
    x, s, _ = rows(3000, 0)
    y = np.int64(np.arange(3000) % 20 == 0)
    x[:, 0] += 30 * y
    x[::60, 1] += 150
    return x, y, guided(x, {"s": s}, y)


def test_two_attributes_are_hidden_though_most_rows_lack_one_or_both():
    (x, s, _), (new_x, new_s, _) = (rows(n, n, (0.25,) * 4) for n in (9000, 40_000))
    lacks = np.random.default_rng(0).random((2, len(s))) < 0.5
    attributes = {"a": pd.Series(s // 2).mask(lacks[0]), "b": pd.Series(s % 2).mask(lacks[1])}
    code = code_of(BalancedCodes.fit(guided(x, attributes), 8, 0), new_x)
    assert max(best_guess(code, new_s // 2), best_guess(code, new_s % 2)) < 0.535
    assert best_guess(code, new_s) < 0.29


def test_rows_without_an_attribute_improve_the_balance():
    (x, s, _), (new_x, new_s, _) = rows(8000, 0), rows(40_000, 1)
    few = pd.Series(s).where(np.arange(8000) < 400)
    alone, helped = (
        best_guess(code_of(BalancedCodes.fit(guided(x[:n], {"s": few[:n]}), 32, 0), new_x), new_s)
        for n in (400, 8000)
    )
    assert helped - 0.5 < (alone - 0.5) / 2


def test_the_distortion_is_the_least_that_any_balanced_codes_have():
    """Eight tight clusters, four of each value. A code must take as many of one as of the other."""
    rng = np.random.default_rng(0)
    places, values = np.array([[0, 0], [2, 1], [9, 0], [11, 2.0]] * 2), np.repeat([0, 1], 4)
    places[4:] += [[1, 3], [0, 3], [2, 3], [1, 2]]
    cluster = np.arange(4000) % 8
    x = places[cluster] + 0.01 * rng.normal(size=(4000, 2))

    def spread(chosen):
        return np.square(places[chosen] - places[chosen].mean(axis=0)).sum() / 8

    halves = (np.isin(range(8), own) for n in (2, 4) for own in combinations(range(8), n))
    least = min(spread(own) + spread(~own) for own in halves if values[own].mean() == 0.5)
    codes = BalancedCodes.fit(guided(x, {"s": values[cluster]}), 2, 0)
    assert np.square(codes.erase(x) - x).sum(axis=1).mean() == pytest.approx(least, rel=0.01)


def test_the_tilt_costs_little_more_than_the_best_balanced_assignment_to_its_centres():
    """A linear programme finds that one, from the true probabilities of the attribute."""
    rng = np.random.default_rng(0)
    s = rng.integers(2, size=6000)
    x = rng.normal(size=(6000, 2)) + np.outer(s - 0.5, [3, 0])
    codes = BalancedCodes.fit(guided(x, {"s": s}), 4, 0)
    x, count = x[:1500], len(codes.vectors)
    weights = np.tanh(1.5 * x[:, 0]) - np.tanh(1.5 * x[:, 0]).mean()
    costs = cdist(x, codes.vectors, "sqeuclidean")
    constraints = np.vstack(
        [np.kron(np.eye(1500), np.ones(count)), np.kron(weights, np.eye(count))]
    )
    least = linprog(costs.ravel(), A_eq=constraints, b_eq=[1] * 1500 + [0] * count).fun / 1500
    found = np.square(codes.erase(x) - x).sum(axis=1).mean()
    assert found == pytest.approx(least, rel=0.03)
    # Four levels of the free number alone would save 0.88.
    assert found < x.var(axis=0).sum() - 0.8


def test_a_guide_that_knows_nothing_costs_next_to_no_content():
    x, s, _ = rows(4000, 0)
    x = x[:, [0, 1, 4]]
    plain = KMeans(16, n_init=1, random_state=0).fit(x).inertia_
    codes = BalancedCodes.fit(guided(x, {"s": s}), 16, 0)
    assert np.square(codes.erase(x) - x).sum() < 1.15 * plain


@pytest.mark.skipif("UNLEAK_TEST_DATA" not in os.environ, reason="UNLEAK_TEST_DATA is not set")
def test_chance_gaps_among_fifty_real_speakers_do_not_cost_the_label():
    table = pd.read_parquet(Path(os.environ["UNLEAK_TEST_DATA"], "voices/voices.parquet")).dropna()
    x = np.stack(table["embedding"])
    y, people = (pd.factorize(table[name])[0] for name in ("fluent", "speaker"))
    for turn in range(5):
        own = (people + turn) % 5 < 2
        rows = guided(x[own], {"s": table["gender"][own]}, y[own], people[own])
        codes = BalancedCodes.fit(rows, 2, 0)
        predicted = codes.scores.argmax(dim=1).numpy()[code_of(codes, x)]
        assert np.mean(predicted == rows.guide(torch.tensor(x))[:, :2].argmax(dim=1).numpy()) > 0.8


def test_no_code_is_the_vector_of_a_few_people():
    x, s, _ = rows(2000, 0)
    people = np.arange(2000) // 10
    x[people < 2] += 1000
    codes = BalancedCodes.fit(guided(x, {"s": s}, people=people), 16, 0)
    assert cdist(codes.vectors, x[people < 2]).min() > 500


def test_tilted_moments_give_each_value_one_mean_and_one_spread():
    def stretched(seed):
        x, s, _ = rows(8000, seed, (0.5, 0.3, 0.2))
        x[:, 1] = 100 + (x[:, 1] - 100) * np.where(s == 1, 1.5, 1)
        return x, s

    (x, s), (new_x, new_s) = stretched(0), stretched(1)
    erased = TiltedMoments.fit(guided(x, {"s": s}), 3, unit_length=False).erase(new_x)
    by_value = pd.DataFrame(erased).groupby(new_s)
    assert np.ptp(by_value.mean(), axis=0).max() < 0.25
    assert by_value.std()[1].max() < 1.07 * by_value.std()[1].min()
    assert np.corrcoef(erased[:, 4], new_x[:, 4])[0, 1] > 0.98


@pytest.mark.parametrize(
    ("labels", "values", "training", "counts"),
    [
        (2, 2, 12_000, [128, 32, 2]),
        (2, 2, 10**6, [512, 128, 2]),
        (7, 2, 3000, [28, 7]),
        (50, 9, 3000, [50]),
        (1, 2, 12_000, [64, 16]),
        (1, 2, 100, [2]),
    ],
)
def test_a_ladder_has_no_more_codes_than_its_rows_can_balance(labels, values, training, counts):
    assert codes_to_try(labels, values, training, 10**6) == counts
    assert codes_to_try(labels, values, 10**6, training) == counts
