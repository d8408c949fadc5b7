"""One round of Weisfeiler-Leman colour refinement, on hashes."""

import numpy as np

from .._core.arrays import Array
from .._core.hashing import mix
from .._core.jit import lean_kernel

NO_EDGE_COLOURS = np.empty(0, np.uint64)


@lean_kernel
def refine_nodes(edges: Array, edge_colours: Array, directed: bool, colours: Array, out: Array) -> None:
    """Hash each node's colour with the multiset of its neighbours' colours, taken as a sum of hashes.

    Unless ``edge_colours`` is empty, a neighbour counts together with the edge that leads to it.
    If the edges are ``directed``, it also counts whether that edge comes or goes.
    """
    incoming = np.uint64(0xD1B54A32D192ED03) * np.uint64(directed)
    for u in range(len(out)):
        out[u] = 0
    for e in range(len(edges)):
        # An edge's colour is scrambled first, or it could swap places with the neighbour's.
        bond = mix(edge_colours[e]) if len(edge_colours) else np.uint64(0)
        out[edges[e, 0]] += mix(colours[edges[e, 1]] + bond)
        out[edges[e, 1]] += mix(colours[edges[e, 0]] + bond + incoming)
    for u in range(len(out)):
        out[u] = mix(mix(colours[u] ^ np.uint64(1)) * np.uint64(3) + out[u])
