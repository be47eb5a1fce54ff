"""Moving the borders between clusters from the embedding to the original features.

An embedding keeps neighbourhoods but tears borders at random. So each cluster becomes a Student's
t, the usual model of a cell population, and a few steps of EM share the points out again. More
steps would let the mixture drift from the modes.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.special import softmax
from sklearn.decomposition import PCA

_STEPS = 5
_FREEDOM = 4
# This share of the columns' mean variance is added to each, so that no cluster is flat.
_RIDGE = 0.01
_MOST_COLUMNS = 64


def features(sample: NDArray[np.float64]) -> NDArray[np.float64]:
    """The sample with a mean variance of 1, in few enough columns for their covariances."""
    if min(sample.shape) > _MOST_COLUMNS:
        sample = PCA(_MOST_COLUMNS, random_state=0).fit_transform(sample)
    return sample / (np.sqrt(sample.var(axis=0).mean()) or 1)


def redrawn(points: NDArray[np.float64], clusters: list[NDArray[np.int64]]) -> NDArray[np.int64]:
    """Each point's place among the ``clusters``, which need not hold every point."""
    dim = points.shape[1]
    shares = np.zeros((len(clusters), len(points)))
    for share, members in zip(shares, clusters, strict=True):
        share[members] = 1
    # Points far out in a cluster's tails pull less on it.
    pulls, log_densities = np.ones_like(shares), np.empty_like(shares)
    for _ in range(_STEPS):
        for share, pull, log_density in zip(shares + 1e-12, pulls, log_densities, strict=True):
            weights = share * pull / (share @ pull)
            steps = points - weights @ points
            factor = np.linalg.cholesky((steps.T * weights) @ steps + _RIDGE * np.eye(dim))
            squares = np.square(steps @ np.linalg.inv(factor).T).sum(axis=1)
            pull[:] = (_FREEDOM + dim) / (_FREEDOM + squares)
            log_density[:] = (_FREEDOM + dim) / 2 * np.log(pull)
            log_density += np.log(share.sum()) - np.log(factor.diagonal()).sum()
        shares = softmax(log_densities, axis=0)
    return np.asarray(shares.argmax(axis=0))
