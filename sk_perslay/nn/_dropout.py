"""Dropout masks that follow from a seed and a step, so that torch and compiled code draw the same ones."""

from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.hashing import mix
from .._core.jit import lean_kernel

INPUT = np.int64(-1)  # No Python literal, for which numba would compile a copy.


@lean_kernel
def drop(values: Array, rate: float, seed: int, step: int, layer: Any) -> None:
    """Apply, in place, the mask of one step for a hidden ``layer`` or the INPUT."""
    if rate == 0:
        return
    key = mix(mix(np.uint64(seed)) + np.uint64(step))
    salt = np.uint32(key if layer == INPUT else mix(key + np.uint64(layer)))
    limit, gain = np.uint32(rate * 2.0**32), np.float32(1 / (1 - rate))
    for i in range(len(values)):
        bits = np.uint32(np.uint32(i) * np.uint32(0x9E3779B1) + salt)
        bits = np.uint32((bits ^ (bits >> np.uint32(16))) * np.uint32(0x21F0AAAD))
        bits = np.uint32((bits ^ (bits >> np.uint32(15))) * np.uint32(0x735A2D97))
        values[i] = values[i] * gain if bits >= limit else np.float32(0)
