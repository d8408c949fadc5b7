"""How far along a directed graph each node lies. The arcs are rows (source, target).

A source is a node that can reach every node by which it is reached: one without incoming arcs, or
any node of a cycle that nothing else leads into. So some source reaches every node.
"""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra

from .._core.arrays import Array
from .._core.jit import lean_kernel


def _matrix(n_nodes: int, arcs: Array) -> sp.csr_array:
    return sp.csr_array((np.ones(len(arcs)), tuple(arcs.T.astype(np.int32))), shape=(n_nodes, n_nodes))


def _condensed(n_nodes: int, arcs: Array) -> tuple[Array, Array]:
    """Return each node's strongly connected component, and the arcs between those."""
    component = connected_components(_matrix(n_nodes, arcs), connection="strong")[1]
    between = component[arcs]
    return component, between[between[:, 0] != between[:, 1]]


def source_distances(n_nodes: int, arcs: Array) -> Array:
    """Return the number of arcs on the shortest way from a source to each node."""
    if not len(arcs):
        return np.zeros(n_nodes)
    component, between = _condensed(n_nodes, arcs)
    sources = np.flatnonzero(~np.isin(component, between[:, 1]))
    return dijkstra(_matrix(n_nodes, arcs), indices=sources, min_only=True)


@lean_kernel
def _longest_paths(starts: Array, targets: Array, waiting: Array, queue: Array, out: Array) -> None:
    """Visit each node once all that lead to it are done. ``waiting`` counts those."""
    filled = 0
    for u in range(len(out)):
        if not waiting[u]:
            queue[filled] = u
            filled += 1
    for place in range(len(out)):
        u = queue[place]
        for v in targets[starts[u] : starts[u + 1]]:
            out[v] = max(out[v], out[u] + 1)
            waiting[v] -= 1
            if not waiting[v]:
                queue[filled] = v
                filled += 1


def depths(n_nodes: int, arcs: Array) -> Array:
    """Return the number of arcs on the longest way to each node. Those on cycles do not count."""
    out = np.zeros(n_nodes, np.int64)
    if not len(arcs):
        return out
    component, between = _condensed(n_nodes, arcs)
    matrix = _matrix(n_nodes, between)
    waiting = np.bincount(matrix.indices, minlength=n_nodes)
    _longest_paths(matrix.indptr, matrix.indices, waiting, np.empty_like(out), out)
    return out[component]
