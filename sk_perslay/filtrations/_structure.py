"""Filtrations from the structure of a graph."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array, split_by_cost
from .._core.checks import as_list, check_option, check_real
from .._core.parallel import run_tasks
from .._core.state import public
from .._core.step import Step
from ..containers import Filtrations, Graphs, as_graphs
from . import _measures
from ._diffusion import check_steps, degrees, diffused

_COMPILED = {
    "core": _measures.CORE,
    "clustering": _measures.CLUSTERING,
    "closeness": _measures.CLOSENESS,
    "pagerank": _measures.PAGERANK,
}
_TASK_WORK = 5e7


@public
class NodeFiltration(Step):
    """Put a measure of structure on each node. The definitions are networkx's, without weights.

    Parameters
    ----------
    measure : str or list of str
        "degree", "log_degree" (ln(1 + degree)), "core", "clustering", "closeness" or "pagerank".
    steps : int or list of int
        Smooth the values this many times. A step takes the mean of a node's value and the mean
        of its neighbours' values. There is one filtration for each measure and count.
    superlevel : bool
        Sweep from high values to low ones.
    max_work : float
        Refuse closeness on a graph where nodes times (nodes + edges) is larger than this.
    n_jobs : int, optional
        Threads.
    verbose : bool
        Show progress.

    Examples
    --------
    >>> import networkx as nx
    >>> NodeFiltration("degree").transform([nx.path_graph(3)])[0]["degree"].tolist()
    [1.0, 2.0, 1.0]
    """

    def __init__(
        self,
        measure: str | Sequence[str] = "degree",
        *,
        steps: int | Sequence[int] = 0,
        superlevel: bool = False,
        max_work: float = 1e11,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.measure = measure
        self.steps = steps
        self.superlevel = superlevel
        self.max_work = max_work
        self.n_jobs = n_jobs
        self.verbose = verbose

    def _check_params(self) -> list[str]:
        check_steps(self.steps)
        check_real("max_work", self.max_work, ends="(]")
        options = ("degree", "log_degree", *_COMPILED)
        return [check_option("measure", name, options) for name in as_list("measure", self.measure)]

    def _compute(self, graphs: Graphs, name: str) -> Array:
        if name not in _COMPILED:
            return degrees(graphs) if name == "degree" else np.log1p(degrees(graphs))
        work = (graphs.n_nodes + graphs.n_edges) * (graphs.n_nodes * 1.0 if name == "closeness" else 100.0)
        tasks = []
        for first, last in split_by_cost(work, _TASK_WORK):
            largest = first + int(work[first:last].argmax())
            if name == "closeness" and work[largest] > self.max_work:
                raise ValueError(
                    f"Closeness on {graphs._name(largest)} needs {work[largest]:.1e} steps, above "
                    f"max_work={self.max_work:.1e}. Choose another measure, or raise max_work."
                )
            n_parts = int(work[largest] / (10 * _TASK_WORK)) + 1 if name == "closeness" else 1
            tasks += [((first, last, part, n_parts),) for part in range(n_parts)]
        out = np.empty(graphs.node_offsets[-1])

        def run(task: tuple[int, ...]) -> None:
            _measures.node_measure(
                graphs.node_offsets, graphs.edge_offsets, graphs.edges, _COMPILED[name], task, out
            )

        run_tasks(run, tasks, n_jobs=self.n_jobs, progress=name if self.verbose else None)
        return out

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the measures on their nodes."""
        names, graphs = self._check_params(), as_graphs(X)
        values = np.column_stack([self._compute(graphs, name) for name in names])
        return diffused(graphs, values, names, self.steps, self.superlevel)


@public
class EdgeFiltration(Step):
    """Put a value on each edge, for ordinary persistence.

    A node enters with its first edge, so an isolated node leaves no point.

    Parameters
    ----------
    measure : str or list of str
        "weight"; "forman", the curvature ``4 - deg(u) - deg(v) + 3 * triangles(u, v)``; or
        "jaccard", the number of common neighbours over the number of all neighbours of the ends.
    superlevel : bool
        Sweep from high values to low ones.
    """

    def __init__(self, measure: str | Sequence[str] = "forman", *, superlevel: bool = False) -> None:
        self.measure = measure
        self.superlevel = superlevel

    def _check_params(self) -> list[str]:
        options = ("weight", "forman", "jaccard")
        return [check_option("measure", name, options) for name in as_list("measure", self.measure)]

    def _takes_converted(self) -> bool:
        return "weight" not in self._check_params()

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the measures on their edges."""
        names = self._check_params()
        graphs = as_graphs(X, weighted="weight" in names)
        edges, triangles = graphs._global_edges(), np.zeros(len(graphs.edges))
        if names != ["weight"]:
            _measures.count_triangles(graphs.node_offsets[-1], edges, triangles)
        ends = degrees(graphs)[edges].sum(1)
        columns = {
            "weight": np.empty(0) if graphs.edge_weights is None else graphs.edge_weights,
            "forman": 4 - ends + 3 * triangles,
            "jaccard": triangles / (ends - triangles),
        }
        return Filtrations._of(
            graphs, np.column_stack([columns[name] for name in names]), names, True, self.superlevel
        )
