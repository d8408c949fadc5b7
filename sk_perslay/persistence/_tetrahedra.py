"""The persistence of a large triangulation in space.

gudhi's method suits any complex, and takes several times as long on these. Here H0 is a union-find
over the edges. H2 is one over the triangles as links between tetrahedra, from the last to the first
(Alexander duality). Only the edges and triangles that neither has paired are left to reduce for H1.
"""

import heapq
from array import array
from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.jit import kernel, lean_kernel


@lean_kernel
def _merge(links: Array, parent: Array, dying: Array) -> None:
    """Write the root that each link joins to a lower one, or -1. ``parent`` starts as the identity."""
    for link in range(len(links)):
        u, v = links[link, 0], links[link, 1]
        while parent[u] != parent[v]:  # Rem's algorithm: the end with the higher parent climbs.
            if parent[u] < parent[v]:
                u, v = v, u
            above, parent[u] = parent[u], parent[v]
            if above == u:
                dying[link] = u
            u = above


def _dying(links: Array, n_nodes: int) -> Array:
    dying = np.full(len(links), -1)
    _merge(links, np.arange(n_nodes), dying)
    return dying


@kernel
def _reduce(sides: Array, is_cycle: Array, filled: Array) -> None:
    """Write the edge whose cycle each triangle fills. Each fills one, and only such edges are followed."""
    rests, spans = [0][:0], np.full((len(is_cycle), 2), -1)
    for triangle in range(len(sides)):
        heap = [-edge for edge in sides[triangle] if is_cycle[edge]]
        heapq.heapify(heap)
        start, last = len(rests), -1
        while heap:
            edge = -heapq.heappop(heap)
            if heap and heap[0] == -edge:  # Two copies cancel.
                heapq.heappop(heap)
            elif last >= 0:
                rests.append(edge)
            elif spans[edge, 0] < 0:
                last = edge
            else:
                for place in range(spans[edge, 0], spans[edge, 1]):
                    heapq.heappush(heap, -rests[place])
        filled[triangle], spans[last, 0], spans[last, 1] = last, start, len(rests)


def simplices_of(tree: Any, dimension: int) -> list[tuple[Array, Array]]:
    """Return the corners and the values of a simplex tree's edges, triangles and so on."""
    corners, values = array("i"), array("d")
    for simplex, value in tree.get_skeleton(dimension):
        simplex.append(-1)
        corners.fromlist(simplex)
        values.append(value)
    flat = np.asarray(corners)
    ends = np.flatnonzero(flat < 0)
    sizes = np.diff(ends, prepend=-1) - 1
    return [
        (flat[ends[sizes == size, None] + np.arange(-size, 0)], np.asarray(values)[sizes == size])
        for size in range(2, dimension + 2)
    ]


def _boundaries(tree: Any) -> Iterator[tuple[Array, Array]]:
    """Yield the edges, triangles and tetrahedra in the order of their values, as the ranks of their faces."""
    n_points = tree.num_vertices()
    known = ranks = np.arange(n_points)
    for corners, values in simplices_of(tree, 3):
        # gudhi lists simplices in lexicographic order, so these keys come sorted.
        digits = n_points ** np.arange(corners.shape[1])[::-1]
        keys = [np.delete(corners, corner, 1) @ digits[1:] for corner in range(len(digits))]
        faces, order = ranks[np.searchsorted(known, keys).T], np.argsort(values)
        yield faces.take(order, 0), values[order]
        known, ranks = corners @ digits, np.empty_like(order)
        ranks[order] = np.arange(len(order))


def intervals_in_space(tree: Any) -> list[Array]:
    """Return the finite births and deaths in H0, H1 and H2 of a whole triangulation."""
    (edges, of_edges), (triangles, of_triangles), (tetrahedra, of_tetrahedra) = _boundaries(tree)
    is_cycle = _dying(edges, tree.num_vertices()) < 0
    # The outside is the cell 0, and the tetrahedra follow from the last.
    walls = tetrahedra[::-1].ravel()
    cells, inner = np.arange(len(walls)) // 4 + 1, np.zeros(len(triangles), np.int64)
    np.maximum.at(inner, walls, cells)
    outer = np.bincount(walls, cells, len(triangles)).astype(np.int64) - inner
    voids = _dying(np.column_stack([inner[::-1], outer[::-1]]), len(tetrahedra) + 1)[::-1]
    closes, filled = voids >= 0, np.empty(is_cycle.sum(), np.int64)
    _reduce(triangles[~closes], is_cycle, filled)
    return [
        np.column_stack([np.zeros((~is_cycle).sum()), of_edges[~is_cycle]]),
        np.column_stack([of_edges[filled], of_triangles[~closes]]),
        np.column_stack([of_triangles[closes], of_tetrahedra[-voids[closes]]]),
    ]
