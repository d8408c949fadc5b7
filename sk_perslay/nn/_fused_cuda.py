"""PersLay in one pass over the points, as a Triton kernel. See the CPU kernel for the idea.

This module is imported only for tensors on a CUDA device.
"""

import torch
import triton
import triton.language as tl
from torch import Tensor

from ._formulas import GAUSSIAN, KMAX, LINE, LOGSUM, MEAN, SUM, TENT, Recipe

_GAUSSIAN, _TENT, _LINE = tl.constexpr(GAUSSIAN), tl.constexpr(TENT), tl.constexpr(LINE)
_MEAN, _LOGSUM, _KMAX = tl.constexpr(MEAN), tl.constexpr(LOGSUM), tl.constexpr(KMAX)


@triton.jit
def _pool(
    points: tl.tensor,
    offsets: tl.tensor,
    rows: tl.tensor,
    centers: tl.tensor,
    tau: tl.tensor,
    out: tl.tensor,
    N_CHANNELS: tl.constexpr,
    Q: tl.constexpr,
    N_COORDINATES: tl.constexpr,
    TRANSFORM: tl.constexpr,
    POOLING: tl.constexpr,
    POWER: tl.constexpr,
    POINTS: tl.constexpr,
    CENTERS: tl.constexpr,
) -> None:
    slot = tl.program_id(0).to(tl.int64)
    channel = slot % N_CHANNELS
    segment = tl.load(rows + slot // N_CHANNELS) * N_CHANNELS + channel
    first, last = tl.load(offsets + segment), tl.load(offsets + segment + 1)
    i = tl.program_id(1) * CENTERS + tl.arange(0, CENTERS)
    centre = centers + (channel * Q + i) * N_COORDINATES
    c0 = tl.load(centre, mask=i < Q, other=0.0)[None, :]
    c1 = tl.load(centre + 1 % N_COORDINATES, mask=i < Q, other=0.0)[None, :]
    c2 = tl.load(centre + 2 % N_COORDINATES, mask=i < Q, other=0.0)[None, :]
    precision = 1.0 / (tl.load(tau + channel) * tl.load(tau + channel))
    zero = tl.zeros((POINTS, CENTERS), tl.float32)
    total, t0, t1, t2 = zero, zero, zero, zero
    if POOLING == _KMAX:
        total = zero - float("inf")
    for start in range(first, last, POINTS):
        p = start + tl.arange(0, POINTS)
        real = (p < last)[:, None]
        x = tl.load(points + 2 * p, mask=p < last, other=0.0)[:, None]
        y = tl.load(points + 2 * p + 1, mask=p < last, other=0.0)[:, None]
        if TRANSFORM == _GAUSSIAN:
            value = tl.exp(-0.5 * precision * ((x - c0) * (x - c0) + (y - c1) * (y - c1)))
            d0, d1, d2 = value * (x - c0) * precision, value * (y - c1) * precision, zero
        elif TRANSFORM == _LINE:
            value = c0 * x + c1 * y + c2
            d0, d1, d2 = zero + x, zero + y, zero + 1.0
        else:
            if TRANSFORM == _TENT:
                away, height = c0 - 0.5 * (x + y), 0.5 * tl.abs(y - x)
            else:
                away, height = c0 - x, y
            value = tl.maximum(height - tl.abs(away), 0.0)
            d0, d1, d2 = (
                tl.where(value > 0, (away < 0).to(tl.float32) - (away > 0).to(tl.float32), 0.0),
                zero,
                zero,
            )
        weight = real.to(tl.float32)
        if POWER != 0:
            weight = weight * tl.exp(POWER * tl.log(tl.abs(y - x)))
        value, d0, d1, d2 = value * weight, d0 * weight, d1 * weight, d2 * weight
        if POOLING == _KMAX:
            better = real & (value > total)
            total, t0 = tl.where(better, value, total), tl.where(better, d0, t0)
            t1, t2 = tl.where(better, d1, t1), tl.where(better, d2, t2)
        else:
            total, t0, t1, t2 = total + value, t0 + d0, t1 + d1, t2 + d2
    if POOLING == _KMAX:
        winner = (tl.arange(0, POINTS)[:, None] == tl.argmax(total, 0)[None, :]) & (last > first)
        total, t0 = tl.where(winner, total, 0.0), tl.where(winner, t0, 0.0)
        t1, t2 = tl.where(winner, t1, 0.0), tl.where(winner, t2, 0.0)
    pooled = tl.sum(total, 0)
    slope = tl.zeros((CENTERS,), tl.float32) + 1.0
    if POOLING == _MEAN:
        slope = slope / tl.maximum(last - first, 1).to(tl.float32)
        pooled = pooled * slope
    elif POOLING == _LOGSUM:
        slope = slope / (1.0 + tl.abs(pooled))
        pooled = tl.where(pooled < 0, -1.0, 1.0) * tl.log(1.0 + tl.abs(pooled))
    target = out + slot * 4 * Q + i
    tl.store(target, pooled, mask=i < Q)
    tl.store(target + Q, tl.sum(t0, 0) * slope, mask=i < Q)
    tl.store(target + 2 * Q, tl.sum(t1, 0) * slope, mask=i < Q)
    tl.store(target + 3 * Q, tl.sum(t2, 0) * slope, mask=i < Q)


def pool(
    points: Tensor, offsets: Tensor, rows: Tensor, centers: Tensor, tau: Tensor, recipe: Recipe
) -> Tensor:
    """Return (row, channel, value or derivative, centre). Of the k-max poolings it has only the largest."""
    if not (GAUSSIAN <= recipe.transform <= LINE and SUM <= recipe.pooling <= KMAX):
        raise ValueError("The fused kernel does not know this formula.")
    n_channels, q, n_coordinates = centers.shape
    out = centers.new_empty(len(rows), n_channels, 4, q)
    if out.numel():
        with torch.cuda.device(centers.device):
            _pool[len(rows) * n_channels, triton.cdiv(q, 16)](
                points, offsets, rows, centers, tau, out, n_channels, q, n_coordinates,
                recipe.transform, recipe.pooling, recipe.power, 32, 16,
            )  # fmt: skip
    return out
