import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import NearestNeighbors

from unleak.auditing import kept
from unleak.auditing.kept import Account

RNG = np.random.default_rng(0)
X = np.float32(RNG.normal(size=(3000, 4)) * [3, 2, 1, 1] + 1)
SPLIT = pd.Series(np.resize(["train"] * 4 + ["validation", "test"], 3000))


def test_rebuilt_is_the_share_of_variance_whatever_the_embeddings_scale():
    account = Account(X.__getitem__, SPLIT, "test")
    assert account.of(1e-4 * X[:, :1] + 1e-3).rebuilt == pytest.approx(9 / 15, abs=0.04)
    assert account.of(X).rebuilt == pytest.approx(1)
    assert account.of(np.ones_like(X)).rebuilt == 0


def test_the_neighbours_are_those_that_an_index_of_the_fixed_size_finds(monkeypatch):
    monkeypatch.setattr(kept, "INDEX_ROWS", 2000)
    account = Account(X.__getitem__, SPLIT, "test")
    assert SPLIT[account.index].value_counts().to_dict() == {
        "train": 1000,
        "validation": 500,
        "test": 500,
    }
    found = [
        NearestNeighbors(n_neighbors=10, metric="cosine").fit(z[account.index]).kneighbors()[1]
        for z in (X, X[:, :3])
    ]
    shares = np.array([len(set(a) & set(b)) / 10 for a, b in zip(*found, strict=True)])
    share = shares[SPLIT[account.index] == "test"].mean()
    measured = account.of(X[:, :3])
    assert (measured.neighbours, measured.index_rows) == (pytest.approx(share, abs=2e-3), 2000)
