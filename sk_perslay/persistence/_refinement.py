"""Kernels for k-FWL colour refinement.

A colour is a 64-bit hash of its signature, so it means the same in every graph. A multiset is
hashed as the sum of its members' hashes. Tuple (v_0, ..., v_(k-1)) has the index sum v_i n**i.
"""

import numpy as np

from .._core.arrays import Array
from .._core.hashing import mix
from .._core.jit import kernel


@kernel
def initial_colours(edges: Array, labels: Array, k: int, out: Array) -> None:
    """Colour each tuple by its labels, and by which of its positions are equal or adjacent."""
    n = len(labels)
    relation = np.zeros((n, n), np.uint8)
    for e in range(len(edges)):
        relation[edges[e, 0], edges[e, 1]] = relation[edges[e, 1], edges[e, 0]] = 1
    for u in range(n):
        relation[u, u] = 2
    members = np.empty(k, np.int64)
    for index in range(len(out)):
        colour, rest = np.uint64(0), index
        for i in range(k):
            members[i], rest = rest % n, rest // n
            colour = mix(colour ^ labels[members[i]])
            for j in range(i):
                colour = mix(colour + np.uint64(relation[members[j], members[i]]))
        out[index] = colour


@kernel
def refine_tuples(n: int, k: int, colours: Array, out: Array) -> None:
    stride, base = np.empty(k, np.int64), np.empty(k, np.int64)
    for i in range(k):
        stride[i] = n**i
    for index in range(len(out)):
        for i in range(k):
            base[i] = index - index // stride[i] % n * stride[i]
        multiset = np.uint64(0)
        for x in range(n):
            ordered = np.uint64(0)
            for i in range(k):
                ordered = mix(ordered ^ colours[base[i] + x * stride[i]])
            multiset += ordered
        out[index] = mix(mix(colours[index]) ^ multiset)
