"""The collection of graphs."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._core.arrays import Array, check_offsets, first_nonfinite, frozen, gather, owner_of, owners, to_offsets
from .._core.state import public
from ._ragged import Ragged, Sample

if TYPE_CHECKING:
    import networkx as nx

NODE_FIELDS = ("node_ids", "node_labels", "node_attributes")
EDGE_FIELDS = ("edge_weights", "edge_labels", "edge_attributes")
_FLOAT_FIELDS = ("node_attributes", "edge_weights", "edge_attributes")


@public
class Graph(Sample):
    """One item of `Graphs`. Its nodes are numbered from 0, in the order in which they came."""

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return int(self._whole.node_offsets[1])

    @property
    def n_edges(self) -> int:
        """The number of edges."""
        return len(self.edges)

    @property
    def edges(self) -> Array:
        """Sorted rows ``(u, v)`` with ``u < v``."""
        return self._whole.edges

    @property
    def node_labels(self) -> Array | None:
        """One row of labels per node, if the graph has any."""
        return self._whole.node_labels

    @property
    def node_attributes(self) -> Array | None:
        """One row of numbers per node, if the graph has any."""
        return self._whole.node_attributes

    def to_networkx(self) -> "nx.Graph":
        """Return the graph as `Graphs.to_networkx` does."""
        return self._whole.to_networkx()[0]

    def __repr__(self) -> str:
        return f"Graph({self.n_nodes} nodes, {self.n_edges} edges)"


@public
class Graphs(Ragged):
    """Simple undirected graphs, in flat read-only arrays.

    Build one with a ``from_`` method or a function of `sk_perslay.datasets`. Both directions
    and repeats of an edge are one edge. Self-loops are dropped, with one warning. An integer
    index gives a `Graph`; a slice, a mask or an array of indices gives `Graphs`.

    Attributes
    ----------
    node_offsets, edge_offsets : ndarray of shape (n_graphs + 1,)
        Graph ``i`` owns rows ``offsets[i]:offsets[i + 1]`` of the node and edge arrays.
    edges : ndarray of shape (n_edges, 2)
        Node numbers within each graph, the smaller first, sorted.
    ids, node_ids : ndarray or None
        What the source called each graph and each node.
    node_labels, edge_labels : ndarray with one row per node or edge, or None
        Integers or strings.
    node_attributes, edge_attributes : ndarray with one row per node or edge, or None
    edge_weights : ndarray of shape (n_edges,) or None

    Examples
    --------
    >>> import networkx as nx
    >>> graphs = Graphs.from_networkx([nx.path_graph(3), nx.complete_graph(3)])
    >>> graphs.n_edges.tolist()
    [2, 3]
    """

    _sample_type = Graph
    ids: Array | None
    node_ids: Array | None
    node_labels: Array | None
    node_attributes: Array | None
    edge_weights: Array | None
    edge_labels: Array | None
    edge_attributes: Array | None

    def __init__(self) -> None:
        raise TypeError(
            "Build Graphs with Graphs.from_networkx, from_adjacency, from_edge_table or from_pyg."
        )

    def _assign(self, **fields: Any) -> None:
        self.node_offsets = frozen(fields["node_offsets"], np.int64)
        self.edge_offsets = frozen(fields["edge_offsets"], np.int64)
        self.edges = frozen(fields["edges"], np.int32)
        for name in ("ids", *NODE_FIELDS, *EDGE_FIELDS):
            value = fields.get(name)
            dtype = np.float64 if name in _FLOAT_FIELDS else None
            setattr(self, name, None if value is None else frozen(value, dtype))
        self._unread_keys = tuple(fields.get("_unread_keys", ()))

    def _validate(self) -> None:
        n_nodes = int(self.node_offsets[-1])
        check_offsets("node_offsets", self.node_offsets, n_nodes)
        check_offsets("edge_offsets", self.edge_offsets, len(self.edges))
        if len(self.node_offsets) != len(self.edge_offsets) or self.edges.shape[1:] != (2,):
            raise ValueError("The node and edge arrays describe different graphs.")
        low, high = self.edges.T
        if ((low < 0) | (low >= high) | (high >= self.n_nodes[owners(self.edge_offsets)])).any():
            raise ValueError("An edge is a loop, is reversed, or names a node outside its graph.")
        for names, offsets in ((NODE_FIELDS, self.node_offsets), (EDGE_FIELDS, self.edge_offsets)):
            for name in names:
                value = getattr(self, name)
                if value is not None and len(value) != offsets[-1]:
                    raise ValueError(f"{name} has {len(value)} rows where {offsets[-1]} are needed.")
                if (
                    value is not None
                    and name in _FLOAT_FIELDS
                    and (row := first_nonfinite(value)) is not None
                ):
                    raise ValueError(
                        f"{self._name(owner_of(offsets, row))} has NaN or an infinity in its "
                        f"{name.replace('_', ' ')}. Replace it with a finite number."
                    )

    def _name(self, index: int) -> str:
        return f"X[{index}]" if self.ids is None else f"X[{index}] (graph {self.ids.tolist()[index]!r})"

    def __len__(self) -> int:
        return len(self.node_offsets) - 1

    def _take(self, rows: Array) -> Self:
        node_rows, node_offsets = gather(self.node_offsets, rows)
        edge_rows, edge_offsets = gather(self.edge_offsets, rows)
        fields = {"node_offsets": node_offsets, "edge_offsets": edge_offsets}
        for names, index in (
            (("ids",), rows),
            (NODE_FIELDS, node_rows),
            (("edges", *EDGE_FIELDS), edge_rows),
        ):
            fields.update({n: getattr(self, n).take(index, 0) for n in names if getattr(self, n) is not None})
        return self._replace(**fields)

    @classmethod
    def _concatenate(cls, parts: Sequence["Graphs"]) -> "Graphs":
        fields: dict[str, Any] = {
            "node_offsets": to_offsets(np.concatenate([part.n_nodes for part in parts])),
            "edge_offsets": to_offsets(np.concatenate([part.n_edges for part in parts])),
            "edges": np.concatenate([part.edges for part in parts]),
            "_unread_keys": sorted({key for part in parts for key in part._unread_keys}),
        }
        if all(part.ids is not None for part in parts):
            fields["ids"] = np.concatenate([getattr(part, "ids") for part in parts])  # noqa: B009
        for name in (*NODE_FIELDS, *EDGE_FIELDS):
            sizes = [int(p.node_offsets[-1]) if name in NODE_FIELDS else len(p.edges) for p in parts]
            columns = {i: getattr(part, name) for i, part in enumerate(parts) if sizes[i]}
            given = [column for column in columns.values() if column is not None]
            if not given:
                continue
            if name == "node_ids":
                columns = {i: np.arange(sizes[i]) if ids is None else ids for i, ids in columns.items()}
                if len({ids.dtype.kind for ids in columns.values()}) > 1:
                    columns = {i: ids.astype(object) for i, ids in columns.items()}
            for index, column in columns.items():
                if column is None or column.shape[1:] != given[0].shape[1:]:
                    raise ValueError(
                        f"X[{index}] lacks the {name.replace('_', ' ')} that other graphs have, or has "
                        "another number of them. Give every graph the same kinds of data."
                    )
            fields[name] = np.concatenate(list(columns.values()))
        return cls._trusted(**fields)

    @property
    def n_nodes(self) -> Array:
        """The number of nodes of each graph."""
        return self.node_offsets[1:] - self.node_offsets[:-1]

    @property
    def n_edges(self) -> Array:
        """The number of edges of each graph."""
        return self.edge_offsets[1:] - self.edge_offsets[:-1]

    def _global_edges(self) -> Array:
        """Return the edges as rows of the flat node arrays."""
        return self.edges + np.repeat(self.node_offsets[:-1], self.n_edges)[:, None]

    def __repr__(self) -> str:
        held = [name for name in (*NODE_FIELDS[1:], *EDGE_FIELDS) if getattr(self, name) is not None]
        sizes = [f"{len(self)} graphs", f"{self.node_offsets[-1]} nodes", f"{len(self.edges)} edges"]
        return f"Graphs({', '.join(sizes + held)})"

    @classmethod
    def from_networkx(
        cls,
        graphs: Any,
        *,
        node_label: Hashable | None = "label",
        node_attributes: Hashable | None = "attributes",
        weight: Hashable | None = None,
    ) -> "Graphs":
        """Read undirected networkx graphs or multigraphs, with any node ids.

        Parameters
        ----------
        graphs : sequence of networkx.Graph
        node_label : key, list of keys or None
            Where a node keeps its category: an integer, a string or a tuple of these.
        node_attributes : key, list of keys or None
            Where a node keeps a number or a vector.
        weight : key or None
            Where an edge keeps its weight. Parallel edges must agree on it.
        """
        from ._networkx import read_networkx

        return read_networkx(graphs, node_label, node_attributes, weight)

    def to_networkx(self) -> "list[nx.Graph]":
        """Return the graphs with their node ids and the keys "label", "attributes" and "weight"."""
        from ._networkx import write_networkx

        return write_networkx(self)

    @classmethod
    def from_adjacency(cls, matrices: Any) -> "Graphs":
        """Read symmetric matrices, dense or sparse. An entry other than 0 is an edge and its weight."""
        from ._matrices import read_matrices

        return read_matrices(matrices)

    @classmethod
    def from_pyg(cls, dataset: Any, *, one_hot_labels: int = 0) -> "Graphs":
        """Read a PyTorch Geometric data set or a list of its ``Data`` objects.

        An integer ``x`` holds node labels and a floating one node attributes.

        Parameters
        ----------
        dataset : sequence of torch_geometric.data.Data
        one_hot_labels : int
            Read this many last columns of ``x`` as a one-hot node label. For a ``TUDataset``
            pass its ``num_node_labels``.
        """
        from ._matrices import read_pyg

        return read_pyg(dataset, one_hot_labels)

    @classmethod
    def from_edge_table(
        cls,
        edges: Any,
        *,
        graph: Hashable,
        source: Hashable,
        target: Hashable,
        nodes: Any = None,
        node: Hashable = "node",
        node_label: Any = "label",
        node_attributes: Any = None,
        weight: Hashable | None = None,
        ids: Any = None,
    ) -> "Graphs":
        """Read graphs from a table with one row per edge.

        Graph ``i`` of the result is the one called ``result.ids[i]``. To line the graphs up with
        a table of labels, pass its column of graph ids as ``ids``.

        Parameters
        ----------
        edges : pandas.DataFrame or dict of columns
        graph, source, target : column names
            The graph's id, and the ids of the two ends. Node ids count within their graph.
        nodes : pandas.DataFrame or dict of columns, optional
            One row per node, with the columns ``graph`` and ``node``. It gives isolated nodes,
            the order of the nodes, and their data. Without it nodes are sorted by id.
        node : column name
        node_label, node_attributes : column name, list of them, or None
            Columns of ``nodes``. The default label column may be absent.
        weight : column name, optional
        ids : sequence, optional
            Every graph id, in the order wanted. By default they are sorted. An id without rows
            gives an empty graph and a warning.
        """
        from ._tables import read_tables

        return read_tables(
            edges, nodes, (graph, source, target, node), node_label, node_attributes, weight, ids
        )
