"""Counts of what lies in and between the layers of a directed graph."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners
from .._core.checks import check_option
from .._core.state import public
from .._graph_tools.chunks import Chunk, chunks
from .._graph_tools.columns import NO_COLUMNS, along_arcs
from .._graph_tools.credit import Columns, per_node, to_ends
from .._graph_tools.direction import depths
from .._graph_tools.labels import read_labels
from ..containers import Graphs, Matrix, Runs, columns_seen
from ._counts import CountStep, distinct, places, tally


@public
class LayerCounts(CountStep):
    """Count the arcs between each two layers of a directed graph, or the labels in each layer.

    A node's layer is its "depth", and once more its "height", as `NodeFiltration` defines them. So
    the stages of workflows or network architectures line up, however their nodes are numbered.
    There is a column for each combination seen in fit, and a last one for all others.

    Parameters
    ----------
    of : {"arcs", "labels"}
        What to count.
    sparse_output : bool
        Give a ``scipy.sparse.csr_array``, which `ChannelUnion` keeps sparse.

    Examples
    --------
    >>> import networkx as nx
    >>> chain, skip = nx.DiGraph([(0, 1), (1, 2)]), nx.DiGraph([(0, 1), (1, 2), (0, 2)])
    >>> LayerCounts().fit([chain]).transform([chain, skip]).tolist()
    [[1.0, 1.0, 1.0, 1.0, 0.0], [1.0, 1.0, 1.0, 1.0, 2.0]]
    """

    def __init__(self, of: str = "arcs", *, sparse_output: bool = False) -> None:
        self.of = of
        self.sparse_output = sparse_output

    def _check_params(self) -> bool:
        return check_option("of", self.of, ("arcs", "labels")) == "arcs"

    def similarity(self) -> str | None:
        """A kernel head compares the counts by their overlap."""
        return "overlap"

    def reads_direction(self) -> bool:
        """The layers follow the arcs."""
        return True

    def _dependence(self) -> str:
        return "gives a column to each layer that it finds in the sample"

    def _keys(self, graphs: Graphs) -> Iterator[tuple[Chunk, Array]]:
        """Yield runs of graphs, with a number for each arc or node by depth, and another by height."""
        if not graphs.directed and len(graphs):
            raise ValueError(
                "LayerCounts needs directed graphs. Pass each as a DiGraph, or read them with directed=True."
            )
        labels = read_labels(graphs, "node_labels", self._labels)
        for chunk in chunks(along_arcs(graphs)):
            arcs, n_nodes = chunk.ends(), chunk.node_offsets[-1]
            # Even numbers stand for depths, and odd ones for heights.
            layers = np.array([2 * depths(n_nodes, arcs), 2 * depths(n_nodes, arcs[:, ::-1]) + 1], np.uint64)
            if self._check_params():
                yield chunk, (layers[:, arcs[:, 0]] << np.uint64(32)) + layers[:, arcs[:, 1]]
            else:
                yield chunk, labels.hashes[labels.kinds[chunk.nodes]] + (layers << np.uint64(32))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the combinations that occur."""
        of_arcs, graphs = self._check_params(), self._fit_graphs(X)
        self._labels = NO_COLUMNS if of_arcs else columns_seen(graphs, "node_labels", required=True)
        found = [distinct(keys) for _, keys in self._keys(graphs)]
        self.keys_ = distinct(np.concatenate([np.empty(0, np.uint64), *found]))
        return self

    def transform(self, X: Any) -> Matrix:
        """Return a matrix with one row per graph."""
        check_is_fitted(self, "keys_")
        graphs, parts = self._graphs(X), []
        for chunk, keys in self._keys(graphs):
            rows = owners(chunk.edge_offsets if self._check_params() else chunk.node_offsets)
            parts.append((chunk.graphs, tally(rows, places(self.keys_, keys), len(self.keys_) + 1)))
        return self._matrix(len(graphs), parts)

    def name_runs(self) -> Runs:
        """Return the columns' names, with (stem, count) for a run of numbered ones."""
        check_is_fitted(self, "keys_")
        return ((self.of, len(self.keys_)), "unseen")

    def describe(self) -> str:
        """Name the output in plain words."""
        return (
            "which stages the arrows join" if self._check_params() else "the kinds of {nodes} at each stage"
        )

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the ``columns`` of one ``graph`` to the counted nodes, or the ends of the counted arcs."""
        shares = per_node(columns, places(self.keys_, next(self._keys(graph))[1])).sum(0)
        return to_ends(along_arcs(graph), shares) if self._check_params() else shares
