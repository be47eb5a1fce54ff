"""The functions that build a :class:`Tree` from the top down."""

from typing import Any, Unpack

from ._build import build
from ._methods import Method
from ._metrics import MetricLike
from ._options import RandomState, StopOptions, TreeOptions, check_names, spelled_out
from ._tree import Tree


@spelled_out
def diana(data: Any, metric: MetricLike = None, **options: Unpack[TreeOptions]) -> Tree:
    """Divisive analysis, as R's ``cluster::diana`` computes it, in O(n) memory.

    The widest cluster splits first, at the height of its diameter. What a stop leaves unsplit is
    joined at height 0. The options are those of :func:`agglomerate`.

    >>> hac_rs.diana([[2], [6], [7], [11], [12], [20]]).heights
    array([ 1.,  1.,  6., 10., 18.])
    """
    check_names("diana", options, TreeOptions)
    return build(data, Method("diana"), metric, options).tree()


@spelled_out
def bisecting_kmeans(
    X: Any, *, random_state: RandomState = 0, **options: Unpack[StopOptions]
) -> Tree:
    """Keep splitting the cluster with the largest sum of squares by 2-means.

    A cluster's height is the root of twice that sum. The options are those of :func:`agglomerate`.

    >>> hac_rs.bisecting_kmeans([[0], [1], [10], [11]], stop_clusters=2).cut(2)
    array([0, 0, 1, 1])
    """
    check_names("bisecting_kmeans", options, StopOptions)
    seeded = {**options, "random_state": random_state}
    return build(X, Method("bisecting_kmeans"), None, seeded, "bisecting_kmeans").tree()
