"""Persistence of the clique complex."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .._core.arrays import Array
from .._core.checks import check_int
from .._core.jit import kernel
from .._core.state import public
from .._graph_tools.adjacency import neighbour_lists
from .._graph_tools.credit import Shape
from ..containers import Diagrams, as_filtrations
from ._graph import PersistenceStep
from ._gudhi import Pairs, ordinary_pairs, through_gudhi
from ._native import Rules
from ._shapes import search_shapes


@kernel
def _count_cliques(start: Array, neighbours: Array, max_size: int, limit: int) -> int:
    """Count the cliques of up to ``max_size`` nodes, and stop once there are more than ``limit``."""
    n = len(start) - 1
    # depth[v] says to how many of the first nodes of the current clique v is a later neighbour.
    depth, clique, cursor = np.zeros(n, np.int64), np.empty(max_size, np.int64), np.empty(max_size, np.int64)
    count = 0
    for root in range(n):
        size, new = 0, root
        while count <= limit and (size or new >= 0):
            if new >= 0:
                count += 1
                if size + 1 < max_size:
                    clique[size], cursor[size] = new, start[new]
                    for v in neighbours[start[new] : start[new + 1]]:
                        depth[v] += depth[v] == size and _later(start, v, new)
                    size += 1
                new = -1
            elif cursor[size - 1] < start[clique[size - 1] + 1]:
                v = neighbours[cursor[size - 1]]
                cursor[size - 1] += 1
                new = v if depth[v] == size else -1
            else:
                for v in neighbours[start[clique[size - 1]] : start[clique[size - 1] + 1]]:
                    depth[v] -= depth[v] == size
                size -= 1
    return count


@kernel
def _later(start: Array, v: int, u: int) -> bool:
    """Order the nodes by degree, so that a hub has few later neighbours."""
    return (start[v + 1] - start[v], np.int64(v)) > (start[u + 1] - start[u], np.int64(u))


@public
class CliquePersistence(PersistenceStep):
    """Compute the ordinary persistence of the clique complex, through gudhi.

    A clique enters with its last edge. Unlike in `GraphPersistence`, triangles fill cycles.
    The channels are H0, H1 and so on, with coefficients modulo 2.

    Parameters
    ----------
    max_dimension : int
        The highest dimension of homology. It needs cliques of ``max_dimension + 2`` nodes.
    max_simplices : int
        Refuse, before building anything, a graph with more cliques than this.
    orientation, essential, min_persistence, min_relative_persistence, n_jobs, verbose
        As in `GraphPersistence`.
    """

    def __init__(
        self,
        max_dimension: int = 1,
        *,
        max_simplices: int = 10_000_000,
        orientation: str = "sorted",
        essential: str | float = "max",
        min_persistence: float = 0.0,
        min_relative_persistence: float | str = "auto",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.max_dimension = max_dimension
        self.max_simplices = max_simplices
        self.orientation = orientation
        self.essential = essential
        self.min_persistence = min_persistence
        self.min_relative_persistence = min_relative_persistence
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> Rules:
        check_int("max_dimension", self.max_dimension, 0)
        check_int("max_simplices", self.max_simplices)
        return self._rules()

    def _pair_up(self, new_tree: Callable[[], Any]) -> Pairs:
        tree = new_tree()
        tree.expansion(int(self.max_dimension) + 1)
        return ordinary_pairs(tree, int(self.max_dimension) + 1)

    def transform(self, X: Any) -> Diagrams:
        """Return the diagrams of `Filtrations`."""
        rules, filtrations = self._check_params(), as_filtrations(X)
        graphs, limit = filtrations.graphs, int(self.max_simplices)
        for g, n in enumerate(graphs.n_nodes):
            edges = graphs.edges[graphs.edge_offsets[g] : graphs.edge_offsets[g + 1]]
            if _count_cliques(*neighbour_lists(n, edges), int(self.max_dimension) + 2, limit) > limit:
                raise ValueError(
                    f"The clique complex of {graphs._name(g)} has more than max_simplices={limit:,} "
                    "simplices. Lower max_dimension, or raise max_simplices."
                )
        arrays = through_gudhi(
            filtrations, self._pair_up, rules, self.n_jobs, "cliques" if self.verbose else None
        )
        return self._diagrams(filtrations, [f"H{d}" for d in range(self.max_dimension + 1)], *arrays)

    def find_shapes(self, X: Any, credit: Array) -> Iterator[tuple[list[int], Shape]]:
        """Yield the rows of one graph's points with what they stand for, those with most ``credit`` first."""
        kinds = ["H0", *(f"clique H{dimension + 1}" for dimension in range(self.max_dimension))]
        return search_shapes(as_filtrations(X), self.transform(X), kinds, credit)
