"""A pytest plugin that runs SciPy's and scikit-learn's own tests against ours."""

import hac_rs
import pytest
import sklearn.cluster
from scipy._lib._array_api import xp_capabilities_table
from scipy.cluster import hierarchy

EXPECTED_FAILURES = {
    "test_unsupported_uncondensed_distance_matrix_linkage_warning": "we raise instead",
    "test_agglomerative_clustering_with_distance_threshold": "labels run in order of appearance",
}

xp_capabilities_table[hac_rs.linkage] = xp_capabilities_table[hierarchy.linkage]
hierarchy.linkage = hac_rs.linkage
sklearn.cluster.AgglomerativeClustering = hac_rs.AgglomerativeClustering


def pytest_collection_modifyitems(items):
    for item in items:
        for name in {item.name, item.originalname} & EXPECTED_FAILURES.keys():
            item.add_marker(pytest.mark.xfail(reason=EXPECTED_FAILURES[name], strict=True))
