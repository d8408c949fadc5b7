"""The collection of graphs."""

from collections.abc import Hashable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .._core.arrays import Array, check_offsets, first_nonfinite, frozen, gather, owner_of, owners
from .._core.checks import check_flag, check_int
from .._core.state import public
from ._concatenate import concatenate
from ._fields import EDGE_FIELD_OF, FIELDS, OFFSETS, Field
from ._forms import graph_items, without_loader
from ._one_hot import Block, blocks_of_format_2
from ._ragged import Ragged, Sample
from .readers._matrices import read_matrices
from .readers._networkx import read_networkx, write_networkx
from .readers._points import read_points
from .readers._pyg import read_pyg
from .readers._swc import read_swc
from .readers._tables import read_tables
from .readers.molecules import ATOM_LABELS, MoleculeOptions, read_all_molecules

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


@public
class Graphs(Ragged):
    """Simple graphs, in flat read-only arrays.

    Build one with a ``from_`` method or a function of `sk_perslay.datasets`. Repeats of an edge
    are one edge, and so are its two directions; directed graphs also keep each direction, as an
    arc. Self-loops are dropped, with one warning. An integer index gives a `Graph`; a slice, a
    mask or an array of indices gives `Graphs`.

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

    ids: Array | None
    node_offsets: Array
    edge_offsets: Array
    edges: Array
    node_ids: Array | None
    node_labels: Array | None
    node_attributes: Array | None
    edge_weights: Array | None
    edge_labels: Array | None
    edge_attributes: Array | None
    positions: Array | None
    roots: Array | None
    chirality: Array | None
    cis_trans: Array | None
    arc_offsets: Array | None
    arcs: Array | None
    arc_weights: Array | None
    arc_labels: Array | None
    arc_attributes: Array | None
    node_label_names: tuple[str, ...] | None
    node_attribute_names: tuple[str, ...] | None
    edge_label_names: tuple[str, ...] | None
    edge_attribute_names: tuple[str, ...] | None

    def __init__(self) -> None:
        raise TypeError("Build Graphs with Graphs.from_networkx, from_smiles or another from_ method.")

    def _assign(self, **fields: Any) -> None:
        for key in OFFSETS.values():
            setattr(self, key, None if fields.get(key) is None else frozen(fields[key], np.int64))
        for field in FIELDS:
            values = fields.get(field.name)
            setattr(self, field.name, None if values is None else frozen(values, field.dtype))
            if field.names and field.level != "arc":
                names = fields.get(field.names)
                setattr(self, field.names, tuple(names) if names and values is not None else None)
        self.aligned = bool(fields.get("aligned", False))
        self.fixed_frame = bool(fields.get("fixed_frame", False))
        self._molecules: dict[str, Any] | None = fields.get("_molecules")
        self._one_hot: tuple[Block, ...] = tuple(sorted(fields.get("_one_hot", ())))
        self._lost_hydrogens = bool(fields.get("_lost_hydrogens"))
        self._unread_keys = tuple(fields.get("_unread_keys", ()))
        self._unread_edge_keys = tuple(fields.get("_unread_edge_keys", ()))

    def _to_state(self) -> dict[str, Any]:
        # The same molecules are stored alike, whether or not they came with hydrogens.
        return {key: value for key, value in vars(self).items() if key != "_lost_hydrogens"}

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        names = (*(state.get("node_label_names") or ()), *(state.get("edge_label_names") or ()))
        state = state | {"_one_hot": blocks_of_format_2(names)}
        if tuple(state.get("node_label_names") or ()) != ATOM_LABELS:
            return state
        elements, hydrogens = state["node_labels"][:, :2].T
        as_nodes = 2 * np.count_nonzero(elements == "H") > hydrogens.astype(np.int64).sum()
        return state | {"_molecules": {"hydrogens": bool(as_nodes)}}

    def held_fields(self) -> list[tuple[Field, Array]]:
        """Return each array that these graphs hold, after a record of its name, level and kind."""
        return [
            (field, getattr(self, field.name)) for field in FIELDS if getattr(self, field.name) is not None
        ]

    def offsets_of(self, field: Field) -> Array:
        """Return where each graph's rows of ``field`` start, and where the last graph's end."""
        return np.arange(len(self) + 1) if field.level == "graph" else getattr(self, OFFSETS[field.level])

    def _validate(self) -> None:
        for key in OFFSETS.values():
            if (offsets := getattr(self, key)) is not None:
                check_offsets(key, offsets, int(offsets[-1]))
                if len(offsets) != len(self.node_offsets):
                    raise ValueError("The node and edge arrays describe different graphs.")
        for field, values in self.held_fields():
            self._check_field(field, values)
        if self.fixed_frame and self.positions is None and self.node_offsets[-1]:
            raise ValueError("fixed_frame=True concerns positions, and the graphs have none. Name them.")
        if self.aligned and len(set(self.n_nodes)) > 1:
            raise ValueError("Aligned graphs must all have the same number of nodes.")

    def _check_field(self, field: Field, values: Array) -> None:
        offsets = self.offsets_of(field)
        if len(values) != offsets[-1]:
            raise ValueError(f"{field.name} has {len(values)} rows where {offsets[-1]} are needed.")
        if field.kind == "ends":
            first, second = values.T
            wrong = first >= second if field.level == "edge" else first == second
            if wrong.any() or ((values < 0) | (values >= self.n_nodes[owners(offsets), None])).any():
                raise ValueError("An edge is a loop, is reversed, or names a node outside its graph.")
        if field.kind == "positions" and values.shape[1:] not in ((2,), (3,)):
            raise ValueError(
                f"Positions have 2 or 3 coordinates, and these have the shape {values.shape}. "
                "Read other numbers as node attributes."
            )
        if field.dtype is np.float64 and (row := first_nonfinite(values)) is not None:
            raise ValueError(
                f"{self._name(owner_of(offsets, row))} has NaN or an infinity in its {field.words}. "
                "Replace it with a finite number."
            )
        if field.names and (names := getattr(self, field.names)) and len(names) != values.shape[1]:
            raise ValueError(f"The names {names} do not fit the columns of {field.name}.")

    def _name(self, index: int) -> str:
        return f"X[{index}]" if self.ids is None else f"X[{index}] (graph {self.ids.tolist()[index]!r})"

    def __len__(self) -> int:
        return len(self.node_offsets) - 1

    def _take(self, rows: Array) -> Self:
        taken, fields = {"graph": rows}, {}
        for level, key in OFFSETS.items():
            if (offsets := getattr(self, key)) is not None:
                taken[level], fields[key] = gather(offsets, rows)
        fields |= {field.name: values.take(taken[field.level], 0) for field, values in self.held_fields()}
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

    @property
    def directed(self) -> bool:
        """Whether the edges have directions, which ``arcs`` gives."""
        return self.arcs is not None

    @property
    def has_stereo(self) -> bool:
        """Whether any centre or double bond has its configuration given."""
        return any(values.any() for field, values in self.held_fields() if field.kind == "parities")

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
        return cls._checked(fields | {"fixed_frame": check_flag("fixed_frame", fixed_frame)})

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
            One per sample. A masked entry is no edge, and a data frame's columns name the nodes.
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
        return cls._checked(fields | {"fixed_frame": check_flag("fixed_frame", fixed_frame)})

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
        fields = read_all_molecules(molecules, options, n_jobs)
        return cls._checked(fields | {"fixed_frame": check_flag("fixed_frame", fixed_frame)})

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
        weight: Hashable | None = None,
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
        weight : column name, optional
            The column of ``edges`` with the weights.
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
        return cls._checked(fields | {"fixed_frame": check_flag("fixed_frame", fixed_frame)})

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
        fields = read_points(clouds, labels, attributes)
        return cls._checked(fields | {"fixed_frame": check_flag("fixed_frame", fixed_frame)})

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
        return cls._checked(read_swc(paths) | {"fixed_frame": check_flag("fixed_frame", fixed_frame)})


def arcs_as_edges(graphs: Graphs) -> Graphs:
    """Return directed graphs with their arcs in the place of their edges, for code that walks over edges.

    The rows of ``edges`` are then (source, target), so the result must not reach a user or a
    persistence kernel. Columns that a step saw on the edges are found on it in the same way.
    """
    moved = {edge: getattr(graphs, arc) for arc, edge in EDGE_FIELD_OF.items()}
    return graphs._replace(**moved, **dict.fromkeys(EDGE_FIELD_OF))
