"""Hashes that are the same on every machine and in every release. Stored models depend on them."""

import hashlib

import numpy as np

from .arrays import Array
from .jit import lean_helper


@lean_helper
def mix(value: np.uint64) -> np.uint64:
    """Scramble 64 bits one to one (the SplitMix64 finaliser)."""
    value = value + np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ (value >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    value = (value ^ (value >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return value ^ (value >> np.uint64(31))


def coded(labels: Array) -> tuple[list[str], Array]:
    """Return the texts of the distinct labels of a column, and each label's position among them."""
    if labels.dtype == object:
        position: dict[str, int] = {}
        codes = [position.setdefault(str(label), len(position)) for label in labels]
        return list(position), np.array(codes, dtype=np.int64)
    if labels.dtype.kind == "i" and len(labels) and labels.min() >= 0 and labels.max() < len(labels):
        present = np.bincount(labels) > 0  # No sorting is needed.
        return list(map(str, np.flatnonzero(present))), (present.cumsum() - 1)[labels]
    distinct = np.unique(labels)
    return list(map(str, distinct)), np.searchsorted(distinct, labels)


def hash_rows(labels: Array) -> Array:
    """Return one uint64 per row of labels. A label counts by its text, so 7 and "7" agree."""
    result = np.zeros(len(labels), dtype=np.uint64)
    for column in labels.T:
        texts, codes = coded(column)
        digests = b"".join(hashlib.blake2b(text.encode(), digest_size=8).digest() for text in texts)
        result = result * np.uint64(0x100000001B3) + np.frombuffer(digests, dtype="<u8")[codes]
    return result
