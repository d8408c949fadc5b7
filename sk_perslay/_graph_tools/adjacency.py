"""Neighbour lists from a list of edges."""

import numpy as np

from .._core.arrays import Array
from .._core.jit import kernel


@kernel
def neighbour_lists(n_nodes: int, edges: Array) -> tuple[Array, Array]:
    """Return ``start, neighbours``: node ``u`` has ``neighbours[start[u]:start[u + 1]]``.

    Sorted edges give sorted lists.
    """
    start = np.zeros(n_nodes + 2, np.int64)
    for e in range(len(edges)):
        start[edges[e, 0] + 2] += 1
        start[edges[e, 1] + 2] += 1
    for u in range(n_nodes):
        start[u + 2] += start[u + 1]
    neighbours = np.empty(2 * len(edges), np.int32)
    for e in range(len(edges)):
        u, v = edges[e, 0], edges[e, 1]
        neighbours[start[u + 1]], neighbours[start[v + 1]] = v, u
        start[u + 1] += 1
        start[v + 1] += 1
    return start[: n_nodes + 1], neighbours
