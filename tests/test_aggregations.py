"""The aggregation objects, and users' own functions."""

import json
import pickle
from pathlib import Path

import hac_rs
import numpy as np
import pytest
from hac_rs import aggregations
from hypothesis import given
from oracle import Definition, assert_same_tree, check
from samples import blobs, col, points
from scipy.spatial.distance import pdist, squareform

RECORDED = json.loads((Path(__file__).parent / "data" / "r_cluster.json").read_text())
# Each index's name in units of distance, and the index for a height h among n points.
INDICES = {
    aggregations.MinDistance: ("single", lambda h, n: h),
    aggregations.MaxDistance: ("complete", lambda h, n: h),
    aggregations.MeanDistance: ("average", lambda h, n: h),
    aggregations.GravityCenter: ("centroid", lambda h, n: h**2),
    aggregations.Ward: ("ward", lambda h, n: h**2 / (2 * n)),
    aggregations.IncreaseVariance: ("increase_variance", lambda h, n: h**2 / 4),
    aggregations.JoinInertia: ("join_inertia", lambda h, n: h**2 / (2 * n)),
    aggregations.JoinVariance: ("join_variance", lambda h, n: h**2 / 4),
}


def ward(ca, cb, cc, dab, dac, dbc, fa, fb, fc):
    return ((ca + cc) * dac + (cb + cc) * dbc - cc * dab) / (ca + cb + cc)


@pytest.mark.parametrize("index", INDICES, ids=repr)
@pytest.mark.parametrize("algorithm", ["heap", "kdtree", "tiled"])
def test_an_index_is_its_named_method_on_another_scale(index, algorithm):
    X, (name, convert) = blobs(120, 2), INDICES[index]
    expected = hac_rs.linkage(X, name)
    expected[:, 2] = convert(expected[:, 2], 120)
    assert_same_tree(hac_rs.linkage(X, index, algorithm=algorithm), expected)
    assert pickle.loads(pickle.dumps(index)) is index


@pytest.mark.parametrize("index", INDICES, ids=repr)
def test_an_index_called_from_python_gives_the_same_tree(index):
    X = blobs(50, 2)
    Z = hac_rs.linkage(INDICES[index][1](pdist(X), 50), lambda *nine: index(*nine), vectorized=True)
    assert_same_tree(Z, hac_rs.linkage(X, index))


@pytest.mark.parametrize("p", [-3.5, -1, 0, 1e-3, 0.5, 2, 7])
@pytest.mark.parametrize("algorithm", ["chain", "heap"])
@given(X=points(most=14))
def test_versatile(p, algorithm, X):
    with np.errstate(divide="ignore"):
        check(
            hac_rs.linkage(X, aggregations.Versatile(p), "euclidean", algorithm=algorithm),
            "versatile",
            X,
            power=p,
        )


@pytest.mark.parametrize(
    ("p", "name"), [(-np.inf, "single"), (1, "average"), (np.inf, "complete"), (1e12, "complete")]
)
def test_versatile_at_its_limits(p, name):
    assert_same_tree(
        hac_rs.linkage(blobs(40, 2), aggregations.Versatile(p)), hac_rs.linkage(blobs(40, 2), name)
    )


@pytest.mark.parametrize("alpha", [0.5, 1.3, 2])
@given(X=points(most=14))
def test_energy(alpha, X):
    check(hac_rs.linkage(X, aggregations.Energy(alpha), "euclidean"), "energy", X, power=alpha)


@pytest.mark.parametrize("case", RECORDED["agnes"], ids=lambda case: str(case["flexible"]))
def test_flexible_agrees_with_r(case):
    tree = hac_rs.agglomerate(case["points"], aggregations.Flexible(**case["flexible"]))
    np.testing.assert_allclose(tree.cophenetic(), case["cophenetic"], rtol=1e-9)
    assert tree.coefficient == pytest.approx(case["coefficient"])


@pytest.mark.parametrize("method", ["minimax", "medoid", "minimum_sum", "minimum_sum_increase"])
def test_prototypes(method):
    X = blobs(40, 2)
    tree, D = hac_rs.agglomerate(X, method, "cityblock"), squareform(pdist(X, "cityblock"))
    for members, prototype in zip(
        check(tree, method, X, "cityblock")[40:], tree.prototypes, strict=True
    ):
        members = sorted(members)
        minimax = members[D[np.ix_(members, members)].max(1).argmin()]
        assert prototype == (
            minimax if method == "minimax" else Definition(method, D, "precomputed").medoid(members)
        )
    assert hac_rs.agglomerate(X, "hausdorff").prototypes is None


@pytest.mark.parametrize("vectorized", [False, True])
def test_a_hand_written_ward(vectorized):
    X = blobs(150, 3)
    Z = hac_rs.linkage(X, ward, "sqeuclidean", vectorized=vectorized)
    Z[:, 2] **= 0.5
    assert_same_tree(Z, hac_rs.linkage(X, "ward"))


def test_a_callable_sees_each_live_cluster_once_with_the_smaller_id_first():
    calls = []
    hac_rs.linkage(
        col(0, 1, 3, 9), lambda *nine: calls.append(nine) or min(nine[4:6]), weights=[1, 2, 3, 4]
    )
    assert calls == [
        (1, 2, 3, 1, 3, 2, 0, 0, 0),
        (1, 2, 4, 1, 9, 8, 0, 0, 0),
        (3, 3, 4, 2, 6, 8, 0, 1, 0),
    ]


@pytest.mark.parametrize("vectorized", [False, True])
@pytest.mark.parametrize("result", [np.nan, np.inf, -2.0, "1", None, 1j, [1, 2, 3, 4, 5, 6, 7]])
def test_rubbish_from_a_callable_shows_the_nine_arguments(vectorized, result):
    with pytest.raises(ValueError, match="ca=1.0.*dac=3.0.*fc=0.0"):
        hac_rs.linkage(col(0, 1, 3, 9), lambda *nine: result, vectorized=vectorized)


@pytest.mark.parametrize("vectorized", [False, True])
def test_an_exception_reaches_the_caller_unchanged(vectorized):
    error = KeyError("mine")

    def fail(*nine):
        raise error

    with pytest.raises(KeyError) as caught:
        hac_rs.linkage(blobs(9, 2), fail, vectorized=vectorized)
    assert caught.value is error


def test_a_callable_may_keep_and_change_its_arrays_and_call_back():
    kept = []

    def meddle(*nine):
        result = ward(*nine)
        kept.extend(nine)
        for array in kept:
            array[:] = -1
        hac_rs.linkage(col(0, 1, 3), ward)
        return result

    X = blobs(30, 2)
    assert_same_tree(hac_rs.linkage(X, meddle, vectorized=True), hac_rs.linkage(X, ward))
