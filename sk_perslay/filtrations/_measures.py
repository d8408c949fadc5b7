"""Kernels for measures of graph structure. Each reads one graph's sorted neighbour lists."""

import numpy as np

from .._core.arrays import Array
from .._core.jit import kernel
from .._graph_tools.adjacency import neighbour_lists

CORE, CLUSTERING, CLOSENESS, PAGERANK = range(4)


@kernel
def _core_numbers(start: Array, neighbours: Array, out: Array) -> None:
    """Peel nodes off in the order of their remaining degree (Batagelj and Zaversnik)."""
    n = len(out)
    degree = np.empty(n, np.int64)
    first = np.zeros(n + 2, np.int64)
    for u in range(n):
        degree[u] = start[u + 1] - start[u]
        first[degree[u] + 2] += 1
    for d in range(n):
        first[d + 2] += first[d + 1]
    order, place = np.empty(n, np.int64), np.empty(n, np.int64)
    for u in range(n):
        place[u] = first[degree[u] + 1]
        order[place[u]] = u
        first[degree[u] + 1] += 1
    for i in range(n):
        u = order[i]
        out[u] = degree[u]
        for v in neighbours[start[u] : start[u + 1]]:
            if degree[v] > degree[u]:
                # Move v to the front of its bucket, and the bucket's border past it.
                front = order[first[degree[v]]]
                order[place[v]], order[place[front]] = front, v
                place[v], place[front] = place[front], place[v]
                first[degree[v]] += 1
                degree[v] -= 1


@kernel
def _common(start: Array, neighbours: Array, u: int, v: int) -> int:
    """Count common neighbours, in time that follows the smaller degree."""
    if start[u + 1] - start[u] > start[v + 1] - start[v]:
        u, v = v, u
    count, low = 0, start[v]
    for w in neighbours[start[u] : start[u + 1]]:
        high = start[v + 1]
        while low < high:
            middle = (low + high) // 2
            if neighbours[middle] < w:
                low = middle + 1
            else:
                high = middle
        count += low < start[v + 1] and neighbours[low] == w
    return count


@kernel
def _clustering(start: Array, neighbours: Array, out: Array) -> None:
    for u in range(len(out)):
        degree, closed = start[u + 1] - start[u], 0
        for v in neighbours[start[u] : start[u + 1]]:
            closed += _common(start, neighbours, u, np.int64(v))
        out[u] = closed / (degree * (degree - 1)) if degree > 1 else 0.0


@kernel
def _closeness(start: Array, neighbours: Array, part: int, n_parts: int, out: Array) -> None:
    """Run 64 breadth-first searches at once, one in each bit of a word."""
    n = len(out)
    seen, front, new = np.empty(n, np.uint64), np.empty(n, np.uint64), np.zeros(n, np.uint64)
    active, touched = np.empty(n, np.int32), np.empty(n, np.int32)
    bit_of = np.zeros(67, np.int64)  # The powers of two below 2**64 differ modulo 67.
    for bit in range(64):
        bit_of[(np.uint64(1) << np.uint64(bit)) % np.uint64(67)] = bit
    n_blocks = (n + 63) // 64
    for block in range(n_blocks * part // n_parts, n_blocks * (part + 1) // n_parts):
        seen[:] = 0
        n_active = n_sources = min(64, n - 64 * block)
        for bit in range(n_sources):
            active[bit] = 64 * block + bit
            seen[active[bit]] = front[active[bit]] = np.uint64(1) << np.uint64(bit)
        reached, total, distance = np.zeros(64), np.zeros(64), 0
        while n_active:
            distance += 1
            n_touched = 0
            for u in active[:n_active]:
                for v in neighbours[start[u] : start[u + 1]]:
                    fresh = front[u] & ~seen[v]
                    if fresh:
                        if not new[v]:
                            touched[n_touched] = v
                            n_touched += 1
                        new[v] |= fresh
            for v in touched[:n_touched]:
                bits = front[v] = new[v]
                seen[v] |= bits
                new[v] = 0
                while bits:
                    lowest = bits & (~bits + np.uint64(1))
                    reached[bit_of[lowest % np.uint64(67)]] += 1
                    total[bit_of[lowest % np.uint64(67)]] += distance
                    bits ^= lowest
            active, touched, n_active = touched, active, n_touched
        for bit in range(n_sources):
            out[64 * block + bit] = reached[bit] ** 2 / (total[bit] * (n - 1)) if total[bit] else 0.0


@kernel
def _pagerank(start: Array, neighbours: Array, out: Array) -> None:
    n = len(out)
    out[:] = 1.0 / max(n, 1)
    sent = np.empty(n)
    for _ in range(180):  # 0.85**180 < 1e-12
        spread = 0.15
        for u in range(n):
            degree = start[u + 1] - start[u]
            sent[u] = 0.85 * out[u] / max(degree, 1)
            spread += sent[u] if degree == 0 else 0.0
        for u in range(n):
            received = spread / n
            for j in range(start[u], start[u + 1]):
                received += sent[neighbours[j]]
            out[u] = received


@kernel
def node_measure(
    node_offsets: Array, edge_offsets: Array, edges: Array, measure: int, task: tuple[int, ...], out: Array
) -> None:
    first, last, part, n_parts = task
    for g in range(first, last):
        values = out[node_offsets[g] : node_offsets[g + 1]]
        start, neighbours = neighbour_lists(len(values), edges[edge_offsets[g] : edge_offsets[g + 1]])
        if measure == CORE:
            _core_numbers(start, neighbours, values)
        elif measure == CLUSTERING:
            _clustering(start, neighbours, values)
        elif measure == CLOSENESS:
            _closeness(start, neighbours, part, n_parts, values)
        else:
            _pagerank(start, neighbours, values)


@kernel
def count_triangles(n_nodes: int, edges: Array, out: Array) -> None:
    """Write the number of triangles on each edge."""
    start, neighbours = neighbour_lists(n_nodes, edges)
    for e in range(len(edges)):
        out[e] = _common(start, neighbours, edges[e, 0], edges[e, 1])


@kernel
def smooth(edges: Array, degree: Array, values: Array, out: Array) -> None:
    """Write, for each node, the mean of its own value and the mean of its neighbours' values."""
    for u in range(len(values)):
        for c in range(values.shape[1]):
            out[u, c] = values[u, c] * (0.5 if degree[u] else 1.0)
    for e in range(len(edges)):
        u, v = edges[e, 0], edges[e, 1]
        for c in range(values.shape[1]):
            out[u, c] += 0.5 * values[v, c] / degree[u]
            out[v, c] += 0.5 * values[u, c] / degree[v]
