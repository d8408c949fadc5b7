"""Measures on the nodes of directed graphs. The arcs are rows (source, target)."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra

from .._core.arrays import Array


def source_distances(n_nodes: int, arcs: Array) -> Array:
    """Return the number of arcs on the shortest way from a source to each node.

    A source is a node that can reach every node by which it is reached: one without incoming arcs,
    or any node of a cycle that nothing else leads into. So every node has a distance.
    """
    if not len(arcs):
        return np.zeros(n_nodes)
    matrix = sp.csr_array((np.ones(len(arcs)), tuple(arcs.T.astype(np.int32))), shape=(n_nodes, n_nodes))
    component = connected_components(matrix, connection="strong")[1]
    left, entered = component[arcs.T]
    sources = np.flatnonzero(~np.isin(component, entered[left != entered]))
    return dijkstra(matrix, indices=sources, min_only=True)
