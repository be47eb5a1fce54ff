import itertools
from collections import Counter

import hac_rs
import numpy as np
import pytest
from hypothesis import given
from oracle import RECURRENCES, SETS, Definition, check, joined, multidendrogram
from samples import blobs, col, points, rng

MULTIWAY = [method for method in RECURRENCES + SETS if method != "medoid"]


def nodes(tree, names=None):
    members = [frozenset([name]) for name in (range(tree.n_leaves) if names is None else names)]
    for children, _, _ in tree.groups:
        members.append(frozenset().union(*(members[child] for child in children)))
    return dict(zip(members[tree.n_leaves :], (group[1:] for group in tree.groups), strict=True))


@pytest.mark.parametrize("method", RECURRENCES + SETS)
@given(X=points(most=14))
def test_random_ties_give_valid_trees(method, X):
    Z = hac_rs.linkage(X, method, "euclidean", ties="random", random_state=3)
    check(Z, method, X)
    np.testing.assert_array_equal(
        Z, hac_rs.linkage(X, method, "euclidean", ties="random", random_state=3)
    )


def chances(definition, live, merges=(), chance=1.0):
    """Each sequence of merges, with its probability when ties are drawn uniformly."""
    if len(live) == 1:
        return {merges: chance}
    heights = {
        pair: definition(live[pair[0]], live[pair[1]]) for pair in itertools.combinations(live, 2)
    }
    tied = [pair for pair, height in heights.items() if height <= min(heights.values()) + 1e-9]
    result = {}
    for a, b in tied:
        rest = {node: members for node, members in live.items() if node not in (a, b)}
        rest[definition.n + len(merges)] = joined(live[a], live[b])
        result |= chances(definition, rest, (*merges, (a, b)), chance / len(tied))
    return result


@pytest.mark.parametrize("method", ["single", "average", "ward", "minimax"])
def test_random_ties_reach_every_tree_as_often_as_they_should(method):
    X, draws = np.argwhere(np.ones((2, 3)))[:5], 6000
    expected = chances(Definition(method, X), {point: {point: 1.0} for point in range(5)})
    trees = (hac_rs.linkage(X, method, ties="random", random_state=seed) for seed in range(draws))
    seen = Counter(tuple(map(tuple, Z[:, :2].astype(int).tolist())) for Z in trees)
    assert seen.keys() == expected.keys()
    assert all(
        abs(seen[tree] - draws * chance) < 4.5 * (draws * chance) ** 0.5
        for tree, chance in expected.items()
    )


@pytest.mark.parametrize("method", MULTIWAY)
@given(X=points(most=14))
def test_multiway_nodes_follow_the_definition(method, X):
    ours, expected = (
        nodes(hac_rs.agglomerate(X, method, "euclidean", ties="merge")),
        multidendrogram(Definition(method, X)),
    )
    assert ours.keys() == expected.keys()
    np.testing.assert_allclose(list(ours.values()), [expected[node] for node in ours], atol=1e-7)


@pytest.mark.parametrize("method", ["average", "ward", "minimax"])
def test_digits_round_the_heights_first(method):
    X = blobs(40, 2)
    ours, expected = (
        nodes(hac_rs.agglomerate(X, method, ties="merge", digits=0)),
        multidendrogram(Definition(method, X), 0),
    )
    assert ours == expected


@pytest.mark.parametrize("p", [-2, 0, 0.001, 3])
def test_multiway_power_means(p):
    X = rng().permutation(np.argwhere(np.ones((6, 6))))[:14]
    ours = nodes(hac_rs.agglomerate(X, hac_rs.aggregations.Versatile(p), ties="merge"))
    expected = multidendrogram(Definition("versatile", X, power=p))
    np.testing.assert_allclose(list(ours.values()), [expected[node] for node in ours], atol=1e-9)


@pytest.mark.parametrize("method", MULTIWAY)
@pytest.mark.parametrize("digits", [None, 1])
def test_a_multidendrogram_has_the_same_bits_in_any_order(method, digits):
    X = rng().integers(14, size=(150, 2)) * 0.3
    expected = nodes(hac_rs.agglomerate(X, method, ties="merge", digits=digits))
    for seed in range(4):
        order = rng(seed).permutation(150)
        assert (
            nodes(hac_rs.agglomerate(X[order], method, ties="merge", digits=digits), order.tolist())
            == expected
        )


def test_a_stop_inside_a_node():
    tree = hac_rs.agglomerate(col(0, 1, 2, 3), "single", ties="merge", stop_clusters=2)
    assert [(len(children), height) for children, height, _ in tree.groups] == [(3, 1), (2, np.inf)]
