"""Hashes that are the same on every machine and in every release. Stored models depend on them."""

import hashlib

import numpy as np

from .arrays import Array
from .jit import inline


@inline
def mix(value: np.uint64) -> np.uint64:
    """Scramble 64 bits one to one (the SplitMix64 finaliser)."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def hash_rows(labels: Array) -> Array:
    """Return one uint64 per row of labels. A label counts by its text, so 7 and "7" agree."""
    result = np.zeros(len(labels), dtype=np.uint64)
    for column in labels.T:
        distinct, codes = np.unique(column, return_inverse=True)
        digests = b"".join(hashlib.blake2b(str(label).encode(), digest_size=8).digest() for label in distinct)
        result = result * np.uint64(0x100000001B3) + np.frombuffer(digests, dtype="<u8")[codes]
    return result
