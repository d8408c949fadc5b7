"""The collection of graphs."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._core.arrays import Array, check_offsets, first_nonfinite, frozen, gather, owner_of, owners
from .._core.checks import check_flag, check_int
from .._core.state import public
from ._assemble import EDGE_FIELDS, NODE_FIELDS
from ._concatenate import concatenate
from ._forms import graph_items, without_loader
from ._matrices import read_matrices
from ._molecules import read_molecules
from ._networkx import read_networkx, write_networkx
from ._pyg import read_pyg
from ._ragged import Ragged, Sample
from ._tables import read_tables
from ._values import names_key

if TYPE_CHECKING:
    import networkx as nx

_NAMED_FIELDS = (*NODE_FIELDS[1:], *EDGE_FIELDS[1:])
_FLOAT_FIELDS = ("node_attributes", "edge_weights", "edge_attributes")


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

    @property
    def edge_labels(self) -> Array | None:
        """One row of labels per edge, if the graph has any."""
        return self._whole.edge_labels

    @property
    def edge_attributes(self) -> Array | None:
        """One row of numbers per edge, if the graph has any."""
        return self._whole.edge_attributes

    @property
    def edge_weights(self) -> Array | None:
        """One weight per edge, if the graph has any."""
        return self._whole.edge_weights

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
        They may be negative.
    node_label_names, node_attribute_names, edge_label_names, edge_attribute_names : tuple or None
        The name of each column, where the source has names. A fitted step finds its columns by them.
    aligned : bool
        Whether node ``i`` is the same thing in every graph.

    Examples
    --------
    >>> import networkx as nx
    >>> graphs = Graphs.from_networkx([nx.path_graph(3), nx.complete_graph(3)])
    >>> graphs.n_edges.tolist()
    [2, 3]
    """

    ids: Array | None
    node_ids: Array | None
    node_labels: Array | None
    node_attributes: Array | None
    edge_weights: Array | None
    edge_labels: Array | None
    edge_attributes: Array | None
    node_label_names: tuple[str, ...] | None
    node_attribute_names: tuple[str, ...] | None
    edge_label_names: tuple[str, ...] | None
    edge_attribute_names: tuple[str, ...] | None

    def __init__(self) -> None:
        raise TypeError("Build Graphs with Graphs.from_networkx, from_smiles or another from_ method.")

    def _assign(self, **fields: Any) -> None:
        self.node_offsets = frozen(fields["node_offsets"], np.int64)
        self.edge_offsets = frozen(fields["edge_offsets"], np.int64)
        self.edges = frozen(fields["edges"], np.int32)
        for name in ("ids", *NODE_FIELDS, *EDGE_FIELDS):
            value = fields.get(name)
            dtype = np.float64 if name in _FLOAT_FIELDS else None
            setattr(self, name, None if value is None else frozen(value, dtype))
        for name in _NAMED_FIELDS:
            names = fields.get(names_key(name))
            setattr(self, names_key(name), tuple(names) if names and fields.get(name) is not None else None)
        self.aligned = bool(fields.get("aligned", False))
        self._unread_keys = tuple(fields.get("_unread_keys", ()))
        self._unread_edge_keys = tuple(fields.get("_unread_edge_keys", ()))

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
        for name in _NAMED_FIELDS:
            if (columns := getattr(self, names_key(name))) and len(columns) != getattr(self, name).shape[1]:
                raise ValueError(f"The names {columns} do not fit the columns of {name}.")
        if self.aligned and len(set(self.n_nodes)) > 1:
            raise ValueError("Aligned graphs must all have the same number of nodes.")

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
        return cls._trusted(**concatenate(parts))

    def _item(self, index: int) -> Graph:
        return Graph(self, index)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        """Return the items as a flat array of objects, which a data frame can hold as a column."""
        if dtype is not None and np.dtype(dtype) != object:
            raise TypeError(
                "Graphs is no array of numbers. Put a step such as WeisfeilerLemanCounts before this "
                "estimator, or use one that takes graphs."
            )
        return np.fromiter(self, dtype=object, count=len(self))

    @property
    def n_nodes(self) -> Array:
        """The number of nodes of each graph."""
        return self.node_offsets[1:] - self.node_offsets[:-1]

    @property
    def n_edges(self) -> Array:
        """The number of edges of each graph."""
        return self.edge_offsets[1:] - self.edge_offsets[:-1]

    def __repr__(self) -> str:
        held = [name for name in (*NODE_FIELDS[1:], *EDGE_FIELDS) if getattr(self, name) is not None]
        sizes = [f"{len(self)} graphs", f"{self.node_offsets[-1]} nodes", f"{len(self.edges)} edges"]
        held += ["aligned"] * self.aligned
        if unread := [*self._unread_keys, *self._unread_edge_keys]:
            held.append(f"not read: {unread}")
        return f"Graphs({', '.join(sizes + held)})"

    @classmethod
    def from_networkx(
        cls,
        graphs: Any,
        *,
        node_label: Any = "label",
        node_attributes: Any = "attributes",
        weight: Hashable | None = None,
        edge_label: Any = "label",
        edge_attributes: Any = "attributes",
    ) -> "Graphs":
        """Read undirected networkx graphs or multigraphs, with any node ids.

        The default keys may be absent. Other keys become the names of the columns.

        Parameters
        ----------
        graphs : sequence of networkx.Graph
            One per sample.
        node_label : key, list of keys or None
            Where a node keeps its category: an integer, a string or a tuple of these.
        node_attributes : key, list of keys or None
            Where a node keeps a number or a vector.
        weight : key or None
            Where an edge keeps its weight. Parallel edges must agree on it.
        edge_label, edge_attributes : key, list of keys or None
            As for nodes. Under the default keys, data that only some edges have gives a warning
            and is not read.
        """
        fields = read_networkx(
            graph_items(graphs),
            need_weights=weight is not None,
            node_labels=node_label,
            node_attributes=node_attributes,
            edge_weights=weight,
            edge_labels=edge_label,
            edge_attributes=edge_attributes,
        )
        return cls._checked(fields)

    def to_networkx(self) -> "list[nx.Graph]":
        """Return the graphs with their node ids.

        Nodes and edges keep their data under the keys "label", "attributes" and "weight".
        """
        return write_networkx(self)

    @classmethod
    def from_adjacency(cls, matrices: Any, *, aligned: bool = False) -> "Graphs":
        """Read symmetric matrices. An entry other than 0, of either sign, is an edge and its weight.

        The two directions may differ by rounding; the upper triangle is kept. A diagonal of ones,
        as in a correlation matrix, is passed over. Any other gives the warning about self-loops.

        Parameters
        ----------
        matrices : sequence of dense or sparse matrices, or array of shape (n_graphs, n, n)
            One per sample.
        aligned : bool
            Node ``i`` is the same thing in every graph, as a region of a brain atlas is. Its
            label is then its position.

        Examples
        --------
        >>> Graphs.from_adjacency([[[1, -0.5], [-0.5, 1]]], aligned=True).edge_weights.tolist()
        [-0.5]
        """
        return cls._checked(read_matrices(graph_items(matrices), check_flag("aligned", aligned)))

    @classmethod
    def from_pyg(cls, dataset: Any, *, one_hot_labels: int | None = 0) -> "Graphs":
        """Read graphs of PyTorch Geometric, or the graph dicts of the Open Graph Benchmark.

        Integer ``x`` and ``edge_attr`` hold labels, and floating ones attributes, except for
        one-hot columns. ``z``, ``label``, ``node_type``, ``edge_type`` and ``edge_label`` are
        labels, ``pos`` is attributes, and ``edge_weight`` the weight. The edges are in
        ``edge_index``, ``adj_t`` or ``adj``.

        Parameters
        ----------
        dataset : data set, list of Data, Batch or DataLoader
            A loader gives the graphs of its data set, unshuffled.
        one_hot_labels : int or None
            Read this many last columns of ``x`` as one or more one-hot node labels. With 0 they
            are those that a ``TUDataset`` declares, or else all of a floating ``x`` that is
            one-hot as a whole; likewise for ``edge_attr``. None keeps all floats as attributes.
        """
        n_hot = None if one_hot_labels is None else check_int("one_hot_labels", one_hot_labels, 0)
        dataset = without_loader(dataset)
        return cls._checked(read_pyg(graph_items(dataset), dataset, n_hot))

    @classmethod
    def from_rdkit(cls, molecules: Any) -> "Graphs":
        """Read RDKit molecules: an atom is a node, in RDKit's order, and a bond an edge.

        An atom's labels are its "element", its number of "hydrogens", its formal "charge", and
        the flags "ring" and "aromatic". Its attributes are "mass", "gasteiger_charge" (0 where
        the method has no value), its shares of Crippen's "logp" and "refractivity" and of the
        "polar_surface", and the flags "aromatic", "donor" (N or O with a hydrogen) and "ring".
        An edge's label is the type of its "bond". Stereochemistry and coordinates are not read.

        Parameters
        ----------
        molecules : sequence of rdkit.Chem.Mol
            They are left unchanged, and their valences are not checked. Rows without a molecule
            are listed in one `ValueError`.
        """
        return cls._checked(read_molecules(molecules))

    @classmethod
    def from_smiles(cls, smiles: Any) -> "Graphs":
        """Read SMILES into the graphs that `from_rdkit` describes. It needs the extra ``chem``.

        Parameters
        ----------
        smiles : sequence of str
            A list, an array or a column of a data frame. Salts and single atoms are ordinary.
            Rows that are missing or invalid are listed in one `ValueError`.
        """
        return cls._checked(read_molecules(smiles))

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
        edge_label: Any = None,
        edge_attributes: Any = None,
        ids: Any = None,
    ) -> "Graphs":
        """Read graphs from a table with one row per edge.

        Graph ``i`` of the result is the one called ``result.ids[i]``. To line the graphs up with
        a table of labels, pass its column of graph ids as ``ids``.

        The ids 2, 2.0, "2.0" and "2 " are one. Blank rows are skipped, and a column's name may
        differ in letter case and in the spaces around it.

        Parameters
        ----------
        edges : data frame or dict of columns
            Of pandas, polars, pyarrow or any other library that narwhals reads.
        graph, source, target : column names
            The graph's id, and the ids of the two ends. Node ids count within their graph.
        nodes : data frame or dict of columns, optional
            One row per node, with the columns ``graph`` and ``node``. It gives isolated nodes,
            the order of the nodes, and their data. Without it nodes are sorted by id.
        node : column name
            The node's id in ``nodes``.
        node_label, node_attributes : column name, list of them, or None
            Columns of ``nodes``. The default label column may be absent.
        weight : column name, optional
            The column of ``edges`` with the weights.
        edge_label, edge_attributes : column name, list of them, or None
            Columns of ``edges``.
        ids : sequence, optional
            Every graph id, in the order wanted. By default they are sorted. An id without rows
            gives an empty graph and a warning.
        """
        node_keys = {"node_labels": node_label, "node_attributes": node_attributes}
        edge_keys = {"edge_weights": weight, "edge_labels": edge_label, "edge_attributes": edge_attributes}
        return cls._checked(
            read_tables(edges, nodes, (graph, source, target, node), node_keys, edge_keys, ids)
        )
