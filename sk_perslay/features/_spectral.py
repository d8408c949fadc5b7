"""The graph features of the original PersLay."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array, owners
from .._core.checks import check_int
from .._core.parallel import blas_threads, run_tasks
from .._core.state import public
from .._core.step import Step
from .._graph_tools.waiting import interruptibly
from ..containers import as_graphs
from ..filtrations import HeatKernelSignature
from ..filtrations._heat import dense_laplacian


@public
class LaplacianSpectrum(Step):
    """Give the smallest eigenvalues of the normalised Laplacian, padded with zeros at the end.

    Parameters
    ----------
    n_eigenvalues : int
    max_nodes : int
        Refuse a larger graph. The time grows with the cube of the nodes.
    n_jobs : int, optional
        Threads.
    verbose : bool
        Show progress.
    """

    def __init__(
        self,
        n_eigenvalues: int = 30,
        *,
        max_nodes: int = 10_000,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_eigenvalues = n_eigenvalues
        self.max_nodes = max_nodes
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> int:
        check_int("max_nodes", self.max_nodes)
        return check_int("n_eigenvalues", self.n_eigenvalues)

    def transform(self, X: Any) -> Array:
        """Return a matrix of shape (n_graphs, n_eigenvalues)."""
        count, graphs = self._check_params(), as_graphs(X)
        if graphs.n_nodes.max(initial=0) > self.max_nodes:
            name = graphs._name(int(graphs.n_nodes.argmax()))
            raise ValueError(
                f"{name} has more than max_nodes={self.max_nodes:,} nodes. Raise max_nodes to go on."
            )
        out = np.zeros((len(graphs), count))

        def run(g: int, n: int) -> None:
            matrix = dense_laplacian(n, graphs.edges[graphs.edge_offsets[g] : graphs.edge_offsets[g + 1]])
            values = interruptibly(n > 1000, np.linalg.eigvalsh, matrix)[:count]
            out[g, : len(values)] = np.where(values < 1e-12, 0.0, values)

        tasks = [(g, n) for g, n in enumerate(graphs.n_nodes) if n]
        with blas_threads(1):
            run_tasks(run, tasks, n_jobs=self.n_jobs, progress="spectrum" if self.verbose else None)
        return out

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        return np.array([f"eigenvalue{i}" for i in range(self._check_params())], dtype=object)


@public
class HeatKernelQuantiles(Step):
    """Give evenly spaced quantiles of the heat kernel signature; zeros for a graph without nodes.

    Parameters
    ----------
    t : float or list of float
    n_quantiles : int
        From the minimum to the maximum.
    max_work, max_t, n_jobs, verbose
        As in `HeatKernelSignature`.
    """

    def __init__(
        self,
        t: float | Sequence[float] = 10.0,
        *,
        n_quantiles: int = 11,
        max_work: float = 3e12,
        max_t: float = 1e5,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.t = t
        self.n_quantiles = n_quantiles
        self.max_work = max_work
        self.max_t = max_t
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _signature(self) -> HeatKernelSignature:
        return HeatKernelSignature(**{k: v for k, v in self.get_params().items() if k != "n_quantiles"})

    def _check_params(self) -> Array:
        self._signature()._check_params()
        return np.linspace(0, 1, check_int("n_quantiles", self.n_quantiles, 2))

    def transform(self, X: Any) -> Array:
        """Return a matrix of shape (n_graphs, n_times * n_quantiles)."""
        levels, signature = self._check_params(), self._signature().transform(X)
        graphs = signature.graphs
        filled, owner = graphs.n_nodes > 0, owners(graphs.node_offsets)
        within = np.outer(graphs.n_nodes[filled] - 1, levels)
        below, above = (
            graphs.node_offsets[:-1][filled, None] + end(within).astype(int) for end in (np.floor, np.ceil)
        )
        out = np.zeros((len(graphs), len(signature.names), len(levels)))
        for t, values in enumerate(signature.values.T):
            ranked = values[np.lexsort((values, owner))]
            out[filled, t] = ranked[below] + within % 1 * (ranked[above] - ranked[below])
        return out.reshape(len(graphs), len(signature.names) * len(levels))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        times, levels = self._signature()._check_params(), self._check_params()
        return np.array([f"hks(t={t:.12g})_q{level:g}" for t in times for level in levels], dtype=object)
