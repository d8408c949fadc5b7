"""The collection of graphs, with its reader for each form of input."""

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from .._core.arrays import Array
from .._core.checks import check_flag, check_int
from .._core.state import public
from ._concatenate import concatenate
from ._fields import EDGE_FIELD_OF, Fields
from ._forms import graph_items, without_loader
from ._graph import Graph
from ._graph_arrays import GraphArrays
from .readers._matrices import read_matrices
from .readers._networkx import read_networkx, write_networkx
from .readers._points import read_points
from .readers._pyg import read_pyg
from .readers._swc import read_swc
from .readers._tables import read_tables
from .readers.molecules import MoleculeOptions, read_all_molecules

if TYPE_CHECKING:
    import networkx as nx


@public
class Graphs(GraphArrays):
    """Simple graphs, in flat read-only arrays.

    Build one with a ``from_`` method or a function of `sk_perslay.datasets`. Repeats of an edge
    are one edge, and so are its two directions; directed graphs also keep each direction, as an
    arc. Self-loops are dropped, with one warning. An integer index gives a `Graph`; a slice, a
    mask or an array of indices gives `Graphs`.

    Attributes
    ----------
    n_nodes, n_edges : ndarray of shape (n_graphs,)
    directed, has_stereo : bool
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
    positions : ndarray of shape (n_nodes, 2) or (n_nodes, 3), or None
    fixed_frame : bool
        Whether all graphs share the axes and the origin of their positions.
    roots : ndarray of bool with one entry per node, or None
    arcs, arc_offsets, arc_weights, arc_labels, arc_attributes : ndarray or None
        Of directed graphs: sorted rows (source, target) and their data, laid out as those of the
        edges are. An edge with two arcs holds the mean of their numbers, and the labels of one.
    chirality, cis_trans : ndarray of -1, 0 and 1 with one entry per node or edge, or None
        Of molecules: 1 where an atom's neighbours, in the order of their numbers, turn
        anticlockwise as seen from the first, and where the first neighbours of a double bond's two
        ends lie on one side of it. -1 is the opposite, and 0 unspecified.

    Examples
    --------
    >>> import networkx as nx
    >>> graphs = Graphs.from_networkx([nx.path_graph(3), nx.complete_graph(3)])
    >>> graphs.n_edges.tolist()
    [2, 3]
    """

    def __init__(self) -> None:
        raise TypeError("Build Graphs with Graphs.from_networkx, from_smiles or another from_ method.")

    @classmethod
    def _concatenate(cls, parts: Sequence["Graphs"]) -> "Graphs":
        return cls._trusted(**concatenate(parts))

    @classmethod
    def _framed(cls, fields: Fields, fixed_frame: bool) -> "Graphs":
        return cls._checked(fields | {"fixed_frame": check_flag("fixed_frame", fixed_frame)})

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

    def __repr__(self) -> str:
        sizes = [f"{len(self)} graphs", f"{self.node_offsets[-1]} nodes", f"{len(self.edges)} edges"]
        data = [field for field, _ in self.held_fields() if field.kind not in ("ids", "ends", "parities")]
        held = [field.name for field in data if field.level != "arc"]
        held += ["stereo"] if self.has_stereo else []
        held += [setting for setting in ("directed", "aligned", "fixed_frame") if getattr(self, setting)]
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
        weight: Hashable | None = "auto",
        edge_label: Any = "label",
        edge_attributes: Any = "attributes",
        directed: bool | None = None,
        positions: Any = "positions",
        fixed_frame: bool = False,
    ) -> "Graphs":
        """Read networkx graphs or multigraphs, with any node ids. A ``DiGraph`` is read as directed.

        The default keys may be absent. Other keys become the names of the columns.

        Parameters
        ----------
        graphs : sequence of networkx.Graph
            One per sample.
        node_label : key, list of keys or None
            Where a node keeps its category: an integer, a string or a tuple of these.
        node_attributes : key, list of keys or None
            Where a node keeps a number or a vector.
        weight : key, "auto" or None
            Where an edge keeps its weight. Parallel edges must agree on it, and 0 means no edge.
            "auto" reads "weight" if the edges have it.
        edge_label, edge_attributes : key, list of keys or None
            As for nodes. Under the default keys, data that only some edges have gives a warning
            and is not read.
        directed : bool, optional
            By default the class of the graphs decides. False drops the direction; the two ways of
            an edge must then agree on the weight.
        positions : key, list of keys or None
            Where a node keeps its 2 or 3 coordinates, such as "pos" or ``["x", "y"]``.
        fixed_frame : bool
            All graphs share their axes and origin, as in an atlas or an image, so the coordinates
            themselves are read too. Otherwise turning, shifting or mirroring a graph changes nothing.
        """
        fields = read_networkx(
            graph_items(graphs),
            need_weights=weight not in (None, "auto"),
            directed=None if directed is None else check_flag("directed", directed),
            node_labels=node_label,
            node_attributes=node_attributes,
            edge_weights="weight" if weight == "auto" else weight,
            edge_labels=edge_label,
            edge_attributes=edge_attributes,
            positions=positions,
        )
        return cls._framed(fields, fixed_frame)

    def to_networkx(self) -> "list[nx.Graph]":
        """Return the graphs with their node ids, as ``DiGraph`` if they are directed.

        Their data is under the keys "label", "attributes", "positions", "root" and "weight".
        """
        return write_networkx(arcs_as_edges(self) if self.directed else self, self.directed)

    @classmethod
    def from_adjacency(cls, matrices: Any, *, aligned: bool = False, directed: bool = False) -> "Graphs":
        """Read square matrices. An entry other than 0, of either sign, is an edge and its weight.

        A diagonal of ones, as in a correlation matrix, is passed over. Any other gives the warning
        about self-loops.

        Parameters
        ----------
        matrices : sequence of dense or sparse matrices, or array of shape (n_graphs, n, n)
            One per sample. A masked entry is no edge, and a data frame names the nodes.
        aligned : bool
            All graphs have the same nodes, such as the regions of a brain atlas. Nodes with names
            are matched by them, here and by a fitted model. A node's label is its position.
        directed : bool
            The entry ``[u, v]`` is an arc from ``u`` to ``v``. Otherwise a matrix must be symmetric
            up to rounding, and its upper triangle is kept.

        Examples
        --------
        >>> Graphs.from_adjacency([[[1, -0.5], [-0.5, 1]]], aligned=True).edge_weights.tolist()
        [-0.5]
        """
        aligned, directed = check_flag("aligned", aligned), check_flag("directed", directed)
        return cls._checked(read_matrices(graph_items(matrices), aligned, directed))

    @classmethod
    def from_pyg(
        cls,
        dataset: Any,
        *,
        one_hot_labels: int | None = 0,
        directed: bool = False,
        fixed_frame: bool = False,
    ) -> "Graphs":
        """Read graphs of PyTorch Geometric, or the graph dicts of the Open Graph Benchmark.

        Integer ``x`` and ``edge_attr`` hold labels, and floating ones attributes, except for
        one-hot columns. ``z``, ``label``, ``node_type``, ``edge_type`` and ``edge_label`` are
        labels, ``pos`` is positions, and ``edge_weight`` the weight. The edges are in
        ``edge_index``, ``adj_t`` or ``adj``.

        Parameters
        ----------
        dataset : data set, list of Data, Batch or DataLoader
            A loader gives the graphs of its data set, unshuffled.
        one_hot_labels : int or None
            Read this many last columns of ``x`` as one or more one-hot node labels. With 0 they
            are those that a ``TUDataset`` declares, or else all of a floating ``x`` that is
            one-hot as a whole; likewise for ``edge_attr``. None keeps all floats as attributes.
        directed : bool
            An edge runs from the first row of ``edge_index`` to the second. Otherwise every edge
            must be there in both directions.
        fixed_frame : bool
            As in `from_networkx`.
        """
        n_hot = None if one_hot_labels is None else check_int("one_hot_labels", one_hot_labels, 0)
        dataset = without_loader(dataset)
        fields = read_pyg(graph_items(dataset), dataset, n_hot, check_flag("directed", directed))
        return cls._framed(fields, fixed_frame)

    @classmethod
    def from_rdkit(
        cls,
        molecules: Any,
        *,
        hydrogens: bool = False,
        stereo: bool = True,
        parent: bool = False,
        positions: bool = False,
        fixed_frame: bool = False,
        n_jobs: int | None = None,
    ) -> "Graphs":
        """Read RDKit molecules: an atom is a node, in RDKit's order, and a bond an edge.

        Each is first brought to one spelling of its charges, so that ``C[S+](C)[O-]`` is ``CS(C)=O``.
        Tautomers stay apart. An atom's labels are its "element", its number of "hydrogens", its
        formal "charge", and the flags "ring" and "aromatic". Its attributes are "mass",
        "gasteiger_charge", its shares of Crippen's "logp" and "refractivity" and of the
        "polar_surface", and the flags "aromatic", "donor" (N or O with a hydrogen) and "ring".
        An edge's label is the type of its "bond".

        Parameters
        ----------
        molecules : sequence of rdkit.Chem.Mol
            They are left unchanged, and their valences are not checked. Rows without a molecule
            are listed in one `ValueError`.
        hydrogens : bool
            True makes every hydrogen a node, and False none, whatever came in.
        stereo : bool
            Read the configuration of tetrahedral centres and double bonds, where it is given.
        parent : bool
            Keep the largest fragment, and neutralise it. Otherwise salts and protonation states stay.
        positions : bool
            Read the coordinates of each molecule's one conformer.
        fixed_frame : bool
            As in `from_networkx`, as for poses in one binding site.
        n_jobs : int, optional
            Processes, from 1,000 molecules on.
        """
        flags = {"hydrogens": hydrogens, "stereo": stereo, "parent": parent, "positions": positions}
        options = MoleculeOptions(**{name: check_flag(name, flag) for name, flag in flags.items()})
        return cls._framed(read_all_molecules(molecules, options, n_jobs), fixed_frame)

    @classmethod
    def from_smiles(
        cls,
        smiles: Any,
        *,
        hydrogens: bool = False,
        stereo: bool = True,
        parent: bool = False,
        n_jobs: int | None = None,
    ) -> "Graphs":
        """Read SMILES into the graphs that `from_rdkit` describes. It needs the extra ``chem``.

        Parameters
        ----------
        smiles : sequence of str
            A list, an array or a column of a data frame. Salts and single atoms are ordinary.
            Rows that are missing or invalid are listed in one `ValueError`.
        hydrogens, stereo, parent, n_jobs
            As in `from_rdkit`.
        """
        return cls.from_rdkit(smiles, hydrogens=hydrogens, stereo=stereo, parent=parent, n_jobs=n_jobs)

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
        weight: Hashable | None = "auto",
        edge_label: Any = None,
        edge_attributes: Any = None,
        ids: Any = None,
        directed: bool | None = None,
        positions: Any = None,
        fixed_frame: bool = False,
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
        weight : column name, "auto" or None
            The column of ``edges`` with the weights, of which 0 means no edge. "auto" reads a column
            "weight", if there is one that no other argument names.
        edge_label, edge_attributes : column name, list of them, or None
            Columns of ``edges``.
        ids : sequence, optional
            Every graph id, in the order wanted. By default they are sorted. An id without rows
            gives an empty graph and a warning.
        directed : bool, optional
            True reads each row as an arc from ``source`` to ``target``, and False as an edge without
            a direction. By default the graphs are undirected, but a table in which only some edges
            come both ways is an error.
        positions : list of 2 or 3 column names, optional
            The coordinates in ``nodes``.
        fixed_frame : bool
            As in `from_networkx`.
        """
        node_keys = {"node_labels": node_label, "node_attributes": node_attributes, "positions": positions}
        edge_keys = {"edge_weights": weight, "edge_labels": edge_label, "edge_attributes": edge_attributes}
        directed = None if directed is None else check_flag("directed", directed)
        fields = read_tables(edges, nodes, (graph, source, target, node), node_keys, edge_keys, ids, directed)
        return cls._framed(fields, fixed_frame)

    @classmethod
    def from_points(
        cls, clouds: Any, labels: Any = None, *, attributes: Any = None, fixed_frame: bool = False
    ) -> "Graphs":
        """Read clouds of points, as graphs with positions and no edges.

        Parameters
        ----------
        clouds : sequence of arrays or tables, or array of shape (n_clouds, n_points, 2 or 3)
            One per sample, with a row of coordinates for each point. All share one unit of length.
        labels : sequence of sequences, optional
            For each cloud, the category of each point, such as a cell's type or an atom's element.
        attributes : sequence of arrays, optional
            For each cloud, a number or a row of numbers for each point.
        fixed_frame : bool
            As in `from_networkx`.

        Examples
        --------
        >>> water = [[0, 0, 0], [0.96, 0, 0], [-0.24, 0.93, 0]]
        >>> Graphs.from_points([water], [["O", "H", "H"]])
        Graphs(1 graphs, 3 nodes, 0 edges, node_labels, positions)
        """
        return cls._framed(read_points(clouds, labels, attributes), fixed_frame)

    @classmethod
    def from_swc(cls, paths: Any, *, fixed_frame: bool = False) -> "Graphs":
        """Read neurons, or other trees, from SWC files. A broken one is an error with its line.

        A point is a node with a position, the label "type" and the attribute "radius", and has an
        edge to its parent. Those without a parent are the ``roots``, of which a file may have several.
        The nodes are in the order of their ids, which ``node_ids`` keeps. ``ids`` are the paths.

        Parameters
        ----------
        paths : sequence of str, pathlib.Path or zipfile.Path
            One file per sample. All share one unit of length.
        fixed_frame : bool
            As in `from_networkx`.
        """
        return cls._framed(read_swc(paths), fixed_frame)


def arcs_as_edges(graphs: Graphs) -> Graphs:
    """Return directed graphs with their arcs in the place of their edges, for code that walks over edges.

    The rows of ``edges`` are then (source, target), so the result must not reach a user or a
    persistence kernel. Columns that a step saw on the edges are found on it in the same way.
    """
    moved = {edge: getattr(graphs, arc) for arc, edge in EDGE_FIELD_OF.items()}
    return graphs._replace(**moved, **dict.fromkeys(EDGE_FIELD_OF))
