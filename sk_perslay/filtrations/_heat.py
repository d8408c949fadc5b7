"""The heat kernel signature."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import ive

from .._core.arrays import Array, owner_of, split_around
from .._core.checks import as_list, check_flag, check_option, check_real
from .._core.parallel import blas_threads, run_tasks
from .._core.state import public
from .._graph_tools.adjacency import dense_laplacian
from .._graph_tools.chunks import Chunk
from .._graph_tools.limits import skips, warn_of_skipped
from .._graph_tools.waiting import interruptibly
from ..containers import Filtrations, Graphs, GraphStep
from ._chebyshev import Reduced, estimate_work, exceeds, reduce, write_signatures

_TOLERANCE = 1e-12
_TASK_WORK = 2e8
# Preparing a node or an edge takes about as long as this many multiply-adds.
_LINEAR_WORK = 500.0
# An eigendecomposition takes about as long as this many of our multiply-adds, times n**3.
_DENSE_WORK = 2.0
_DENSE_NODES = 5000


def _series(times: Array) -> Array:
    """Return the Chebyshev coefficients for each time: an odd number, with a tail below the tolerance."""
    n_terms = int(math.sqrt(70 * times.max())) + 31
    series = 2 * ive(np.arange(n_terms), times[:, None])
    series[:, 0] /= 2
    if not np.isfinite(series).all():
        raise ValueError(
            f"The heat kernel cannot be computed in float64 at t={times.max():g}. Use a smaller t."
        )
    tail = np.cumsum(series[:, ::-1], axis=1)[:, ::-1].max(0)
    return np.ascontiguousarray(series[:, : max(int((tail > _TOLERANCE).sum()) | 1, 3)])


@public
class HeatKernelSignature(GraphStep):
    """Put on each node its entry of the diagonal of exp(-tL), L the normalised Laplacian.

    The value is 1 at an isolated node, as with networkx's Laplacian, and exact to 1e-10 for
    ``t`` up to 1e5. The work for a node grows with the size of its ball of about
    ``4 sqrt(t) + 4`` hops: in all, it is linear for meshes and quadratic for well-connected graphs.

    Parameters
    ----------
    t : float or list of float
        The diffusion times, one filtration each. Several cost no more than the largest.
    weighted : bool
        Use edge weights.
    negative : {"raise", "absolute", "zero"}
        Heat needs weights that are not negative. A negative one is an error, counts with its
        absolute value, or counts as no edge.
    superlevel : bool or "both"
        Sweep from high values to low ones. "both" gives one filtration for each direction.
    max_work : float
        The limit for one graph, in multiply-adds. A core does about 1e10 a second.
    too_large : {"raise", "skip"}
        What to do with a graph above that limit. "skip" warns and gives its nodes the value 0. It
        counts every node as the costliest one, so that the numbering of the nodes plays no part.
    max_t : float
        Refuse a larger time.
    n_jobs : int, optional
        Threads. The result does not depend on their number.
    verbose : bool
        Show progress.

    Examples
    --------
    >>> import networkx as nx
    >>> HeatKernelSignature(t=1).transform([nx.path_graph(3)])[0].values.ravel().round(3).tolist()
    [0.468, 0.568, 0.468]
    """

    def __init__(
        self,
        t: float | Sequence[float] = 10.0,
        *,
        weighted: bool = False,
        negative: str = "raise",
        superlevel: bool | str = False,
        max_work: float = 3e12,
        too_large: str = "raise",
        max_t: float = 1e5,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.t = t
        self.weighted = weighted
        self.negative = negative
        self.superlevel = superlevel
        self.max_work = max_work
        self.too_large = too_large
        self.max_t = max_t
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> Array:
        check_flag("weighted", self.weighted)
        check_option("negative", self.negative, ("raise", "absolute", "zero"))
        skips(self.too_large)
        check_real("max_work", self.max_work, ends="(]")
        times = np.array([check_real("t", t) for t in as_list("t", self.t)])
        if times.max() > check_real("max_t", self.max_t, ends="(]"):
            raise ValueError(f"t={times.max():g} is above max_t={self.max_t:g}. Lower t, or raise max_t.")
        return times

    def _weights(self, graphs: Graphs) -> Array | None:
        weights = graphs.edge_weights
        if not self.weighted or weights is None:
            return None
        if self.negative != "raise":
            weights = np.abs(weights) if self.negative == "absolute" else weights.clip(0)
        if len(wrong := np.flatnonzero((weights < 0) | (weights > 1e290))):
            name, weight = graphs._name(owner_of(graphs.edge_offsets, wrong[0])), weights[wrong[0]]
            rule = ", or set negative='absolute' or 'zero'" if weight < 0 else ""
            raise ValueError(f"{name} has the edge weight {weight}. Use weights from 0 to 1e290{rule}.")
        return weights

    def _plan(
        self, graphs: Graphs, reduced: Callable[[int, int], Reduced], n_steps: int
    ) -> list[tuple[int, ...]]:
        """Return tasks (first, last, part, n_parts) of like length. No parts means an eigendecomposition."""
        n_nodes = graphs.n_nodes.astype(np.float64)
        work = n_steps * (n_nodes + 16) * (2 * graphs.n_edges + 3 * n_nodes)
        large = np.flatnonzero(work > min(_TASK_WORK, self.max_work)).tolist()
        tasks: list[tuple[int, ...]] = []
        skipped, n_edges = [], graphs.n_edges
        for g in large:
            n, graph = int(n_nodes[g]), reduced(g, g + 1)
            sparse = estimate_work(graph, n_steps)
            dense = _DENSE_WORK * n**3 if n <= _DENSE_NODES else math.inf
            if skips(self.too_large):
                if min(work[g], dense) > self.max_work and interruptibly(
                    True, exceeds, graph, n_steps, self.max_work
                ):
                    skipped.append(g)
                    continue
            elif min(sparse, dense) > self.max_work:
                raise ValueError(
                    f"The heat kernel of {graphs._name(g)}, with {n:,} nodes, needs about "
                    f"{min(sparse, dense):.1e} multiply-adds, above max_work={self.max_work:.1e}. "
                    "Lower t, use NodeFiltration, raise max_work, or set too_large='skip'."
                )
            # Each part orders the nodes anew, which has to stay a small share of its work.
            n_parts = int(sparse / max(_TASK_WORK, 2000 * (n + n_edges[g]))) + 1
            parts = [(0, 0)] if dense < sparse else [(part, n_parts) for part in range(n_parts)]
            tasks += [(g, g + 1, *part) for part in parts]
        warn_of_skipped("The heat kernel", graphs, skipped, self.max_work)
        return tasks + [
            (*run, 0, 1) for run in split_around(work + _LINEAR_WORK * (n_nodes + n_edges), _TASK_WORK, large)
        ]

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with one filtration on their nodes for each time."""
        times = self._check_params()
        graphs = self._graphs(X, weighted=self.weighted)
        weights, series = self._weights(graphs), _series(times)
        out = np.zeros((graphs.node_offsets[-1], len(times)))

        @functools.lru_cache(8)  # A large graph is needed for the plan, and then for each of its parts.
        def reduced(first: int, last: int) -> Reduced:
            chunk = Chunk.of(graphs, first, last)
            return reduce(chunk, None if weights is None else weights[chunk.edges])

        def run(first: int, last: int, part: int, n_parts: int) -> None:
            chunk = Chunk.of(graphs, first, last)
            if n_parts:
                write_signatures(reduced(first, last), times, series, part, n_parts, out[chunk.nodes])
                return
            matrix = dense_laplacian(
                chunk.node_offsets[-1], chunk.local_edges, 1.0 if weights is None else weights[chunk.edges]
            )
            with blas_threads(1):
                values, vectors = interruptibly(len(matrix) > 1000, np.linalg.eigh, matrix)
                out[chunk.nodes] = vectors**2 @ np.exp(-np.outer(values.clip(0), times))

        tasks = self._plan(graphs, reduced, series.shape[1] // 2)
        run_tasks(run, tasks, n_jobs=self.n_jobs, progress="heat kernel" if self.verbose else None)
        names = [f"hks(t={t:.12g})" for t in times]
        return Filtrations._of(graphs, out, names, False, self.superlevel, measured=weights is not None)
