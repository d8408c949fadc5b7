"""Neighbour lists from a list of edges."""

import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array


def weighted_lists(n_nodes: int, edges: Array, values: Array) -> tuple[Array, Array, Array]:
    """Return `neighbour_lists`, and beside each neighbour the value of the edge that leads to it."""
    low, high = edges.T.astype(np.int32 if n_nodes < 2**31 else np.int64)
    cells = (np.concatenate([high, low]), np.concatenate([low, high]))
    matrix = sp.csr_array((np.concatenate([values, values]), cells), shape=(n_nodes, n_nodes))
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32), matrix.data


def neighbour_lists(n_nodes: int, edges: Array) -> tuple[Array, Array]:
    """Return ``start, neighbours``: node ``u`` has the sorted ``neighbours[start[u]:start[u + 1]]``."""
    return weighted_lists(n_nodes, edges, np.ones(len(edges), bool))[:2]
