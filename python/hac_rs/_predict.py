"""Giving new points the cluster that they would merge with first."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _inputs, _sparse
from ._build import Job
from ._inputs import Data
from ._methods import Method
from ._metrics import EUCLIDEAN, Metric
from ._options import Resources

# The methods that need only each cluster's mass, centre and spread.
_BY_CENTRES = ("ward", "centroid", "increase_variance", "join_inertia", "join_variance")
_BY_CENTRES_AS_OBJECTS = (
    "Ward",
    "GravityCenter",
    "IncreaseVariance",
    "JoinInertia",
    "JoinVariance",
)
# What stands in for the methods that define no height to a single new point.
_STAND_INS = {"diana": "average", "bisecting_kmeans": "centroid"} | dict.fromkeys(
    ("GraphDegree", "PathIntegral", "Zeta", "CodingLength", "SameDistribution"), "single"
)
_SETS = ("hausdorff", "minimax", "medoid", "minimum_sum", "minimum_sum_increase")
_BLOCK_VALUES = 1 << 22


class Clusters(NamedTuple):
    method: Method
    vectorized: bool
    matrix: NDArray[np.float64]
    labels: NDArray[np.uint32]
    count: int  # type: ignore[assignment]
    masses: NDArray[np.float64]
    entries: NDArray[np.float64]


class Predictor(NamedTuple):
    clusters: Clusters
    metric: Metric
    # The training points as the core reads them, or the centres. None for given distances.
    rows: Any
    # What the centres are measured from.
    origin: NDArray[np.float64] | None = None


def _as_matrix(data: Data) -> Any:
    return (
        data.values
        if data.pattern is None
        else _sparse.from_rows(data.values, data.pattern, data.dim)
    )


def _by_centres(clusters: Clusters, points: NDArray[Any]) -> Predictor:
    labels, masses, origin = clusters.labels, clusters.masses, points[0].astype(np.float64)
    totals = np.bincount(labels, masses).astype(np.float64)
    shares, spreads, centres = masses / totals[labels], np.zeros(len(totals)), []
    for column, start in zip(points.T, origin, strict=True):
        steps = np.subtract(column, start, dtype=np.float64)
        centres.append(np.bincount(labels, shares * steps))
        reach = np.abs(steps).max() or 1
        squares = np.bincount(labels, shares * ((steps - centres[-1][labels]) / reach) ** 2)
        spreads = np.hypot(spreads, np.sqrt(squares) * reach)
    each = np.arange(len(totals), dtype=np.uint32)
    summary = clusters._replace(
        matrix=np.empty((0, 4)), labels=each, masses=totals, entries=spreads
    )
    return Predictor(summary, EUCLIDEAN, np.stack(centres, axis=1), origin)


def fit(job: Job, matrix: NDArray[np.float64], labels: NDArray[np.int64]) -> Predictor:
    data, weights = job.data, job.settings.weights
    method = Method(_STAND_INS[job.method.name]) if job.method.name in _STAND_INS else job.method
    masses, codes = np.ones(data.n) if weights is None else weights.copy(), labels.astype(np.uint32)
    clusters = Clusters(
        method, job.settings.vectorized, matrix, codes, int(labels.max()) + 1, masses, np.empty(0)
    )
    if (
        method.name in _BY_CENTRES + _BY_CENTRES_AS_OBJECTS
        and data.layout == "points"
        and data.metric == EUCLIDEAN
    ):
        return _by_centres(clusters, data.values)
    if method.name in _SETS:
        summed = None if method.name in _SETS[:2] else masses
        entries = _core.within(
            data, codes, clusters.count, summed, job.resources._replace(progress=None)
        )[0]
        clusters = clusters._replace(entries=entries)
    return Predictor(clusters, data.metric, _as_matrix(data).copy() if data.dim else None)


def _distances(predictor: Predictor, new: Any, resources: Resources) -> NDArray[np.float64]:
    """One row for each of the predictor's, and one column for each new point."""
    if predictor.rows is None:
        return np.ascontiguousarray(new.T, dtype=np.float64).clip(0)
    if predictor.origin is not None:
        new = (new.toarray() if _sparse.is_sparse(new) else new) - predictor.origin
    data = _inputs.prepared(_sparse.stack(predictor.rows, new), predictor.metric, resources)
    return _core.cross_distances(data, predictor.rows.shape[0], resources)


def predict(
    predictor: Predictor, source: Any, resources: Resources
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    """Each new point's cluster, and the height at which it would join."""
    clusters = predictor.clusters
    if predictor.rows is None:
        new = _inputs.cross_distances(source, len(clusters.labels))
    else:
        data = _inputs.read_points("predict", source, predictor.metric, {}, resources)
        _core.check(data, resources)
        new = _as_matrix(data)
    step, found = max(16, _BLOCK_VALUES // len(clusters.labels)), []
    for start in range(0, new.shape[0], step):
        distances = _distances(predictor, new[start : start + step], resources)
        heights = _core.heights_to_clusters(clusters, distances).reshape(clusters.count, -1)
        found.append((heights.argmin(axis=0), heights.min(axis=0)))
    labels, least = zip(*found, strict=True)
    return np.concatenate(labels), np.concatenate(least)
