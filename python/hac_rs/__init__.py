"""Exact hierarchical clustering, fast and in little memory."""

from ._agglomerate import Plan, agglomerate, clink, plan, slink
from ._core import __version__
from ._linkage import average, centroid, complete, linkage, linkage_vector, median, pdist, single, ward, weighted
from ._tree import Tree
