"""Tell rounding noise from a signal, before a model scales it up to one.

Users' numbers have often passed through float32. What is computed from them is judged against the
size of what went into it, so their units play no part.
"""

import numpy as np

from .._core.arrays import Array

# What a few operations in float32, and in float64, may add, as a share of the largest operand.
SINGLE_NOISE = 1e-6
DOUBLE_NOISE = 1e-9
# What may be left of terms that cancel, as a share of their size. They may have lost a larger offset.
CANCELLATION = 1e-5


def denoised(total: Array, size: Array) -> Array:
    """Return signed sums, or 0 where one is noise beside ``size``, the sum of its absolute terms."""
    return np.where(np.abs(total) <= CANCELLATION * size, 0.0, total)


def levelled(values: Array, offsets: Array) -> Array:
    """Make all of a graph's values equal where they differ by noise alone, as sums normalised to 1 do."""
    counts = np.diff(offsets)
    starts, counts = offsets[:-1][counts > 0], counts[counts > 0]
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    equal = high - low <= SINGLE_NOISE * np.abs(high)
    return np.where(equal.repeat(counts), high.repeat(counts), values)


def usual_values(values: Array, noise: Array) -> Array:
    """Return, for each column, the value that most rows have up to their ``noise``, or else NaN."""
    median, typical_noise = np.median(values, axis=0), np.median(noise, axis=0)
    usual = np.where(np.abs(median) <= typical_noise, 0.0, median)
    return np.where((np.abs(values - usual) <= noise).mean(0) > 0.5, usual, np.nan)
