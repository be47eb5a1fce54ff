import json
from pathlib import Path

import hac_rs
import numpy as np
import oracle
import pytest
from hypothesis import given
from samples import blobs, points, rng
from scipy.spatial.distance import pdist, squareform
from sklearn.cluster import BisectingKMeans

RECORDED = json.loads((Path(__file__).parent / "data" / "r_cluster.json").read_text())


@pytest.mark.parametrize("case", RECORDED["diana"])
def test_diana_agrees_with_r(case):
    for data in (case["points"], hac_rs.pdist(case["points"], case["metric"])):
        tree = hac_rs.diana(data, case["metric"])
        np.testing.assert_allclose(tree.cophenetic(), case["cophenetic"], rtol=1e-10)
        assert tree.coefficient == pytest.approx(case["coefficient"])


@given(X=points(most=40))
def test_diana_follows_its_definition(X):
    np.testing.assert_array_equal(
        hac_rs.diana(X, "euclidean").cophenetic(), squareform(oracle.diana(squareform(pdist(X))))
    )


@pytest.mark.parametrize(
    "X", [3.0 ** np.arange(120)[:, None], blobs(330, 4)], ids=["powers of three", "blobs"]
)
def test_diana_on_larger_inputs(X):
    np.testing.assert_array_equal(
        hac_rs.diana(X).cophenetic(), squareform(oracle.diana(squareform(pdist(X))))
    )


@pytest.mark.parametrize("build", [hac_rs.diana, hac_rs.bisecting_kmeans])
def test_a_stopped_tree_is_a_cut_of_the_full_one(build):
    X = blobs(7000, 10)
    full = build(X)
    np.testing.assert_array_equal(build(X, n_jobs=1), full)
    for stopped in (build(X, stop_clusters=12), build(X, stop_height=full.heights[-12])):
        np.testing.assert_array_equal(stopped.cut([3, 12]), full.cut([3, 12]))
        assert (stopped.heights[:-11] == 0).all()
        for finer in ({"n_clusters": 13}, {"height": full.heights[-13]}, {"max_size": 5}):
            with pytest.raises(ValueError, match="stopped"):
                stopped.cut(**finer)


@given(X=points(most=40, dims=(1, 2, 3, 130)))
def test_kmeans_heights_are_sums_of_squares(X):
    tree, members = hac_rs.bisecting_kmeans(X + 1e9), [[point] for point in range(len(X))]
    assert tree.is_monotone
    for a, b, height, _ in tree.linkage_matrix:
        members.append(members[int(a)] + members[int(b)])
        assert height == pytest.approx(
            np.sqrt(2 * len(members[-1]) * X[members[-1]].var(axis=0).sum()), abs=1e-5
        )


@pytest.mark.parametrize(
    "draw",
    [blobs, lambda n, dim, seed: rng(seed).standard_cauchy((n, dim))],
    ids=["blobs", "heavy tails"],
)
@pytest.mark.parametrize("shape", [(20_000, 3), (3000, 20), (1000, 130)], ids=str)
def test_kmeans_is_as_tight_as_scikit_learns(draw, shape):
    ratios = []
    for X in (draw(*shape, seed) for seed in range(8)):
        labels = hac_rs.bisecting_kmeans(X, stop_clusters=20).cut(20)
        ours = sum((labels == k).sum() * X[labels == k].var(axis=0).sum() for k in range(20))
        ratios.append(ours / BisectingKMeans(20, random_state=0).fit(X).inertia_)
    assert np.mean(ratios) < 1.02


def test_kmeans_is_seeded():
    trees = [
        np.asarray(hac_rs.bisecting_kmeans(rng().random((300, 4)), random_state=seed))
        for seed in (1, 1, 2)
    ]
    assert np.array_equal(trees[0], trees[1]) and not np.array_equal(trees[0], trees[2])
