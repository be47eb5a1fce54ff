"""SciPy's sparse matrices, read without importing SciPy."""

import sys
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._arrays import as_native, as_numbers

POINT_METRICS = ("cosine", "euclidean", "sqeuclidean", "cityblock", "jaccard")


class Pattern(NamedTuple):
    """Where each row's values start, and the column of each value."""

    starts: NDArray[np.int64]
    columns: NDArray[np.uint32]


class Entries(NamedTuple):
    """The row and column of each value, in any order."""

    rows: NDArray[np.uint32]
    columns: NDArray[np.uint32]


def is_sparse(data: Any) -> bool:
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(data))


def compressed_rows(matrix: Any, memory_limit: float | None) -> tuple[NDArray[Any], Pattern, int]:
    """The values and pattern of the rows, in order and with none twice, and the bytes copied."""
    if matrix.shape[1] >= 2**32:
        raise ValueError("a sparse matrix can have at most 2**32 - 1 columns. Drop the empty ones.")
    rows = matrix.tocsr()
    if not rows.has_canonical_format:
        rows = rows.copy()
        rows.sum_duplicates()
    values = as_native(as_numbers(rows.data), memory_limit)
    indices = np.ascontiguousarray(rows.indices)
    columns = indices.view(np.uint32) if indices.itemsize == 4 else indices.astype(np.uint32)
    pattern = Pattern(rows.indptr.astype(np.int64), columns)
    is_shared = rows is matrix and values is rows.data and indices.itemsize == 4
    return (
        values,
        pattern,
        pattern.starts.nbytes + (0 if is_shared else values.nbytes + columns.nbytes),
    )


def looks_like_distances(matrix: Any) -> bool:
    rows = matrix.tocsr()
    is_plausible = rows.count_nonzero() and not rows.diagonal().any() and rows.data.min() >= 0
    return bool(is_plausible) and (rows != rows.T).nnz == 0


def listed_pairs(matrix: Any, memory_limit: float | None) -> tuple[NDArray[Any], Entries]:
    """Every stored value, zeros and repeats included."""
    listed = matrix.tocoo()
    entries = Entries(listed.row.astype(np.uint32), listed.col.astype(np.uint32))
    return as_native(as_numbers(listed.data), memory_limit), entries


def adjacency(graph: Any, n: int) -> Entries:
    """The non-zero entries of a connectivity matrix, sparse or dense."""
    graph = graph if is_sparse(graph) else as_numbers(graph, "connectivity")
    if graph.shape != (n, n):
        raise ValueError(f"connectivity has shape {graph.shape}, but there are {n} points.")
    if np.isnan(graph.tocoo().data if is_sparse(graph) else graph).any():
        raise ValueError("connectivity holds NaN. Give 1 for adjacent points and 0 for the others.")
    return Entries(*(index.astype(np.uint32) for index in graph.nonzero()))


def from_rows(values: NDArray[Any], pattern: Pattern, dim: int) -> Any:
    arrays = (values, pattern.columns.astype(np.int64), pattern.starts)
    return sys.modules["scipy.sparse"].csr_array(arrays, shape=(len(pattern.starts) - 1, dim))


def stack(known: Any, new: Any) -> Any:
    """Both sets of rows, stored as the known ones are."""
    if not is_sparse(known):
        return np.concatenate([known, new.toarray() if is_sparse(new) else new])
    sparse = sys.modules["scipy.sparse"]
    return sparse.vstack([known, sparse.csr_array(new)], format="csr")
