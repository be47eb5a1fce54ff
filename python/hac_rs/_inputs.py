"""From the caller's data and metric to what the core takes."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _frames, _gower, _metrics, _sparse
from ._arrays import NATIVE, Labels, as_native, as_numbers, is_native, place
from ._metrics import EUCLIDEAN, PLAIN, PRECOMPUTED, Kernel, Metric, MetricLike
from ._options import Resources

AMBIGUOUS = (
    "the input looks like a square matrix of distances, but could be points. Pass "
    'metric="precomputed" if it holds distances, or metric="euclidean" if its rows are points.'
)
NOTHING = np.empty(0)


class Data(NamedTuple):
    layout: str
    n: int
    dim: int
    values: NDArray[Any]
    metric: Metric = PRECOMPUTED
    kernel: Kernel = PLAIN
    is_binary: bool = False
    copied_bytes: float = 0
    labels: Labels = None
    columns: Labels = None
    pattern: _sparse.Pattern | None = None
    entries: _sparse.Entries | None = None


def points_in(length: int) -> int:
    """The number of points that have this many pairs."""
    n = (1 + math.isqrt(1 + 8 * length)) // 2
    if length == 0:
        raise ValueError("the condensed distances are empty. Pass at least one.")
    if n * (n - 1) // 2 != length:
        raise ValueError(
            f"a 1-D input is condensed distances, n(n-1)/2 of them, and {length} is no such "
            "number. For points with one coordinate, pass x.reshape(-1, 1)."
        )
    return n


def outline(shape: tuple[int, ...], metric: Metric) -> Data:
    """What follows from the shape alone."""
    if len(shape) == 1:
        return Data("condensed", points_in(shape[0]), 0, NOTHING)
    if len(shape) != 2:
        raise ValueError(
            f"the input has shape {shape}. Pass one point per row in 2-D, or condensed "
            "distances in 1-D."
        )
    n, dim = shape
    if n < 1 or dim < 1:
        raise ValueError(
            f"the input is empty: its shape is {shape}. Pass at least one row and column."
        )
    if metric.name == "precomputed":
        if n != dim:
            raise ValueError(
                f'metric="precomputed" needs a square matrix, but the shape is {shape}.'
            )
        return Data("square", n, 0, NOTHING)
    kernel = Kernel("", function=max) if callable(metric.name) else _metrics.kernel(metric, dim)
    return Data("points", n, dim, NOTHING, metric, kernel)


def _refuse_ambiguous(values: NDArray[Any], resources: Resources) -> None:
    diagonal = np.abs(values.diagonal()).max()
    if not diagonal <= 1e-5 * max(1, values.max()) or not values.any():
        return
    try:
        _core.check(Data("square", len(values), 0, values), resources._replace(progress=None))
    except ValueError:
        return
    raise ValueError(AMBIGUOUS)


def require_finite(points: NDArray[Any], labels: Labels = None, columns: Labels = None) -> None:
    n, dim = points.shape
    _core.check(
        Data("points", n, dim, points, kernel=Kernel("chebyshev"), labels=labels, columns=columns),
        Resources(),
    )


def _fit(data: Data, resources: Resources) -> Data:
    """Apply the metrics that need more than a kernel."""
    metric, points = data.metric, data.values
    require_finite(points, data.labels, data.columns)
    copied = data.copied_bytes + 8 * points.size
    _core.reserve(
        copied + 8 * points.size, f"preparing the metric for {data.n} rows", resources.memory_limit
    )
    if callable(metric.name):
        rows = points.astype(np.float64)
        rows.flags.writeable = False
        function, params, views = metric.name, metric.params, list(rows)
        kernel = Kernel("", function=lambda i, j: function(views[i], views[j], **params))
        return data._replace(kernel=kernel, copied_bytes=copied)
    if metric.name == "seuclidean":
        fitted = metric.fitted or _metrics.fit_deviations(points, metric.params, data.columns)
        metric = metric._replace(fitted=fitted)
        return data._replace(metric=metric, kernel=_metrics.kernel(metric, data.dim))
    fitted = metric.fitted or _metrics.fit_whitening(points, metric.params)
    directions = np.ascontiguousarray(fitted["whitening"].T)
    values = _core.project(points, fitted["origin"], directions, resources).reshape(points.shape)
    return data._replace(values=values, metric=metric._replace(fitted=fitted), copied_bytes=copied)


def _read_mixed(table: Any, metric: Metric) -> tuple[NDArray[Any], Metric]:
    columns = _frames.columns(table)
    fitted = metric.fitted or _gower.fit(columns, metric.params)
    if len(columns) != len(fitted["ranges"]):
        raise ValueError(
            f"the data has {len(columns)} columns, not {len(fitted['ranges'])} as before."
        )
    return _gower.encode(columns, fitted, len(table)), metric._replace(fitted=fitted)


def _read_sparse(matrix: Any, metric: Metric, may_be_distances: bool, resources: Resources) -> Data:
    if matrix.ndim != 2:
        raise ValueError(
            "a sparse input must have two dimensions. Pass condensed distances densely."
        )
    data = outline(matrix.shape, metric)
    if data.layout == "square":
        values, entries = _sparse.listed_pairs(matrix, resources.memory_limit)
        return data._replace(
            layout="pairs", values=values, entries=entries, copied_bytes=16 * len(values)
        )
    if (
        data.kernel.name not in _sparse.POINT_METRICS
        or metric.params.keys() - {"p"}
        or metric.name == "mahalanobis"
    ):
        raise ValueError(
            f"sparse points take the metrics {', '.join(_sparse.POINT_METRICS)}, without weights. "
            "For any other, pass X.toarray()."
        )
    values, pattern, copied = _sparse.compressed_rows(matrix, resources.memory_limit)
    if may_be_distances and data.n == data.dim and _sparse.looks_like_distances(matrix):
        raise ValueError(AMBIGUOUS)
    return data._replace(layout="sparse", values=values, pattern=pattern, copied_bytes=copied)


def _as_it_stands(source: Any, metric: MetricLike | Metric) -> Data | None:
    """The commonest calls, which must cost next to nothing on a tiny block."""
    plain = (
        _metrics.PLAIN_BY_NAME.get(metric) if metric is None or isinstance(metric, str) else None
    )
    if not (
        plain and type(source) is np.ndarray and source.dtype is NATIVE[0] and is_native(source)
    ):
        return None
    if source.ndim == 1:
        return Data("condensed", points_in(len(source)), 0, source)
    if source.ndim != 2 or not source.size:
        return None
    n, dim = source.shape
    if plain[0].name == "precomputed":
        return Data("square", n, 0, source) if n == dim else None
    return Data("points", n, dim, source, *plain) if metric or n != dim else None


def read(
    source: Any,
    metric: MetricLike | Metric,
    params: Mapping[str, Any] | None,
    resources: Resources,
    *,
    may_be_distances: bool = True,
) -> Data:
    if params is None and (data := _as_it_stands(source, metric)):
        return data
    chosen = _metrics.resolve(metric, params)
    # A metric that a tree remembers says no more about new data than none does.
    may_be_distances &= metric is None or isinstance(metric, Metric)
    if _sparse.is_sparse(source):
        return _read_sparse(source, chosen, may_be_distances, resources)
    is_frame = _frames.library(source) is not None
    if chosen.name == "gower" and (is_frame or np.ndim(source) == 2):
        array, chosen = _read_mixed(source, chosen)
    else:
        array = _frames.as_matrix(source) if is_frame else as_numbers(source)
    data = outline(array.shape, chosen)
    if data.layout == "square" and is_native(array.T) and not is_native(array):
        data, array = data._replace(layout="square_by_column"), array.T
    values = as_native(array, resources.memory_limit)
    is_view = is_native(array) and (array is source or not array.flags.owndata)
    data = data._replace(
        values=values,
        is_binary=array.dtype == bool,
        copied_bytes=0 if is_view else values.nbytes,
        labels=_frames.row_labels(source),
        columns=list(source.columns) if is_frame else None,
    )
    if data.layout != "points":
        return data
    if may_be_distances and data.n == data.dim:
        _refuse_ambiguous(values, resources)
    needs_fit = callable(chosen.name) or chosen.name in ("seuclidean", "mahalanobis")
    return _fit(data, resources._replace(progress=None)) if needs_fit else data


def read_points(
    caller: str,
    source: Any,
    metric: MetricLike | Metric,
    options: Mapping[str, Any],
    resources: Resources,
) -> Data:
    if np.ndim(source) == 1 or metric == "precomputed":
        raise ValueError(f"{caller} takes points, one per row of a 2-D array, and not distances.")
    return read(source, metric, options.get("metric_params"), resources, may_be_distances=False)


def prepared(rows: Any, metric: Metric, resources: Resources) -> Data:
    """Rows that have been through ``read`` once, and so are encoded or whitened already."""
    if metric.name == "gower":
        return outline(rows.shape, metric)._replace(values=rows)
    plain = EUCLIDEAN if metric.name == "mahalanobis" else metric
    return read(rows, plain, None, resources, may_be_distances=False)


def cross_distances(source: Any, known: int) -> NDArray[Any]:
    """The given distances from new points to the known ones."""
    if _sparse.is_sparse(source):
        raise ValueError(
            "predict needs every distance to the training points, so not a sparse matrix."
        )
    distances = _frames.as_matrix(source) if _frames.library(source) else as_numbers(source)
    if distances.ndim != 2 or distances.shape[1] != known:
        raise ValueError(
            f"predict needs distances to all {known} training points, not shape {distances.shape}."
        )
    is_good = np.isfinite(distances) & (distances >= -1e-5 * max(1, np.nanmax(distances)))
    for index in np.argwhere(~is_good)[:1].tolist():
        raise ValueError(
            f"{place(index)} is {distances[tuple(index)]}. Distances are finite, not NaN, "
            "and not negative."
        )
    return distances
