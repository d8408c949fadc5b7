"""PersLay in one pass over the points, on the CPU.

Output i of a channel depends on centre i alone. So the same pass that pools the values can pool
their derivatives by the centres, and the backward pass never sees a point.
"""

import numpy as np

from .._core.arrays import Array
from .._core.jit import lean_helper, lean_kernel
from .._core.simd import FLOAT_LANES as LANES
from .._core.simd import exp2, if_greater, load, log, splat, store
from ._formulas import GAUSSIAN, KMAX, LINE, LOGSUM, MEAN, SUM, TENT, Recipe

f32 = np.float32
Lanes = tuple  # Of vectors: a value, and its derivatives by the up to three coordinates of the centre.


@lean_helper
def _evaluate(transform: int, x: np.float32, y: np.float32, centre: Lanes, rate: np.float32) -> Lanes:
    """Apply the transform. The Gaussian's derivatives lack their factor 1 / tau**2."""
    zero, one = splat(f32(0)), splat(f32(1))
    if transform == GAUSSIAN:
        dx, dy = splat(x) - centre[0], splat(y) - centre[1]
        value = exp2((dx * dx + dy * dy) * splat(rate))
        return value, value * dx, value * dy, zero
    if transform == LINE:
        return centre[0] * splat(x) + centre[1] * splat(y) + centre[2], splat(x), splat(y), one
    peak, height = ((x + y) * f32(0.5), abs(y - x) * f32(0.5)) if transform == TENT else (x, y)
    away = centre[0] - splat(peak)
    value = splat(height) - abs(away)
    slope = if_greater(away, zero, zero - one, if_greater(zero, away, one, zero))
    return if_greater(value, zero, value, zero), if_greater(value, zero, slope, zero), zero, zero


@lean_helper
def _choose(new: Lanes, old: Lanes, first: Lanes, second: Lanes) -> Lanes:
    """Take ``first`` in the lanes where the new value is the larger, and ``second`` in the others."""
    return (
        if_greater(new[0], old[0], first[0], second[0]),
        if_greater(new[0], old[0], first[1], second[1]),
        if_greater(new[0], old[0], first[2], second[2]),
        if_greater(new[0], old[0], first[3], second[3]),
    )


@lean_helper
def _times(lanes: Lanes, factor: Lanes) -> Lanes:
    return lanes[0] * factor, lanes[1] * factor, lanes[2] * factor, lanes[3] * factor


@lean_helper
def _load4(array: Array, at: int, step: int) -> Lanes:
    return load(array, at), load(array, at + step), load(array, at + 2 * step), load(array, at + 3 * step)


@lean_helper
def _store4(array: Array, at: int, step: int, lanes: Lanes) -> None:
    store(array, at, lanes[0])
    store(array, at + step, lanes[1])
    store(array, at + 2 * step, lanes[2])
    store(array, at + 3 * step, lanes[3])


def new_room(n_rows: int, centers: Array, offsets: Array, recipe: Recipe) -> tuple[Array, ...]:
    """Return the memory of `pool`. The first array is its output.

    That has the axes (row, channel, value or derivative, centre), the centres padded to whole vectors.
    """
    n_channels, q, _ = centers.shape
    padded = np.zeros((n_channels, 4, -(-q // LANES) * LANES), np.float32)
    longest = np.diff(offsets).max(initial=0)
    leaders = np.empty((min(recipe.k, longest), 4, LANES), np.float32)
    return np.empty((n_rows, *padded.shape), np.float32), padded, np.ones(longest, np.float32), leaders


@lean_kernel
def pool(
    points: Array,
    offsets: Array,
    rows: Array,
    centers: Array,
    tau: Array,
    recipe: Recipe,
    room: tuple[Array, ...],
) -> None:
    """Pool the listed samples into ``room``, which `new_room` made."""
    out, padded, weight, leaders = room
    transform, pooling, k, power = recipe
    if not (GAUSSIAN <= transform <= LINE and SUM <= pooling <= KMAX):
        raise ValueError("The fused kernel does not know this formula.")
    n_channels, q, n_coordinates = centers.shape
    width = out.shape[3]
    for c in range(n_channels):
        for i in range(q):
            for j in range(n_coordinates):
                padded[c, j, i] = centers[c, i, j]
    zero, one = splat(f32(0)), splat(f32(1))
    nothing, lowest = (zero, zero, zero, zero), (splat(f32(-np.inf)), zero, zero, zero)
    for r in range(len(rows)):
        for c in range(n_channels):
            first = offsets[rows[r] * n_channels + c]
            count = offsets[rows[r] * n_channels + c + 1] - first
            own = points[first : first + count]
            rate = f32(-0.7213475204 / (tau[c] * tau[c]))  # log2(e) / 2
            if power != 0:
                for p in range(count):
                    weight[p] = (
                        abs(own[p, 1] - own[p, 0]) if power == 1 else abs(own[p, 1] - own[p, 0]) ** power
                    )
            for block in range(0, width, LANES):
                centre, total = _load4(padded, 4 * c * width + block, width), nothing
                if pooling != KMAX:
                    for p in range(count):
                        new = _evaluate(transform, own[p, 0], own[p, 1], centre, rate)
                        new = _times(new, splat(weight[p]))
                        total = (total[0] + new[0], total[1] + new[1], total[2] + new[2], total[3] + new[3])
                elif count >= k:
                    total = lowest
                    for place in range(k - 1):
                        _store4(leaders, 4 * LANES * place, LANES, lowest)
                    for p in range(count):
                        new = _evaluate(transform, own[p, 0], own[p, 1], centre, rate)
                        new = _times(new, splat(weight[p]))
                        for place in range(k - 1):  # Insert among the k - 1 largest; one drops out.
                            old = _load4(leaders, 4 * LANES * place, LANES)
                            _store4(leaders, 4 * LANES * place, LANES, _choose(new, old, new, old))
                            new = _choose(new, old, old, new)
                        total = _choose(new, total, new, total)
                value, slope = total[0], one
                if pooling == MEAN:
                    slope = splat(f32(1 / max(count, 1)))
                    value = value * slope
                elif pooling == LOGSUM:
                    slope, size = one / (one + abs(value)), log(one + abs(value))
                    value = if_greater(zero, value, zero - size, size)
                if transform == GAUSSIAN:
                    slope = slope * splat(f32(1 / (tau[c] * tau[c])))
                total = (value, total[1] * slope, total[2] * slope, total[3] * slope)
                _store4(out, 4 * (r * n_channels + c) * width + block, width, total)


@lean_kernel
def _log_sums(points: Array, offsets: Array, rows: Array, centers: Array, tau: Array, out: Array) -> None:
    n_channels, _, width = centers.shape
    for slot in range(len(rows) * n_channels):
        c = slot % n_channels
        segment = rows[slot // n_channels] * n_channels + c
        rate = splat(f32(-0.7213475204 / (tau[c] * tau[c])))
        for block in range(0, width, LANES):
            x, y = load(centers, 2 * c * width + block), load(centers, (2 * c + 1) * width + block)
            total = splat(f32(0))
            for p in range(offsets[segment], offsets[segment + 1]):
                dx, dy = splat(points[p, 0]) - x, splat(points[p, 1]) - y
                total = total + exp2((dx * dx + dy * dy) * rate)
            store(out, slot * width + block, log(splat(f32(1)) + total))


def gaussian_log_sums(points: Array, offsets: Array, rows: Array, centers: Array, tau: Array) -> Array:
    """Return what `pool` gives for the default layer, without derivatives.

    This is all that a kernel head needs, and it compiles in a fraction of the time.
    """
    n_channels, q, _ = centers.shape
    padded = np.zeros((n_channels, 2, -(-q // LANES) * LANES), np.float32)
    padded[:, :, :q] = centers.transpose(0, 2, 1)
    out = np.empty((len(rows), n_channels, padded.shape[2]), np.float32)
    _log_sums(points, offsets, rows, padded, tau, out)
    return out[:, :, :q]
