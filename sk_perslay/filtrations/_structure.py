"""Filtrations from the structure of a graph, and from the weights of its edges."""

import threading
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, split_around, split_by_cost
from .._core.checks import as_list, check_option, check_real
from .._core.parallel import run_tasks
from .._core.state import public
from .._graph_tools.adjacency import neighbour_lists
from .._graph_tools.chunks import Chunk
from .._graph_tools.columns import has_weights, is_required, read_weights
from .._graph_tools.direction import depths, source_distances
from .._graph_tools.limits import skips, warn_of_skipped
from .._graph_tools.noise import denoised, levelled
from .._graph_tools.waiting import interruptibly
from ..containers import Filtrations, Graphs, GraphStep, arcs_as_edges
from . import _measures
from ._diffusion import check_steps, diffused

_TASK_WORK = 5e7
# What a node or an edge costs in a measure of linear time, in the steps of closeness.
_LINEAR_WORK = 400.0
_WEIGHTED = {"weight", "strength", "absolute_strength", "in_strength", "out_strength"}
# The measures of directed graphs, and whether each is taken against the arcs.
_DIRECTED = {
    "in_degree": False,
    "out_degree": True,
    "in_strength": False,
    "out_strength": True,
    "source_distance": False,
    "sink_distance": True,
    "depth": False,
    "height": True,
}


def _triangles(chunk: Chunk) -> Array:
    edges, out = chunk.ends(), np.empty(len(chunk.local_edges))
    lists = neighbour_lists(chunk.node_offsets[-1], edges)
    interruptibly(len(edges) > 1e6, _measures.count_triangles, *lists, edges, out)
    return out


def _edge_sums(chunk: Chunk, values: Array) -> Array:
    """Return, for each node, the sum of the values of its edges."""
    return np.bincount(chunk.ends().ravel(), values.repeat(2), chunk.node_offsets[-1])


def _directed_measure(graphs: Graphs, run: slice, name: str) -> Array:
    graphs = arcs_as_edges(graphs)
    chunk = Chunk.of(graphs, run.start, run.stop)
    n_nodes, arcs = chunk.node_offsets[-1], chunk.ends()[:, :: -1 if _DIRECTED[name] else 1]
    if name.endswith("distance"):
        return source_distances(n_nodes, arcs)
    if name in ("depth", "height"):
        return depths(n_nodes, arcs)
    if name.endswith("degree"):
        return np.bincount(arcs[:, 1], minlength=n_nodes)
    weights = read_weights(graphs)[chunk.edges]
    total, size = (np.bincount(arcs[:, 1], values, n_nodes) for values in (weights, np.abs(weights)))
    return levelled(denoised(total, size), chunk.node_offsets)


class _MeasureStep(GraphStep):
    """A step that computes named measures, some of which need weights. Only "skip" needs a fit."""

    _OPTIONS: ClassVar[tuple[str, ...]]
    measure: str | Sequence[str]
    missing: str
    n_jobs: int | None
    verbose: bool

    def _check_params(self) -> list[str]:
        is_required(self.missing)
        return [check_option("measure", name, self._OPTIONS) for name in as_list("measure", self.measure)]

    def _dependence(self) -> str | None:
        if self.missing == "skip":
            return "adapts to whether the sample has weights or direction; use missing='raise'"
        return None

    def describe(self) -> str | None:
        """Name the diagrams of these measures in plain words, if they are about more than the shape."""
        if self.reads_direction():
            return "where the arrows start, gather, spread and end"
        if _WEIGHTED.isdisjoint(self._check_params()):
            return None
        return "how the numbers on the {edges} are arranged"

    def reads_direction(self) -> bool:
        """Whether a measure follows the arcs."""
        return any(name in _DIRECTED for name in self._check_params())

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = self.missing == "skip"
        return tags

    def fit(self, X: Any, y: Any = None) -> Self:
        """Check the arguments, and with ``missing="skip"`` record whether the graphs have weights."""
        self._check_params()
        graphs = self._fit_graphs(X)
        if self.missing == "skip":
            self.weighted_ = has_weights(graphs)
        return self

    def _read(self, X: Any) -> tuple[Graphs, list[str]]:
        names = self._check_params()
        if self.missing == "skip":
            check_is_fitted(self)
            names = [name for name in names if self.weighted_ or name not in _WEIGHTED]
        graphs = self._graphs(X, weighted=not _WEIGHTED.isdisjoint(names))
        possible = [name for name in names if graphs.directed or name not in _DIRECTED]
        if self.missing == "skip":
            return graphs, possible
        if possible != names and len(graphs):
            raise ValueError(
                f"{next(name for name in names if name in _DIRECTED)!r} needs directed graphs. Pass each as "
                "a DiGraph, or read them with directed=True."
            )
        return graphs, names

    def _run(self, function: Callable[..., None], tasks: Sequence[tuple[int, ...]], name: str) -> None:
        run_tasks(function, tasks, n_jobs=self.n_jobs, progress=name if self.verbose else None)

    def _each_chunk(self, function: Callable[[Chunk], None], graphs: Graphs, names: Sequence[str]) -> None:
        runs = split_by_cost(_LINEAR_WORK * (graphs.n_nodes + graphs.n_edges), _TASK_WORK) if names else []
        self._run(lambda *run: function(Chunk.of(graphs, *run)), runs, ", ".join(names))


@public
class NodeFiltration(_MeasureStep):
    """Put a measure of structure on each node. The definitions are networkx's.

    Parameters
    ----------
    measure : str or list of str
        Without weights: "degree", "log_degree" (ln(1 + degree)), "core", "clustering", "closeness"
        or "pagerank". With them: "strength", the sum of the weights of a node's edges with their
        signs, or "absolute_strength", the sum of their absolute values. Of directed graphs:
        "in_degree", "out_degree", "in_strength", "out_strength"; "source_distance" and
        "sink_distance", the arcs on the shortest way from a source and to a sink; and "depth" and
        "height", those on the longest way, without the ones on cycles. A cycle that nothing leads
        into is a source, and one that nothing leaves is a sink.
    steps : int or list of int
        Smooth the values this many times. A step takes the mean of a node's value and the mean
        of its neighbours' values. There is one filtration for each measure and count.
    superlevel : bool or "both"
        Sweep from high values to low ones. "both" gives one filtration for each direction.
    missing : {"raise", "skip"}
        What to do if a measure needs weights or direction and the training graphs have none. "skip"
        leaves it out, also if their weights are all equal.
    max_work : float
        The limit for closeness on one graph, in nodes times (nodes + edges).
    too_large : {"raise", "skip"}
        What to do with a graph above that limit. "skip" warns and gives its nodes the value 0.
    n_jobs : int, optional
        Threads.
    verbose : bool
        Show progress.

    Attributes
    ----------
    weighted_ : bool
        With ``missing="skip"``, whether the training graphs had weights.

    Examples
    --------
    >>> import networkx as nx
    >>> NodeFiltration("degree").transform([nx.path_graph(3)])[0]["degree"].tolist()
    [1.0, 2.0, 1.0]
    """

    _OPTIONS = (
        "degree",
        "log_degree",
        "core",
        "clustering",
        "closeness",
        "pagerank",
        "strength",
        "absolute_strength",
        *_DIRECTED,
    )

    def __init__(
        self,
        measure: str | Sequence[str] = "degree",
        *,
        steps: int | Sequence[int] = 0,
        superlevel: bool | str = False,
        missing: str = "raise",
        max_work: float = 1e11,
        too_large: str = "raise",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.measure = measure
        self.steps = steps
        self.superlevel = superlevel
        self.missing = missing
        self.max_work = max_work
        self.too_large = too_large
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> list[str]:
        check_steps(self.steps)
        check_real("max_work", self.max_work, ends="(]")
        skips(self.too_large)
        return super()._check_params()

    def _measure(self, graphs: Graphs, chunk: Chunk, name: str) -> Array:
        if name in _DIRECTED:
            return _directed_measure(graphs, chunk.graphs, name)
        if name in _WEIGHTED:
            weights = read_weights(graphs)[chunk.edges]
            size = _edge_sums(chunk, np.abs(weights))
            total = _edge_sums(chunk, weights) if name == "strength" else size
            return total if self._keeps_noise else levelled(denoised(total, size), chunk.node_offsets)
        if name in ("degree", "log_degree"):
            return chunk.degrees() if name == "degree" else np.log1p(chunk.degrees())
        if name == "clustering":
            degree = chunk.degrees()
            return _edge_sums(chunk, _triangles(chunk)) / np.maximum(degree * (degree - 1), 1)
        lists = neighbour_lists(chunk.node_offsets[-1], chunk.ends())
        if name == "core":
            return _measures.core_numbers(*lists)
        sent, out = np.empty((2, chunk.node_offsets[-1]))
        interruptibly(len(chunk.local_edges) > 1e6, _measures.pagerank, chunk.node_offsets, *lists, sent, out)
        return out

    def _closeness_tasks(self, graphs: Graphs) -> list[tuple[int, ...]]:
        """Return runs of graphs, each with a part of its sources: (first, last, part, n_parts)."""
        size = graphs.n_nodes + graphs.n_edges
        work = size * graphs.n_nodes.astype(np.float64)
        skipped = np.flatnonzero(work > self.max_work).tolist()
        if skipped and not skips(self.too_large):
            raise ValueError(
                f"Closeness on {graphs._name(skipped[0])} needs {work[skipped[0]]:.1e} steps, above "
                f"max_work={self.max_work:.1e}. Raise max_work, or set too_large='skip'."
            )
        warn_of_skipped("Closeness", graphs, skipped, self.max_work)
        tasks: list[tuple[int, ...]] = []
        for first, last in split_around(work + _LINEAR_WORK * size, _TASK_WORK, skipped):
            n_parts = int(work[first:last].max() / (2 * _TASK_WORK)) + 1
            tasks += [(first, last, part, n_parts) for part in range(n_parts)]
        return tasks

    def _closeness(self, graphs: Graphs) -> Array:
        sums, lock = np.zeros((graphs.node_offsets[-1], 2)), threading.Lock()

        def run(first: int, last: int, part: int, n_parts: int) -> None:
            chunk = Chunk.of(graphs, first, last)
            lists = neighbour_lists(chunk.node_offsets[-1], chunk.ends())
            found = _measures.distance_sums(chunk.node_offsets, *lists, part, n_parts)
            with lock:  # Whole numbers, so the order of the parts plays no part.
                sums[chunk.nodes] += found

        self._run(run, self._closeness_tasks(graphs), "closeness")
        reached, total = sums.T
        return reached**2 / np.maximum(total * (graphs.n_nodes - 1).repeat(graphs.n_nodes), 1)

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the measures on their nodes."""
        graphs, names = self._read(X)
        values = np.empty((graphs.node_offsets[-1], len(names)))
        linear = [name for name in names if name != "closeness"]
        if "closeness" in names:
            values[:, names.index("closeness")] = self._closeness(graphs)

        def run(chunk: Chunk) -> None:
            for name in linear:
                values[chunk.nodes, names.index(name)] = self._measure(graphs, chunk, name)

        self._each_chunk(run, graphs, linear)
        measured = [name in _WEIGHTED for name in names]
        return diffused(graphs, values, names, self.steps, self.superlevel, measured=measured)


@public
class EdgeFiltration(_MeasureStep):
    """Put a value on each edge, for ordinary persistence.

    A node enters with its first edge, so an isolated node leaves no point. For edge attributes see
    `AttributeFiltration`.

    Parameters
    ----------
    measure : str or list of str
        "weight", with its sign; "forman", the curvature ``4 - deg(u) - deg(v) + 3 * triangles(u, v)``;
        or "jaccard", the number of common neighbours over the number of all neighbours of the ends.
    superlevel, missing, n_jobs, verbose
        As in `NodeFiltration`.

    Attributes
    ----------
    weighted_ : bool
        With ``missing="skip"``, whether the training graphs had weights.
    """

    _OPTIONS = ("weight", "forman", "jaccard")

    def __init__(
        self,
        measure: str | Sequence[str] = "forman",
        *,
        superlevel: bool | str = False,
        missing: str = "raise",
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.measure = measure
        self.superlevel = superlevel
        self.missing = missing
        self.n_jobs = n_jobs
        self.verbose = verbose

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the measures on their edges."""
        graphs, names = self._read(X)
        values = np.empty((len(graphs.edges), len(names)))

        def run(chunk: Chunk) -> None:
            columns = {"weight": read_weights(graphs)[chunk.edges]} if "weight" in names else {}
            if names != ["weight"]:
                triangles, ends = _triangles(chunk), chunk.degrees()[chunk.ends().T].sum(0)
                columns |= {"forman": 4 - ends + 3 * triangles, "jaccard": triangles / (ends - triangles)}
            values[chunk.edges] = np.column_stack([columns[name] for name in names])

        self._each_chunk(run, graphs, names)
        measured = [name in _WEIGHTED for name in names]
        return Filtrations._of(graphs, values, names, True, self.superlevel, measured=measured)
