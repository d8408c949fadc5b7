"""Random graphs whose classes differ only in the length of their cycles."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .._core.arrays import Array, owners, to_offsets
from .._core.checks import check_int, check_real
from .._core.jit import kernel
from ..containers import Graphs, assemble


@kernel
def _draw_edges(n_nodes: Array, long: Array, offsets: Array, uniform: Array, edges: Array) -> None:
    for g in range(len(n_nodes)):
        n, first = n_nodes[g], offsets[g]
        distance = np.zeros((n, n), np.int64)
        for v in range(1, n):
            parent = v - 1 - int(uniform[first + v - 1] * min(v, 3))
            edges[first + v - 1, 0], edges[first + v - 1, 1] = parent, v
            for u in range(v):
                distance[u, v] = distance[v, u] = distance[u, parent] + 1
        # A tree of 20 nodes drawn so has a path of 7 edges or more, hence 6 or more pairs to choose from.
        low, high = (5, n) if long[g] else (2, 3)
        pairs = [(u, v) for v in range(n) for u in range(v) if low <= distance[u, v] <= high]
        for e in range(first + n - 1, offsets[g + 1]):
            edges[e, 0], edges[e, 1] = pairs.pop(int(uniform[e] * len(pairs)))


def make_graph_classification(
    n_samples: int = 100, *, flip_y: float = 0.0, random_state: Any = None
) -> tuple[Graphs, Array]:
    """Draw graphs of two classes that differ in topology and not in size.

    Each graph is a random tree on 20 to 36 nodes with 2 to 5 extra edges. In class 0 each extra
    edge joins nodes 2 or 3 steps apart in the tree, and in class 1 nodes 5 or more steps apart.
    The class is a fair coin that is independent of the node and edge counts, and the samples are
    independent of one another, as the error bounds assume.

    Parameters
    ----------
    n_samples : int
        The number of graphs.
    flip_y : float
        The probability that a label is turned into the other. It is the least possible error,
        and 0.5 gives random labels.
    random_state : int, RandomState or None
        The same value gives the same graphs and labels.

    Returns
    -------
    X : Graphs
    y : ndarray of shape (n_samples,)
    """
    n_samples = check_int("n_samples", n_samples)
    flip_y = check_real("flip_y", flip_y, 0, 1, "[]")
    rng = check_random_state(random_state)
    y = rng.randint(2, size=n_samples)
    n_nodes = rng.randint(20, 37, size=n_samples)
    offsets = to_offsets(n_nodes - 1 + rng.randint(2, 6, size=n_samples))
    edges = np.empty((offsets[-1], 2), np.int64)
    _draw_edges(n_nodes, y, offsets, rng.random_sample(len(edges)), edges)
    graphs = Graphs._checked(assemble(n_nodes, owners(offsets), edges))
    return graphs, y ^ (rng.random_sample(n_samples) < flip_y)
