"""The heat kernel signature."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import scipy.linalg
from scipy.special import ive

from .._core.arrays import Array, frozen, owner_of, split_by_cost
from .._core.checks import as_list, check_flag, check_real
from .._core.parallel import blas_threads, run_tasks
from .._core.state import public
from .._core.step import Step
from ..containers import Filtrations, Graphs, as_graphs
from ._chebyshev import estimate_work, heat_diagonals

_TOLERANCE = 1e-12
_TASK_WORK = 2e8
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


def dense_laplacian(n: int, edges: Array, weights: Array | float = 1.0) -> Array:
    """Return the normalised Laplacian, which is 0 at an isolated node."""
    matrix = np.zeros((n, n))
    matrix[edges[:, 0], edges[:, 1]] = matrix[edges[:, 1], edges[:, 0]] = weights
    degree = matrix.sum(1)
    scale = np.where(degree > 0, degree, np.inf) ** -0.5
    matrix *= -scale
    matrix *= scale[:, None]
    np.fill_diagonal(matrix, degree > 0)
    return matrix


@public
class HeatKernelSignature(Step):
    """Put on each node its entry of the diagonal of exp(-tL), L the normalised Laplacian.

    The value is 1 at an isolated node, as with networkx's Laplacian, and exact to 1e-10 for
    ``t`` up to 1e5. The work for a node grows with the size of its ball of about
    ``4 sqrt(t) + 4`` hops: in all, it is linear for meshes and quadratic for well-connected graphs.

    Parameters
    ----------
    t : float or list of float
        The diffusion times, one filtration each. Several cost no more than the largest.
    weighted : bool
        Use edge weights, which must not be negative.
    superlevel : bool
        Sweep from high values to low ones.
    max_work : float
        Refuse a graph that needs more multiply-adds than this. A core does about 1e10 a second.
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
        superlevel: bool = False,
        max_work: float = 3e12,
        max_t: float = 1e5,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.t = t
        self.weighted = weighted
        self.superlevel = superlevel
        self.max_work = max_work
        self.max_t = max_t
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> Array:
        check_flag("weighted", self.weighted)
        check_real("max_work", self.max_work, ends="(]")
        times = np.array([check_real("t", t) for t in as_list("t", self.t)])
        if times.max() > check_real("max_t", self.max_t, ends="(]"):
            raise ValueError(f"t={times.max():g} is above max_t={self.max_t:g}. Lower t, or raise max_t.")
        return times

    def _takes_converted(self) -> bool:
        return not self.weighted

    def _weights(self, graphs: Graphs) -> Array:
        if not self.weighted or graphs.edge_weights is None:
            return frozen(np.empty(0))
        weights = graphs.edge_weights
        if len(wrong := np.flatnonzero((weights < 0) | (weights > 1e290))):
            name = graphs._name(owner_of(graphs.edge_offsets, wrong[0]))
            raise ValueError(f"{name} has the edge weight {weights[wrong[0]]}. Use weights from 0 to 1e290.")
        return weights

    def _plan(self, graphs: Graphs, weights: Array, n_steps: int) -> list[tuple[Array, int, int]]:
        """Return tasks (graphs, part, n_parts) of similar length. No parts means an eigendecomposition."""
        n_nodes = graphs.n_nodes.astype(np.float64)
        work = n_steps * (n_nodes + 16) * (2 * graphs.n_edges + 3 * n_nodes)
        large = work > min(_TASK_WORK, self.max_work)
        tasks = []
        for g in np.flatnonzero(large):
            rows, n = slice(*graphs.edge_offsets[g : g + 2]), int(n_nodes[g])
            sparse = estimate_work(n, graphs.edges[rows], weights[rows], n_steps)
            dense = _DENSE_WORK * n**3 if n <= _DENSE_NODES else math.inf
            if min(sparse, dense) > self.max_work:
                raise ValueError(
                    f"The heat kernel of {graphs._name(int(g))}, with {n:,} nodes, needs about "
                    f"{min(sparse, dense):.1e} multiply-adds, above max_work={self.max_work:.1e}. "
                    "Lower t, use NodeFiltration, or raise max_work."
                )
            # Each part prepares the graph anew, which has to stay a small share of its work.
            n_parts = int(sparse / max(_TASK_WORK, 2000 * (n + rows.stop - rows.start))) + 1
            parts = [(0, 0)] if dense < sparse else [(part, n_parts) for part in range(n_parts)]
            tasks += [(np.array([g]), *part) for part in parts]
        small = np.flatnonzero(~large)
        return tasks + [(small[start:stop], 0, 1) for start, stop in split_by_cost(work[small], _TASK_WORK)]

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with one filtration on their nodes for each time."""
        times = self._check_params()
        graphs = as_graphs(X, weighted=self.weighted)
        weights, series = self._weights(graphs), _series(times)
        out = np.empty((graphs.node_offsets[-1], len(times)))
        arrays = (graphs.node_offsets, graphs.edge_offsets, graphs.edges, weights, times, series)

        def run(members: Array, part: int, n_parts: int) -> None:
            if n_parts:
                heat_diagonals(*arrays, members, part, n_parts, out)
                return
            nodes, rows = (slice(*offsets[members[0] : members[0] + 2]) for offsets in arrays[:2])
            matrix = dense_laplacian(
                nodes.stop - nodes.start, graphs.edges[rows], weights[rows] if len(weights) else 1.0
            )
            with blas_threads(1):
                values, vectors = scipy.linalg.eigh(matrix, driver="evd", overwrite_a=True)
                out[nodes] = vectors**2 @ np.exp(-np.outer(values.clip(0), times))

        tasks = self._plan(graphs, weights, series.shape[1] // 2)
        run_tasks(run, tasks, n_jobs=self.n_jobs, progress="heat kernel" if self.verbose else None)
        return Filtrations._of(graphs, out, [f"hks(t={t:.12g})" for t in times], False, self.superlevel)
