"""Features from the spectrum of a graph."""

import warnings
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from .._core.arrays import Array, owners, some_rows
from .._core.checks import check_int
from .._core.parallel import blas_threads, run_tasks
from .._core.state import public
from .._graph_tools.adjacency import dense_laplacian, dense_matrix
from .._graph_tools.columns import read_weights
from .._graph_tools.credit import Columns
from .._graph_tools.limits import skips
from .._graph_tools.noise import SINGLE_NOISE, usual_values
from .._graph_tools.waiting import interruptibly
from ..containers import Graphs, GraphStep, reading_of
from ..filtrations import HeatKernelSignature

_SAMPLED_GRAPHS = 16


@public
class LaplacianSpectrum(GraphStep):
    """Give the smallest eigenvalues of the normalised Laplacian, padded with zeros at the end.

    Parameters
    ----------
    n_eigenvalues : int
        The number of columns.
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
        count, graphs = self._check_params(), self._graphs(X)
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


def _noise(eigenvalues: Array) -> Array:
    return SINGLE_NOISE * np.abs(eigenvalues).max(1, keepdims=True)


@public
class WeightSpectrum(GraphStep):
    """Give the largest and the most negative eigenvalues of the matrix of edge weights.

    They show the modules of a weighted network, whatever the signs of its weights and the order
    of its nodes. Zeros stand in where a graph has too few of one sign. Where most training graphs
    agree on an eigenvalue up to rounding, as normalised ones do on 1, all that close get exactly it.

    Parameters
    ----------
    n_eigenvalues : int
        Of each sign.
    max_nodes : int
        The limit for one graph. The time grows with the cube of the nodes.
    too_large : {"raise", "skip"}
        What to do with a graph above that limit. "skip" warns and gives it zeros.
    n_jobs : int, optional
        Threads.
    verbose : bool
        Show progress.

    Examples
    --------
    >>> from sk_perslay import Graphs
    >>> triangle = Graphs.from_adjacency([[[0, 2, 2], [2, 0, 2], [2, 2, 0]]])
    >>> WeightSpectrum(2).transform(triangle).round(9).tolist()
    [[4.0, 0.0, -2.0, -2.0]]
    """

    _usual: Array | float = np.nan

    def __init__(
        self,
        n_eigenvalues: int = 8,
        *,
        max_nodes: int = 10_000,
        too_large: str = "raise",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_eigenvalues = n_eigenvalues
        self.max_nodes = max_nodes
        self.too_large = too_large
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> int:
        check_int("max_nodes", self.max_nodes)
        skips(self.too_large)
        return check_int("n_eigenvalues", self.n_eigenvalues)

    def _dependence(self) -> str | None:
        # A bound that is only ever claimed without such a value is about one fixed map.
        return "found an eigenvalue that the sample agrees on" if np.any(np.abs(self._usual) > 0) else None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the eigenvalues on which most training graphs agree, among a few of them."""
        self._check_params()
        graphs = self._fit_graphs(X, weighted=True)
        rows = np.flatnonzero(graphs.n_nodes <= self.max_nodes)
        values = self._eigenvalues(graphs[rows[some_rows(len(rows), _SAMPLED_GRAPHS)]])
        self._usual = usual_values(values, _noise(values)) if len(values) else np.nan
        return self

    def transform(self, X: Any) -> Array:
        """Return a matrix of shape (n_graphs, 2 * n_eigenvalues)."""
        values = self._eigenvalues(self._graphs(X, weighted=True))
        return np.where(np.abs(values - self._usual) <= _noise(values), self._usual, values)

    def _eigenvalues(self, graphs: Graphs) -> Array:
        count, weights, large = self._check_params(), read_weights(graphs), graphs.n_nodes > self.max_nodes
        if large.any():
            problem = (
                f"{large.sum()} graph(s) have more than max_nodes={self.max_nodes:,} nodes. "
                f"The first is {graphs._name(int(large.argmax()))}."
            )
            if not skips(self.too_large):
                raise ValueError(f"{problem} Raise max_nodes, or pass too_large='skip'.")
            warnings.warn(f"{problem} The spectrum of their weights is left out, as zeros.", stacklevel=2)
        out, noise = np.zeros((len(graphs), 2, count)), 1e-12 if self._keeps_noise else SINGLE_NOISE

        def run(g: int, n: int) -> None:
            rows = slice(*graphs.edge_offsets[g : g + 2])
            matrix = dense_matrix(n, graphs.edges[rows], weights[rows])
            values = interruptibly(n > 1000, np.linalg.eigvalsh, matrix)
            values[np.abs(values) <= noise * np.abs(values).max()] = 0
            out[g, :, :n] = values[::-1][:count].clip(min=0), values[:count].clip(max=0)

        wanted = np.flatnonzero(~large & (graphs.n_edges > 0))
        tasks = list(zip(wanted, graphs.n_nodes[wanted]))
        with blas_threads(1):
            run_tasks(run, tasks, n_jobs=self.n_jobs, progress="spectrum" if self.verbose else None)
        return out.reshape(len(graphs), 2 * count)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        places = range(self._check_params())
        return np.array([f"{sign}{i}" for sign in ("positive", "negative") for i in places], dtype=object)

    def describe(self) -> str:
        """Name the output in plain words."""
        return "the modules that heavy {edges} form"

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the ``columns`` of one ``graph`` to the nodes by the squares of the eigenvectors."""
        if not columns.values.any():
            return np.zeros(graph.n_nodes[0])
        values, vectors = np.linalg.eigh(dense_matrix(graph.n_nodes[0], graph.edges, read_weights(graph)))
        # The network rounds its input to float32. Tied eigenvalues share their whole eigenspace.
        tied = (np.abs(values[:, None] - columns.values) <= 1e-6 * np.abs(values).max()) & (
            columns.values != 0
        )
        return vectors**2 @ (tied / tied.sum(0).clip(1) @ columns.credit)


@public
class HeatKernelQuantiles(GraphStep):
    """Give evenly spaced quantiles of the heat kernel signature; zeros for a graph without nodes.

    Parameters
    ----------
    t : float or list of float
        The diffusion times. Each gives its own quantiles.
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
        levels, graphs, heat = self._check_params(), self._graphs(X), self._signature()
        heat._reading = reading_of(graphs)
        signature = heat.transform(graphs)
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
