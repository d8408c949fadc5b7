"""One round of Weisfeiler-Leman colour refinement, on hashes."""

import numpy as np

from .arrays import Array
from .hashing import mix
from .jit import kernel


@kernel
def refine_nodes(edges: Array, colours: Array, out: Array) -> None:
    """Hash each node's colour with the multiset of its neighbours' colours, taken as a sum of hashes."""
    out[:] = 0
    for e in range(len(edges)):
        out[edges[e, 0]] += mix(colours[edges[e, 1]])
        out[edges[e, 1]] += mix(colours[edges[e, 0]])
    for u in range(len(out)):
        out[u] = mix(mix(colours[u] ^ np.uint64(1)) * np.uint64(3) + out[u])
