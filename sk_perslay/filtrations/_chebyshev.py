"""Kernels for the diagonal of exp(-tL).

With N = I - L, exp(-tL) = sum_k c_k T_k(N) in Chebyshev polynomials. The recurrence runs on 16
unit vectors at a time. Entry i of the diagonals of T_2k and T_(2k-1) follows from inner products
of T_k e_i and T_(k-1) e_i, so k steps give 2k terms, and those serve every t.
"""

import numpy as np

from .._core.arrays import Array
from .._core.jit import inline, kernel
from .._core.simd import DOUBLE_LANES as LANES
from .._core.simd import load, splat, store

# Below this many nodes, finding the rows that are still zero costs more than it saves.
_SMALL = 48


@kernel
def _reduce(n: int, edges: Array, weights: Array) -> tuple[Array, Array, Array, Array, Array]:
    """Return 2N in CSR form for a smaller graph, and each node's image in it and share of that image.

    The leaves of one node merge into a single leaf that has their total weight. What is
    orthogonal to that leaf has eigenvalue 1, so a leaf with the share s of the weight has the
    signature s * (the merged leaf's) + (1 - s) * exp(-t). Isolated nodes get the image -1.
    """
    weighted = len(weights) > 0
    degree = np.zeros(n)
    count = np.zeros(n, np.int32)
    partner = np.empty(n, np.int32)
    for e in range(len(edges)):
        u, v = edges[e, 0], edges[e, 1]
        weight = weights[e] if weighted else 1.0
        if weight > 0:
            degree[u] += weight
            degree[v] += weight
            count[u] += 1
            count[v] += 1
            partner[u], partner[v] = v, u
    image = np.full(n, -1, np.int32)
    leaf_of = np.full(n, -1, np.int32)
    total = np.zeros(n)
    start = np.zeros(n + 2, np.int64)
    size = 0
    for u in range(n):
        if count[u] == 1 and leaf_of[partner[u]] >= 0:
            image[u] = leaf_of[partner[u]]
        elif count[u] > 0:
            image[u] = size
            size += 1
            if count[u] == 1:
                leaf_of[partner[u]] = image[u]
        if image[u] >= 0:
            total[image[u]] += degree[u]
    share = np.ones(n)
    kept = np.zeros(n, np.bool_)
    seen = 0
    for u in range(n):
        if image[u] >= 0:
            share[u] = degree[u] / total[image[u]]
            kept[u] = image[u] == seen
            seen += kept[u]
    for e in range(len(edges)):
        u, v = edges[e, 0], edges[e, 1]
        if kept[u] and kept[v] and (not weighted or weights[e] > 0):
            start[image[u] + 2] += 1
            start[image[v] + 2] += 1
    for a in range(size):
        start[a + 2] += start[a + 1]
        total[a] = 1.0 / np.sqrt(total[a])
    column = np.empty(start[size + 1], np.int32)
    entry = np.empty(start[size + 1])
    for e in range(len(edges)):
        u, v = edges[e, 0], edges[e, 1]
        weight = weights[e] if weighted else 1.0
        if kept[u] and kept[v] and weight > 0:
            a, b = image[u], image[v]
            value = 2.0 * (weight / (share[u] * share[v]) * total[a]) * total[b]
            column[start[a + 1]], column[start[b + 1]] = b, a
            entry[start[a + 1]] = entry[start[b + 1]] = value
            start[a + 1] += 1
            start[b + 1] += 1
    return start[: size + 1], column, entry, image, share


@kernel
def _cluster(start: Array, column: Array) -> Array:
    """Order the nodes so that each run of LANES lies close together and shares most of its ball."""
    size = len(start) - 1
    order = np.empty(size, np.int32)
    placed = np.zeros(size, np.bool_)
    filled = 0
    for seed in range(size):
        if placed[seed]:
            continue
        head, stop = filled, (filled // LANES + 1) * LANES
        order[filled], placed[seed] = seed, True
        filled += 1
        while head < filled < stop:
            for j in range(start[order[head]], start[order[head] + 1]):
                if filled < stop and not placed[column[j]]:
                    order[filled], placed[column[j]] = column[j], True
                    filled += 1
            head += 1
    return order


@inline
def _grow(start: Array, column: Array, ball: Array, inside: Array, rim: int, end: int) -> int:
    """Add to the ball the neighbours of its rim, ``ball[rim:end]``, and return its new size."""
    size = end
    for i in range(rim, end):
        for j in range(start[ball[i]], start[ball[i] + 1]):
            if not inside[column[j]]:
                ball[size], inside[column[j]] = column[j], True
                size += 1
    return size


@inline
def _aligned_zeros(size: int) -> Array:
    buffer = np.zeros(size + 8)
    skip = (64 - buffer.ctypes.data % 64) % 64 // 8
    return buffer[np.int64(skip) : np.int64(skip) + size]


@kernel
def _diagonal(
    start: Array, column: Array, entry: Array, series: Array, part: int, n_parts: int, out: Array
) -> None:
    size, n_steps = len(start) - 1, series.shape[1] // 2
    small = size <= _SMALL
    order = np.arange(size, dtype=np.int32) if small else _cluster(start, column)
    ball = order.copy()
    inside = np.zeros(size, np.bool_)
    state = _aligned_zeros(2 * size * LANES)
    moments = np.empty((2 * n_steps + 1, LANES))
    result = np.empty(LANES)
    zero, one, two = splat(0.0), splat(1.0), splat(2.0)
    n_blocks = (size + LANES - 1) // LANES
    for block in range(n_blocks * part // n_parts, n_blocks * (part + 1) // n_parts):
        sources = order[block * LANES : (block + 1) * LANES]
        now, before = 0, size * LANES
        rim, end = 0, size if small else len(sources)
        for lane, source in enumerate(sources):
            # The first step computes 2N (e / 2) - 0, and the half is put right after it.
            state[source * LANES + lane] = 0.5
            if not small:
                ball[lane], inside[source] = source, True
        store(moments, 0, one)
        for k in range(1, n_steps + 1):
            # T_k e is zero beyond k hops, so only the ball is visited.
            if end < size:
                rim, end = end, _grow(start, column, ball, inside, rim, end)
                if end == size:
                    for i in range(size):
                        ball[i] = i
            square, cross = zero, zero
            for i in range(end):
                u = np.uint32(ball[i])
                row = zero - load(state, before + np.int64(u) * LANES)
                for j in range(np.uint64(start[u]), np.uint64(start[u + np.uint32(1)])):
                    row = row + splat(entry[j]) * load(state, now + column[j] * LANES)
                store(state, before + np.int64(u) * LANES, row)
                square = square + row * row
                cross = cross + row * load(state, now + np.int64(u) * LANES)
            if k == 1:
                for lane, source in enumerate(sources):
                    state[source * LANES + lane] = 1.0
            # There are no loops, so T_1 is zero on the diagonal.
            store(moments, (2 * k - 1) * LANES, two * cross)
            store(moments, 2 * k * LANES, two * square - one)
            now, before = before, now
        for t in range(len(series)):
            value = zero
            for k in range(2 * n_steps, -1, -1):
                value = value + splat(series[t, k]) * load(moments, k * LANES)
            store(result, 0, value)
            for lane, source in enumerate(sources):
                out[source, t] = result[lane]
        for i in range(end):
            inside[ball[i]] = False
            store(state, ball[i] * LANES, zero)
            store(state, (size + ball[i]) * LANES, zero)


@kernel
def heat_diagonals(
    node_offsets: Array,
    edge_offsets: Array,
    edges: Array,
    weights: Array,
    times: Array,
    series: Array,
    graphs: Array,
    part: int,
    n_parts: int,
    out: Array,
) -> None:
    """Write the signatures of the listed graphs; of each, only that part of its nodes."""
    decay = np.exp(-times)
    for g in graphs:
        first, n = node_offsets[g], node_offsets[g + 1] - node_offsets[g]
        low, high = edge_offsets[g], edge_offsets[g + 1]
        start, column, entry, image, share = _reduce(n, edges[low:high], weights[low:high])
        reduced = np.full((len(start) - 1, len(times)), np.nan)
        _diagonal(start, column, entry, series, part, n_parts, reduced)
        for u in range(n):
            for t in range(len(times)):
                if image[u] < 0:
                    out[first + u, t] = 1.0
                elif not np.isnan(reduced[image[u], t]):
                    out[first + u, t] = share[u] * reduced[image[u], t] + (1.0 - share[u]) * decay[t]


@kernel
def estimate_work(n: int, edges: Array, weights: Array, n_steps: int) -> float:
    """Estimate the multiply-adds for one graph from the balls around a few evenly spaced blocks."""
    start, column, _, _, _ = _reduce(n, edges, weights)
    size = len(start) - 1
    order = _cluster(start, column)
    ball = np.empty(size, np.int32)
    n_blocks = (size + LANES - 1) // LANES
    n_samples = min(n_blocks, 5)
    work = 0.0
    for sample in range(n_samples):
        block = (2 * sample + 1) * n_blocks // (2 * n_samples)
        inside = np.zeros(size, np.bool_)
        rim, end, cost = 0, 0, 0.0
        for source in order[block * LANES : (block + 1) * LANES]:
            ball[end], inside[source] = source, True
            end += 1
        for k in range(n_steps):
            for i in range(rim, end):
                cost += start[ball[i] + 1] - start[ball[i]] + 3
            if rim == end or end == size:
                work += cost * (n_steps - k)
                break
            rim, end = end, _grow(start, column, ball, inside, rim, end)
            work += cost
    return work * LANES * n_blocks / max(n_samples, 1)
