"""Kernels for the diagonal of exp(-tL).

With N = I - L, exp(-tL) = sum_k c_k T_k(N) in Chebyshev polynomials. The recurrence runs on 16
unit vectors at a time. Entry i of the diagonals of T_2k and T_(2k-1) follows from inner products
of T_k e_i and T_(k-1) e_i, so k steps give 2k terms, and those serve every t.
"""

from typing import NamedTuple

import numpy as np

from .._core.arrays import Array, to_offsets
from .._core.jit import lean_helper, lean_kernel
from .._core.simd import DOUBLE_LANES as LANES
from .._core.simd import load, splat, store
from .._graph_tools.adjacency import weighted_lists
from .._graph_tools.chunks import Chunk

# Below this many nodes, finding the rows that are still zero costs more than it saves.
_SMALL = 48


class Reduced(NamedTuple):
    """2N in CSR form for smaller graphs, and each node's image in them and share of that image.

    The leaves of one node merge into a single leaf that has their total weight. What is
    orthogonal to that leaf has eigenvalue 1, so a leaf with the share s of the weight has the
    signature s * (the merged leaf's) + (1 - s) * exp(-t). Isolated nodes get the image -1.
    Columns are numbered within their graph.
    """

    offsets: Array
    start: Array
    column: Array
    entry: Array
    image: Array
    share: Array


def reduce(chunk: Chunk, weights: Array | None) -> Reduced:
    n, edges = chunk.node_offsets[-1], chunk.ends()
    if weights is not None:
        edges, weights = edges[weights > 0], weights[weights > 0]
    count = np.bincount(edges.ravel(), minlength=n)
    degree = count if weights is None else np.bincount(edges.ravel(), weights.repeat(2), n)
    ends = np.flatnonzero((count == 1)[edges.ravel()])
    leaves, partners = edges.ravel()[ends], edges.ravel()[ends ^ 1]
    chosen = np.empty(n, np.int64)
    chosen[partners] = leaves  # Any one of a node's leaves can stand for all.
    chosen = chosen[partners]
    kept, merged = count > 0, leaves != chosen
    kept[leaves[merged]] = False
    before = to_offsets(kept)
    image, total = np.where(kept, before[:-1], -1), degree.astype(np.float64)
    image[leaves] = image[chosen]
    np.add.at(total, chosen[merged], total[leaves[merged]])
    share = np.ones(n)
    share[leaves] = degree[leaves] / total[chosen]
    values = np.ones(len(edges)) if weights is None else weights
    values[ends // 2] = total[chosen]
    stays = np.ones(len(edges), bool)
    stays[ends[merged] // 2] = False
    rows = np.flatnonzero(stays)
    edges, scale = image.take(edges.take(rows, 0)), 1.0 / np.sqrt(total[kept])
    values = 2.0 * (values[rows] * scale[edges[:, 0]]) * scale[edges[:, 1]]
    offsets, (start, column, entry) = before[chunk.node_offsets], weighted_lists(len(scale), edges, values)
    column -= offsets[:-1].astype(np.uint32).repeat(np.diff(start[offsets]))
    return Reduced(offsets, start, column, entry, image, share)


@lean_kernel
def _cluster(offsets: Array, all_starts: Array, column: Array, all_placed: Array, orders: Array) -> None:
    for g in range(len(offsets) - 1):
        first, size, filled = offsets[g], offsets[g + 1] - offsets[g], 0
        start, placed, order = all_starts[first:], all_placed[first:], orders[first:]
        for seed in range(size if size > _SMALL else 0):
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


def _orders(graphs: Reduced) -> Array:
    """Order each graph's nodes so that each run of LANES lies close together and shares most of its ball."""
    offsets, sizes = graphs.offsets, np.diff(graphs.offsets)
    orders = (np.arange(offsets[-1]) - offsets[:-1].repeat(sizes)).astype(np.uint32)
    if sizes.max() > _SMALL:
        _cluster(offsets, graphs.start, graphs.column, np.zeros(len(orders), bool), orders)
    return orders


@lean_helper
def _grow(start: Array, column: Array, ball: Array, inside: Array, rim: int, end: int) -> int:
    """Add to the ball the neighbours of its rim, ``ball[rim:end]``, and return its new size."""
    size = end
    for i in range(rim, end):
        for j in range(start[ball[i]], start[ball[i] + 1]):
            if not inside[column[j]]:
                ball[size], inside[column[j]] = column[j], True
                size += 1
    return size


@lean_kernel
def _diagonals(
    matrices: tuple[Array, Array, Array, Array],
    series: Array,
    part: int,
    n_parts: int,
    scratch: tuple[Array, Array, Array, Array, Array, Array],
    out: Array,
) -> None:
    offsets, all_starts, column, entry = matrices
    orders, ball, inside, state, moments, result = scratch
    n_steps = series.shape[1] // 2
    zero, one, two = splat(0.0), splat(1.0), splat(2.0)
    for g in range(len(offsets) - 1):
        first, size = offsets[g], offsets[g + 1] - offsets[g]
        start, small = all_starts[first:], size <= _SMALL
        for i in range(size):
            ball[i] = i
        n_blocks = (size + LANES - 1) // LANES
        for block in range(n_blocks * part // n_parts, n_blocks * (part + 1) // n_parts):
            sources = orders[first + block * LANES : first + min((block + 1) * LANES, size)]
            now, before = 0, size * LANES
            rim, end = 0, size if small else len(sources)
            for lane in range(len(sources)):
                # The first step computes 2N (e / 2) - 0, and the half is put right after it.
                state[sources[lane] * LANES + lane] = 0.5
                if not small:
                    ball[lane], inside[sources[lane]] = sources[lane], True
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
                    u = ball[i]
                    row = zero - load(state, before + np.int64(u) * LANES)
                    j, stop = np.uint64(start[u]), np.uint64(start[u + np.uint32(1)])
                    while j < stop:  # On rows this short, a range is a few percent slower.
                        row = row + splat(entry[j]) * load(state, now + column[j] * LANES)
                        j += np.uint64(1)
                    store(state, before + np.int64(u) * LANES, row)
                    square = square + row * row
                    cross = cross + row * load(state, now + np.int64(u) * LANES)
                if k == 1:
                    for lane in range(len(sources)):
                        state[sources[lane] * LANES + lane] = 1.0
                # There are no loops, so T_1 is zero on the diagonal.
                store(moments, (2 * k - 1) * LANES, two * cross)
                store(moments, 2 * k * LANES, two * square - one)
                now, before = before, now
            for t in range(len(series)):
                value = zero
                for k in range(2 * n_steps, -1, -1):
                    value = value + splat(series[t, k]) * load(moments, k * LANES)
                store(result, 0, value)
                for lane in range(len(sources)):
                    out[first + sources[lane], t] = result[lane]
            for i in range(end):
                inside[ball[i]] = False
                store(state, ball[i] * LANES, zero)
                store(state, (size + ball[i]) * LANES, zero)


def _aligned_zeros(size: int) -> Array:
    buffer = np.zeros(size + 8)
    return buffer[-buffer.ctypes.data % 64 // 8 :][:size]


def write_signatures(
    graphs: Reduced, times: Array, series: Array, part: int, n_parts: int, out: Array
) -> None:
    """Write the signatures of one part of each graph's nodes."""
    size = np.diff(graphs.offsets).max()
    lists = (_orders(graphs), np.empty(size, np.uint32), np.zeros(size, bool))
    vectors = (_aligned_zeros(n_rows * LANES) for n_rows in (2 * size, series.shape[1], 1))
    # The last row stands for the isolated nodes.
    diagonals = np.full((graphs.offsets[-1] + 1, len(times)), np.nan)
    diagonals[-1] = 1.0
    _diagonals(graphs[:4], series, part, n_parts, (*lists, *vectors), diagonals)
    nodes = slice(None) if n_parts == 1 else np.flatnonzero(~np.isnan(diagonals[:, 0])[graphs.image])
    image, share = graphs.image[nodes], graphs.share[nodes]
    for column, decay in enumerate(np.exp(-times)):
        out[nodes, column] = share * diagonals[:, column][image] + (1.0 - share) * decay


@lean_kernel
def _most_work(
    start: Array, column: Array, sources: Array, n_steps: int, limit: float, ball: Array, inside: Array
) -> float:
    """Return the most multiply-adds that a row of sources needs in one lane. Stop once above ``limit``."""
    most = 0.0
    for row in range(len(sources)):
        rim, end, cost, work = 0, sources.shape[1], 0.0, 0.0
        for i in range(end):
            ball[i], inside[sources[row, i]] = sources[row, i], True
        for k in range(n_steps):
            for i in range(rim, end):
                cost += start[ball[i] + 1] - start[ball[i]] + 3
            if rim == end or end == len(ball) or k == n_steps - 1:
                work += cost * (n_steps - k)
                break
            rim, end = end, _grow(start, column, ball, inside, rim, end)
            work += cost
        for i in range(end):
            inside[ball[i]] = False
        most = max(most, work)
        if most > limit:
            break
    return most


def estimate_work(graph: Reduced, n_steps: int) -> float:
    """Estimate the multiply-adds for one graph from the balls around a few evenly spaced blocks."""
    size = graph.offsets[-1]
    order, ball, inside = _orders(graph), np.empty(size, np.uint32), np.zeros(size, bool)
    n_blocks = (size + LANES - 1) // LANES
    n_samples, work = min(n_blocks, 5), 0.0
    for sample in range(n_samples):
        block = (2 * sample + 1) * n_blocks // (2 * n_samples)
        sources = order[block * LANES : (block + 1) * LANES].reshape(1, -1)
        work += _most_work(graph.start, graph.column, sources, n_steps, np.inf, ball, inside)
    return float(work * LANES * n_blocks / max(n_samples, 1))


def exceeds(graph: Reduced, n_steps: int, max_work: float) -> bool:
    """Whether one graph would need more than ``max_work``, if every node were as costly as its worst.

    Unlike the estimate, this does not depend on how the nodes are numbered.
    """
    size = graph.offsets[-1]
    sources, limit = np.arange(size, dtype=np.uint32).reshape(-1, 1), max_work / max(size, 1)
    scratch = (np.empty(size, np.uint32), np.zeros(size, bool))
    return bool(_most_work(graph.start, graph.column, sources, n_steps, limit, *scratch) > limit)
