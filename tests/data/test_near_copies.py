import numpy as np
import pandas as pd
import pytest

from unleak.data.near_copies import Neighbourhood


def near_copies(content, most):
    return Neighbourhood(content, most).copies()


@pytest.mark.parametrize("width", [8, 300])
def test_a_vector_with_noise_joins_its_original_and_no_other(width):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(1500, width))
    found = near_copies(pd.DataFrame(np.vstack([x, x + 0.01 * rng.normal(size=x.shape)])), 20)
    assert (found[:1500] == found[1500:]).mean() > 0.99
    assert len(set(found)) >= 1495


def test_a_text_with_one_word_changed_joins_its_original():
    words = np.random.default_rng(0).integers(5000, size=(600, 30))
    texts = [" ".join(f"w{word}" for word in row) for row in words]
    edited = [f"{text.rpartition(' ')[0]} thanks" for text in texts[:100]]
    found = near_copies(pd.DataFrame({"text": texts + edited}), 20)
    assert (found[:100] == found[600:]).all()
    assert len(set(found)) == 600


@pytest.mark.parametrize("width", [1, 2, 32])
def test_rows_that_are_near_by_chance_are_no_copies(width):
    x = np.random.default_rng(0).normal(size=(3000, width))
    assert len(set(near_copies(pd.DataFrame(x), 20))) > 0.99 * 3000
