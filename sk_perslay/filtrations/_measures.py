"""Kernels for measures of graph structure. They read the sorted neighbour lists of a run of graphs."""

import numpy as np

from .._core.arrays import Array
from .._core.jit import lean_helper, lean_kernel

_ONE = np.uint64(1)


@lean_kernel
def _peel(start: Array, neighbours: Array, first: Array, order: Array, place: Array, degree: Array) -> None:
    for u in range(len(degree)):
        place[u] = first[degree[u] + 1]
        order[place[u]] = u
        first[degree[u] + 1] += 1
    for i in range(len(degree)):
        u = order[i]
        for v in neighbours[start[u] : start[u + 1]]:
            if degree[v] > degree[u]:
                # Move v to the front of its bucket, and the bucket's border past it.
                front = order[first[degree[v]]]
                order[place[v]], order[place[front]] = front, v
                place[v], place[front] = place[front], place[v]
                first[degree[v]] += 1
                degree[v] -= 1


def core_numbers(start: Array, neighbours: Array) -> Array:
    """Peel nodes off in the order of their remaining degree (Batagelj and Zaversnik)."""
    degree = np.diff(start)
    first = np.bincount(degree + 2, minlength=2).cumsum()
    _peel(start, neighbours, first, np.empty_like(degree), np.empty_like(degree), degree)
    return degree


@lean_kernel
def count_triangles(start: Array, neighbours: Array, edges: Array, out: Array) -> None:
    """Write the number of triangles on each edge, in time that follows the smaller degree of its ends."""
    for e in range(len(edges)):
        u, v = edges[e, 0], edges[e, 1]
        if start[u + 1] - start[u] > start[v + 1] - start[v]:
            u, v = v, u
        count, low, stop = 0, start[v], start[v + 1]
        for w in neighbours[start[u] : start[u + 1]]:
            # Look ahead in doubling strides, since in a dense graph the next match is near.
            high, stride = low, 1
            while high < stop and neighbours[high] < w:
                low, high, stride = high + 1, high + stride, 2 * stride
            high = min(high, stop)
            while low < high:
                middle = (low + high) // 2
                if neighbours[middle] < w:
                    low = middle + 1
                else:
                    high = middle
            if low < stop and neighbours[low] == w:
                count, low = count + 1, low + 1
        out[e] = count


@lean_helper
def _count_bits(bits: np.uint64) -> np.int64:
    bits -= (bits >> _ONE) & np.uint64(0x5555555555555555)
    bits = (bits & np.uint64(0x3333333333333333)) + ((bits >> np.uint64(2)) & np.uint64(0x3333333333333333))
    bits = (bits + (bits >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((bits * np.uint64(0x0101010101010101)) >> np.uint64(56))


@lean_kernel
def _search(
    offsets: Array,
    start: Array,
    neighbours: Array,
    part: int,
    n_parts: int,
    words: Array,
    queues: Array,
    out: Array,
) -> None:
    """Run 64 breadth-first searches at once, one in each bit of a word."""
    seen, front, new, active, touched = words[0], words[1], words[2], queues[0], queues[1]
    for g in range(len(offsets) - 1):
        n_blocks = (offsets[g + 1] - offsets[g] + 63) // 64
        for block in range(n_blocks * part // n_parts, n_blocks * (part + 1) // n_parts):
            for node in range(offsets[g], offsets[g + 1]):
                seen[node] = 0
            source = offsets[g] + 64 * block
            n_active, distance = min(64, offsets[g + 1] - source), 0
            for bit in range(n_active):
                active[bit] = source + bit
                seen[source + bit] = front[source + bit] = _ONE << np.uint64(bit)
            while n_active:
                distance += 1
                n_touched = 0
                for i in range(n_active):
                    u = active[i]
                    for j in range(np.uint64(start[u]), np.uint64(start[u + _ONE])):
                        v = neighbours[j]
                        fresh = front[u] & ~seen[v]
                        if fresh:
                            if not new[v]:
                                touched[n_touched] = v
                                n_touched += 1
                            new[v] |= fresh
                for i in range(n_touched):
                    v = touched[i]
                    front[v] = new[v]
                    seen[v] |= new[v]
                    new[v] = 0
                    count = _count_bits(front[v])
                    out[v, 0] += count
                    out[v, 1] += count * distance
                active, touched, n_active = touched, active, n_touched


def distance_sums(offsets: Array, start: Array, neighbours: Array, part: int, n_parts: int) -> Array:
    """Return, for each node, how many of one part of the other nodes it reaches, and its distances' sum."""
    words, queues = np.zeros((3, offsets[-1]), np.uint64), np.empty((2, np.diff(offsets).max()), np.uint32)
    out = np.zeros((offsets[-1], 2), np.int64)
    _search(offsets, start, neighbours, part, n_parts, words, queues, out)
    return out


@lean_kernel
def pagerank(offsets: Array, start: Array, neighbours: Array, sent: Array, out: Array) -> None:
    for g in range(len(offsets) - 1):
        first, last = offsets[g], offsets[g + 1]
        for u in range(first, last):
            out[u] = 1.0 / (last - first)
        for _ in range(180):  # 0.85**180 < 1e-12
            spread = 0.15
            for u in range(first, last):
                degree = start[u + 1] - start[u]
                sent[u] = 0.85 * out[u] / max(degree, 1)
                spread += sent[u] if degree == 0 else 0.0
            for u in range(first, last):
                received = spread / (last - first)
                for j in range(start[u], start[u + 1]):
                    received += sent[neighbours[j]]
                out[u] = received


@lean_kernel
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
