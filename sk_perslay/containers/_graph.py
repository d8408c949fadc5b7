"""One graph of a collection."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.state import public
from ._ragged import Sample

if TYPE_CHECKING:
    import networkx as nx


def _of_whole(name: str, doc: str) -> Any:
    return property(lambda graph: getattr(graph._whole, name), doc=doc)


@public
class Graph(Sample):
    """One item of `Graphs`. Its nodes are numbered from 0, in the order in which they came."""

    # An item only points into its collection, so that a column of items is quick to make and to undo.
    def __init__(self, whole: Any, index: int = 0) -> None:
        self._source, self._index = whole, index

    def _from_state(self, state: dict[str, Any]) -> None:
        self._source, self._index = state["whole"], 0

    @cached_property
    def _whole(self) -> Any:
        return self._source if len(self._source) == 1 else self._source._take(np.array([self._index]))

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return int(self._whole.node_offsets[1])

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return len(self.edges)

    edges = _of_whole("edges", "Sorted rows ``(u, v)`` with ``u < v``.")
    node_labels = _of_whole("node_labels", "One row of labels per node, if the graph has any.")
    node_attributes = _of_whole("node_attributes", "One row of numbers per node, if the graph has any.")
    positions = _of_whole("positions", "The coordinates of each node, if the graph has any.")
    roots = _of_whole("roots", "Whether each node is a root, if the graph has any.")
    edge_labels = _of_whole("edge_labels", "One row of labels per edge, if the graph has any.")
    edge_attributes = _of_whole("edge_attributes", "One row of numbers per edge, if the graph has any.")
    edge_weights = _of_whole("edge_weights", "One weight per edge, if the graph has any.")
    directed = _of_whole("directed", "Whether the edges have directions.")
    arcs = _of_whole("arcs", "Sorted rows ``(source, target)``, if the graph is directed.")
    arc_labels = _of_whole("arc_labels", "One row of labels per arc, if the graph has any.")
    arc_attributes = _of_whole("arc_attributes", "One row of numbers per arc, if the graph has any.")
    arc_weights = _of_whole("arc_weights", "One weight per arc, if the graph has any.")

    def to_networkx(self) -> "nx.Graph":
        """Return the graph as `Graphs.to_networkx` does."""
        return self._whole.to_networkx()[0]

    def __len__(self) -> int:
        """Return the number of nodes, as networkx does. Some libraries ask a sample for its length."""
        return self.n_nodes

    def __bool__(self) -> bool:
        return True

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes} nodes, {self.n_edges} edges)"
