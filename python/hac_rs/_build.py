"""The one path from a caller's arguments to a finished tree."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from . import _core, _inputs, _methods
from ._inputs import Data
from ._methods import Method, MethodLike
from ._metrics import MetricLike
from ._options import NO_SETTINGS, Resources, Settings, settings
from ._progress import Reporting
from ._tree import Tree


class Job(NamedTuple):
    data: Data
    method: Method
    settings: Settings
    resources: Resources


def job_for(data: Data, method: MethodLike | Method, options: Mapping[str, Any], resources: Resources) -> Job:
    chosen = settings(options, data.n) if options else NO_SETTINGS
    if not isinstance(method, Method):
        method = _methods.resolve(method, chosen.vectorized)
    return Job(data, method, chosen, resources)


def build(
    source: Any,
    method: MethodLike | Method,
    metric: MetricLike,
    options: Mapping[str, Any],
    points_only: str | None = None,
) -> tuple[Job, NDArray[np.float64], NDArray[np.float64] | None]:
    """The job, Z, and a value for each merge if the method has one.

    ``points_only`` names a caller that takes no distances.
    """
    with Reporting(options) as resources:
        if points_only:
            data = _inputs.read_points(points_only, source, metric, options, resources)
        else:
            data = _inputs.read(source, metric, options.get("metric_params"), resources)
        job = job_for(data, method, options, resources)
        return job, *_core.cluster(*job)


def as_tree(job: Job, matrix: NDArray[np.float64], notes: NDArray[np.float64] | None) -> Tree:
    name = job.method.name
    values = np.empty(0) if notes is None else notes
    is_multiway = job.settings.ties == "merge"
    return Tree._assemble(
        matrix=matrix,
        labels=job.data.labels,
        method=name or "custom",
        metric=job.data.metric,
        stop_height=job.settings.stop_height,
        ranges=values if is_multiway else None,
    )
