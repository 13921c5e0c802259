import numpy as np
import pytest
from scipy.stats import multivariate_normal
from sklearn.neighbors import NearestNeighbors

from unleak.compute.neighbours import nearest_rows
from unleak.probes.classical import _SHRINKAGES, _Gaussian


def gaussian(rows, width, seed):
    return np.random.default_rng(seed).standard_normal((rows, width), np.float32)


@pytest.mark.parametrize(("rows", "count"), [(5, 5), (100, 30), (2003, 30), (2003, 100)])
def test_the_nearest_rows_are_those_of_a_full_search(rows, count):
    known, x = gaussian(rows, 20, 0), gaussian(300, 20, 1)
    squared, places = nearest_rows(known, x, count)
    distances = NearestNeighbors(n_neighbors=count).fit(known).kneighbors(x)[0]
    np.testing.assert_allclose(squared, distances**2, rtol=1e-4)
    np.testing.assert_allclose(np.square(known[places] - x[:, None]).sum(2), squared, rtol=1e-4)
    assert all(len(set(row)) == count for row in places)


def test_rows_that_are_all_alike_have_real_neighbours():
    squared, places = nearest_rows(
        np.zeros((1001, 1), np.float32), np.zeros((3, 1), np.float32), 30
    )
    assert places.max() < 1001
    assert not squared.any()


@pytest.mark.parametrize("rows", [8, 200])
def test_qda_has_the_densities_of_shrunk_covariances(rows):
    side, x = gaussian(rows, 12, 0), gaussian(5, 12, 1)
    covariance = np.cov(side.T, ddof=0)
    found = _Gaussian(side).log_densities(x) - 6 * np.log(2 * np.pi)
    for column, share in zip(found.T, _SHRINKAGES, strict=True):
        shrunk = (1 - share) * covariance + share * covariance.diagonal().mean() * np.eye(12)
        expected = multivariate_normal(side.mean(axis=0), shrunk).logpdf(x)
        np.testing.assert_allclose(column, expected, rtol=2e-3)
