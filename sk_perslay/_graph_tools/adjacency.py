"""Neighbour lists and matrices from a list of edges."""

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


def dense_matrix(n: int, edges: Array, weights: Array | float) -> Array:
    matrix = np.zeros((n, n))
    matrix[edges[:, 0], edges[:, 1]] = matrix[edges[:, 1], edges[:, 0]] = weights
    return matrix


def dense_laplacian(n: int, edges: Array, weights: Array | float = 1.0) -> Array:
    """Return the normalised Laplacian, which is 0 at an isolated node."""
    matrix = dense_matrix(n, edges, weights)
    degree = matrix.sum(1)
    scale = np.where(degree > 0, degree, np.inf) ** -0.5
    matrix *= -scale
    matrix *= scale[:, None]
    np.fill_diagonal(matrix, degree > 0)
    return matrix
