"""Kernels for the persistence of graphs.

A sweep pairs nodes, by their rank in the order of (value, number). The pairs go to six lists,
in the order of CHANNELS, and become points only when they are written out.
"""

from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.jit import lean_helper, lean_kernel
from .._core.simd import prefetch

CHANNELS = ("H0", "H1", "Ord0", "Rel1", "Ext0", "Ext1")
H0, H1, ORD0, REL1, EXT0, EXT1 = range(6)
ESSENTIAL_DROP, ESSENTIAL_MAX, ESSENTIAL_NUMBER = range(3)
_NEVER = np.uint32(0xFFFFFFFF)
_U1 = np.uint32(1)
# In a larger graph the arrays outgrow the fast caches, and the sweeps fetch this many edges ahead.
_CACHED_SIZE, _AHEAD = 20_000, 16


@lean_helper
def _find(parent: Array, u: np.uint32) -> np.uint32:
    while parent[u] != u:
        parent[u] = parent[parent[u]]
        u = parent[u]
    return u


@lean_helper
def _rank(values: Array, n: int, order: Array, rank: Array, keys: Array) -> None:
    if n <= 96:  # Counting has no branch to mispredict.
        for u in range(n):
            value, below = values[u], 0
            for v in range(n):
                below += (values[v] < value) | ((values[v] == value) & (v < u))
            rank[u], order[below] = below, u
    else:
        _merge_sort(values, n, order, rank, keys)
        for position in range(n):
            rank[order[position]] = position


@lean_helper
def _merge_sort(values: Array, n: int, order: Array, spare: Array, buffers: Array) -> None:
    """Write the stable order of ``values[:n]``. The keys move along, so that memory is read in order."""
    keys, other_keys = buffers[0], buffers[1]
    index, other = order, spare
    for i in range(n):
        keys[i], index[i] = values[i], i
    width = 1
    while width < n:
        for low in range(0, n, 2 * width):
            middle, high = np.uint64(min(low + width, n)), np.uint64(min(low + 2 * width, n))
            left, right = np.uint64(low), middle
            for k in range(np.uint64(low), high):
                from_right = right < high and (left == middle or keys[right] < keys[left])
                source = right if from_right else left
                other_keys[k], other[k] = keys[source], index[source]
                left, right = left + np.uint64(not from_right), right + np.uint64(from_right)
        keys, other_keys, index, other = other_keys, keys, other, index
        width *= 2
    for i in range(n):
        order[i] = index[i]


@lean_helper
def _priority(u: np.uint32) -> np.uint32:
    u = np.uint32(u * np.uint32(0x9E3779B1))
    return np.uint32((u ^ (u >> np.uint32(15))) * np.uint32(0x85EBCA6B))


@lean_helper
def _climb(tree: Array, u: np.uint32, height: np.uint32) -> np.uint32:
    """Follow the links up to ``height``. A link skips those above it that are no higher."""
    while tree[u, 1] <= height:
        above = tree[u, 0]
        while tree[above, 1] <= tree[u, 1]:
            above = tree[above, 0]
        tree[u, 0] = above
        u = above
    return u


@lean_helper
def _insert(tree: Array, u: np.uint32, v: np.uint32, height: np.uint32) -> np.uint32:
    """Add an edge to the minimum spanning forest, and return the height that it expels, or _NEVER.

    ``tree`` holds (parent, height). It is not the forest itself, but joins the same nodes below
    every height, with the same multiset of heights. Parents have the higher pseudo-random
    priority, which keeps the expected depth logarithmic whatever the shape of the graph.
    """
    while height != _NEVER:
        u, v = _climb(tree, u, height), _climb(tree, v, height)
        if u == v:
            break
        if _priority(u) > _priority(v):
            u, v = v, u
        # u now hangs from v. Its former link is higher, and goes in again as an edge from v.
        above, former = tree[u, 0], tree[u, 1]
        tree[u, 0], tree[u, 1] = v, height
        u, height = above, former
    return height


@lean_helper
def _record(pairs: Array, counts: Array, channel: int, birth: np.uint32, death: np.uint32) -> None:
    pairs[channel, counts[channel], 0], pairs[channel, counts[channel], 1] = birth, death
    counts[channel] += 1


@lean_helper
def _sort_edges(edges: Array, rank: Array, n: int, by_high: bool, start: Array, out: Array) -> None:
    """Write the edges as ranks (low, high), sorted by one end."""
    for u in range(n + 1):
        start[u] = 0
    for e in range(len(edges)):
        a, b = rank[np.uint32(edges[e, 0])], rank[np.uint32(edges[e, 1])]
        start[(max(a, b) if by_high else min(a, b)) + _U1] += _U1
    for u in range(n):
        start[u + 1] += start[u]
    for e in range(len(edges)):
        a, b = rank[np.uint32(edges[e, 0])], rank[np.uint32(edges[e, 1])]
        key = max(a, b) if by_high else min(a, b)
        out[start[key], 0], out[start[key], 1] = min(a, b), max(a, b)
        start[key] += _U1


@lean_helper
def _sweep_up(n: int, edges: Array, parent: Array, pairs: Array, counts: Array, ahead: int | None) -> None:
    for u in range(n):
        parent[u] = u
    for e in range(len(edges)):
        if ahead is not None and e + ahead < len(edges):
            prefetch(parent, edges[e + ahead, 0])
            prefetch(parent, parent[edges[e + ahead // 2, 0]])
        # A root is the lowest node of its component, so the higher root is the one that dies.
        high = edges[e, 1]
        a, b = _find(parent, edges[e, 0]), _find(parent, high)
        if a == b:
            _record(pairs, counts, H1, high, _NEVER)
        else:
            parent[max(a, b)] = min(a, b)
            if max(a, b) != high:
                _record(pairs, counts, ORD0, max(a, b), high)
    for u in range(n):
        if parent[u] == u:
            _record(pairs, counts, H0, np.uint32(u), _NEVER)


@lean_helper
def _sweep_down(
    n: int, edges: Array, parent: Array, tree: Array, pairs: Array, counts: Array, ahead: int | None
) -> None:
    cyclic = counts[H1] > 0
    for u in range(n):
        parent[u], tree[u, 0], tree[u, 1] = u, u, _NEVER
    for e in range(len(edges) - 1, -1, -1):
        if ahead is not None and e >= ahead:
            far, near, nearer = edges[e - ahead, 1], edges[e - 2 * ahead // 3, 1], edges[e - ahead // 3, 1]
            prefetch(parent, far)
            prefetch(parent, parent[near])
            prefetch(tree, 2 * far)
            prefetch(tree, 2 * tree[near, 0])
            prefetch(tree, 2 * tree[tree[nearer, 0], 0])
        low, high = edges[e, 0], edges[e, 1]
        a, b = _find(parent, low), _find(parent, high)
        if a != b:
            parent[min(a, b)] = max(a, b)
            if min(a, b) != low:
                _record(pairs, counts, REL1, min(a, b), low)
        if cyclic:
            # An edge that closes a cycle on the way down pairs with the cycle's highest edge.
            top = _insert(tree, low, high, high)
            if top != _NEVER:
                _record(pairs, counts, EXT1, top, low)
    for i in range(counts[H0]):
        _record(pairs, counts, EXT0, pairs[H0, i, 0], _find(parent, pairs[H0, i, 0]))


@lean_helper
def _sweep_edges(
    n: int, edges: Array, order: Array, parent: Array, entry: Array, pairs: Array, counts: Array
) -> None:
    """Pair the ranks of edges. A node is born with its first edge, whose rank is its ``entry``."""
    for node in range(n):
        parent[node], entry[node] = node, _NEVER
    for position in range(len(edges)):
        now = np.uint32(position)
        u, v = np.uint32(edges[order[now], 0]), np.uint32(edges[order[now], 1])
        entry[u], entry[v] = min(entry[u], now), min(entry[v], now)
        a, b = _find(parent, u), _find(parent, v)
        if a == b:
            _record(pairs, counts, H1, now, _NEVER)
        else:
            elder, younger = (a, b) if entry[a] <= entry[b] else (b, a)
            parent[younger] = elder
            _record(pairs, counts, ORD0, entry[younger], now)
    for node in range(n):
        if parent[node] == node and entry[node] != _NEVER:
            _record(pairs, counts, H0, entry[node], _NEVER)


@lean_helper
def least_persistence(low: float, high: float, absolute: float, relative: float, noise: float) -> float:
    """Return what a point's persistence must exceed, among values from ``low`` to ``high``.

    ``noise`` is relative too, but never takes over a thousandth of the range: values with a large
    offset, such as time stamps, keep their points.
    """
    largest = max(-low, high)
    return max(max(absolute, relative * largest), min(noise * largest, 1e-3 * (high - low)))


def fetch_ahead(size: int) -> int | None:
    """Return how far `sweep` fetches ahead in graphs of this size. With None that code is not compiled."""
    return _AHEAD if size > _CACHED_SIZE else None


def scratch(size: int) -> tuple[Array, ...]:
    """Return the memory that `sweep` needs for graphs with fewer nodes, and fewer edges, than this."""
    shapes: list[Any] = [size] * 4 + [(size, 2)] * 2 + [(6, size, 2)]
    lists = (np.empty(shape, np.uint32) for shape in shapes)
    return np.empty(size), np.empty((2, size)), *lists, np.empty(6, np.int64)


@lean_kernel
def sweep(
    graphs: tuple[Array, Array, Array],
    values: tuple[Array, Array],
    filtrations: Array,
    lists: Array,
    rules: tuple[float, float, int, float, bool, float],
    first: int,
    last: int,
    memory: tuple[Array, ...],
    ahead: int | None,
    out: tuple[Array, Array, Array],
) -> int:
    """Write the diagrams of a range of graphs, and return the number of points.

    A row of ``filtrations`` is (on edges, column, superlevel, measured). A row of ``lists`` is
    (list of pairs, channel within the filtration). ``memory`` is from `scratch`, and ``out`` holds
    points, nodes and counts.
    """
    node_offsets, edge_offsets, all_edges = graphs
    min_persistence, min_relative, essential, given_death, ascending, measured_noise = rules
    points, nodes, n_points = out
    level, keys, order, rank, parent, start, ranked, tree, pairs, counts = memory
    extended = lists[-1, 0] == EXT1
    total = 0
    for g in range(first, last):
        n = node_offsets[g + 1] - node_offsets[g]
        edges = all_edges[edge_offsets[g] : edge_offsets[g + 1]]
        for f in range(len(filtrations)):
            on_edges, column, sign = filtrations[f, 0], filtrations[f, 1], 1.0 - 2.0 * filtrations[f, 2]
            n_values, row = (len(edges), edge_offsets[g]) if on_edges else (n, node_offsets[g])
            source = values[1] if on_edges else values[0]
            for i in range(n_values):
                level[i] = sign * source[row + i, column]
            _rank(level, n_values, order, rank, keys)
            low, high = (level[order[0]], level[order[n_values - 1]]) if n_values else (0.0, 0.0)
            threshold = least_persistence(
                low, high, min_persistence, min_relative, measured_noise * filtrations[f, 3]
            )
            for c in range(6):
                counts[c] = 0
            if on_edges:
                _sweep_edges(n, edges, order, parent, start, pairs, counts)
            else:
                _sort_edges(edges, rank, n, True, start, ranked[: len(edges)])
                _sweep_up(n, ranked[: len(edges)], parent, pairs, counts, ahead)
                if extended:
                    _sort_edges(edges, rank, n, False, start, ranked[: len(edges)])
                    _sweep_down(n, ranked[: len(edges)], parent, tree, pairs, counts, ahead)
            for j in range(len(lists)):
                which, before = lists[j, 0], total
                for i in range(counts[which]):
                    if ahead is not None and i + ahead < counts[which]:
                        for end in range(2):
                            prefetch(order, pairs[which, i + ahead, end])
                            prefetch(level, order[min(pairs[which, i + ahead // 2, end], n_values - 1)])
                    born, ended = order[pairs[which, i, 0]], pairs[which, i, 1]
                    birth, a, b = sign * level[born], np.int32(born), np.int32(-1)
                    if ended != _NEVER:
                        death, b = sign * level[order[ended]], np.int32(order[ended])
                        if abs(death - birth) <= threshold:
                            continue
                    elif essential == ESSENTIAL_DROP:
                        break
                    else:
                        death = (
                            sign * level[order[n_values - 1]] if essential == ESSENTIAL_MAX else given_death
                        )
                    if on_edges:
                        a, b = edges[a, 0], edges[b, 0] if b >= 0 else b
                    if ascending and birth > death:
                        birth, death, a, b = death, birth, b, a
                    points[total, 0], points[total, 1], nodes[total, 0], nodes[total, 1] = birth, death, a, b
                    total += 1
                n_points[g, f, lists[j, 1]] += total - before
    return total
