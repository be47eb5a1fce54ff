"""The promise that Z is SciPy's, bit for bit."""

import hac_rs
import numpy as np
import pytest
from hypothesis import given
from oracle import SCIPY_EXACT, assert_same_tree
from samples import blobs, points, rng
from scipy.cluster import hierarchy
from scipy.spatial.distance import pdist, squareform
from sklearn import datasets

INPUTS = {
    "iris": lambda: datasets.load_iris().data,
    "digits": lambda: datasets.load_digits().data,
    "grid": lambda: rng().integers(12, size=(1700, 2)).astype(float),
    "random": lambda: rng().normal(size=(2000, 7)),
    "deep chain": lambda: np.sqrt(np.arange(700.0))[:, None],
}


@pytest.mark.parametrize("method", SCIPY_EXACT)
@pytest.mark.parametrize("name", INPUTS)
def test_points_and_their_distances(name, method):
    X = INPUTS[name]()
    expected = hierarchy.linkage(X, method)
    np.testing.assert_array_equal(hac_rs.linkage(X, method), expected)
    np.testing.assert_array_equal(getattr(hac_rs, method)(pdist(X)), expected)


@pytest.mark.parametrize("method", SCIPY_EXACT)
@given(X=points(most=60))
def test_small_inputs_with_ties(method, X):
    np.testing.assert_array_equal(
        hac_rs.linkage(X, method, "euclidean"), hierarchy.linkage(pdist(X), method)
    )


@pytest.mark.parametrize("method", SCIPY_EXACT)
@pytest.mark.parametrize("levels", [3, 400, 10**6])
def test_distances_large_enough_for_threads(method, levels):
    y = (pdist(blobs(5400, 3)) / 25 * levels).round().astype(np.float32) / np.float32(7)
    np.testing.assert_array_equal(hac_rs.linkage(y, method), hierarchy.linkage(y, method))


@pytest.mark.parametrize("method", SCIPY_EXACT)
@pytest.mark.parametrize("n", [90, 600])
def test_equal_distances_whose_means_round(method, n):
    y = np.full(n * (n - 1) // 2, 0.1)
    np.testing.assert_array_equal(hac_rs.linkage(y, method), hierarchy.linkage(y, method))


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("noise", [0, 1e-7])
@pytest.mark.parametrize("method", ["single", "average"])
def test_a_square_matrix_is_read_by_its_upper_triangle(method, order, noise):
    y = pdist(blobs(1600, 2)).round(2)
    square = squareform(y) + np.tril(noise * rng().normal(size=(1600, 1600)))
    Z = hac_rs.linkage(np.asarray(square, order=order), method, "precomputed")
    np.testing.assert_array_equal(Z, hierarchy.linkage(y, method))


@pytest.mark.parametrize("method", ["centroid", "median"])
def test_the_other_two_agree_without_ties(method):
    X = blobs(900, 4)
    assert_same_tree(hac_rs.linkage(X, method), hierarchy.linkage(X, method))
    assert_same_tree(hac_rs.linkage_vector(X, method), hierarchy.linkage(X, method))


def test_the_result_is_scipys_kind_of_array():
    Z = hac_rs.linkage(blobs(30, 2), preserve_input=False)
    assert Z.dtype == np.float64 and Z.flags.c_contiguous and Z.flags.writeable
    assert hierarchy.is_valid_linkage(Z)
