"""Sums over the edges between each two node labels."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners, to_offsets
from .._core.checks import check_flag
from .._core.hashing import hash_rows
from .._core.state import public
from .._graph_tools.chunks import Chunk, chunks
from .._graph_tools.columns import NO_COLUMNS, along_arcs, as_seen, has_weights, is_required, read_weights
from .._graph_tools.credit import Columns, shared, to_ends
from .._graph_tools.labels import read_labels
from .._graph_tools.noise import denoised
from ..containers import Graphs, Matrix, Runs, columns_seen, read_columns
from ._counts import CountStep, Entries, distinct, places


def _summed(rows: Array, columns: Array, values: Array, width: int) -> Entries:
    """Add up the entries of each cell. What is left of terms that cancel is noise."""
    cells, cell = np.unique(rows * width + columns, return_inverse=True)
    return *np.divmod(cells, width), denoised(np.bincount(cell, values), np.bincount(cell, np.abs(values)))


@public
class LabelPairWeights(CountStep):
    """Sum the weights, with their signs, of the edges between each two node labels.

    With aligned nodes, whose label is their position, each edge has a column of its own. If the
    training graphs have no weights, or only equal ones, the edges are counted. Each edge attribute
    is summed in the same way, in a further block of columns. A block has one column for each pair
    that an edge joined in fit, and a last one for all other edges. In directed graphs a pair is
    ordered, from the source to the target.

    Parameters
    ----------
    use_node_attributes : bool
        Add a block for each node attribute, with its sum for each of ``labels_`` and for all others.
    aligned_only : bool
        Give no columns unless the nodes of the training graphs are aligned.
    missing : {"raise", "skip"}
        What to do if the training graphs have no node labels. "skip" gives no columns.
    sparse_output : bool
        Give a ``scipy.sparse.csr_array``, which `ChannelUnion` keeps sparse.
    verbose : bool
        Show progress.

    Attributes
    ----------
    labels_ : ndarray of shape (n_labels, n_label_columns)
        The distinct rows of labels of the training nodes, sorted.
    pairs_ : ndarray of shape (n_pairs, 2)
        For each column of a block but the last, its two rows of ``labels_``.

    Examples
    --------
    >>> from sk_perslay import Graphs
    >>> brains = Graphs.from_adjacency([[[0, 2, 0], [2, 0, -1], [0, -1, 0]]], aligned=True)
    >>> step = LabelPairWeights()
    >>> step.fit_transform(brains).tolist(), step.pairs_.tolist()
    ([[2.0, -1.0, 0.0]], [[0, 1], [1, 2]])
    """

    _dense_and_aligned = False
    _ordered = False

    def __init__(
        self,
        *,
        use_node_attributes: bool = False,
        aligned_only: bool = False,
        missing: str = "raise",
        sparse_output: bool = False,
        verbose: bool = False,
    ) -> None:
        self.use_node_attributes = use_node_attributes
        self.aligned_only = aligned_only
        self.missing = missing
        self.sparse_output = sparse_output
        self.verbose = verbose

    def similarity(self) -> str | None:
        """A kernel head is linear in the edges of dense aligned networks, whose distances are all alike."""
        return "linear" if self._dense_and_aligned else None

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        if "_node_attributes" in state:
            state["_node_attributes"] = as_seen(state["_node_attributes"])
        return super()._migrated(state, version)

    def reads_direction(self) -> bool:
        """A pair of labels is ordered."""
        return True

    def _dependence(self) -> str:
        return "gives a column to each pair of labels that it finds in the sample"

    def _positions(self, graphs: Graphs) -> Array:
        """Return each node's position in ``labels_``, or their number."""
        labels, known = read_labels(graphs, "node_labels", self._labels), hash_rows(self.labels_)
        order = np.argsort(known)
        return np.append(order, len(order))[places(known[order], labels.hashes)][labels.kinds]

    def _keys(self, position: Array, chunk: Chunk) -> Array:
        """Return a number for the pair of each edge of a run of graphs."""
        u, v = position[chunk.nodes][chunk.ends().T]
        if not self._ordered:
            u, v = np.minimum(u, v), np.maximum(u, v)
        return u * (len(self.labels_) + 1) + v

    def _on_edges(self, graphs: Graphs) -> list[Array]:
        weights = read_weights(graphs) if self._weighted else np.broadcast_to(1.0, len(graphs.edges))
        return [weights, *read_columns(graphs, "edge_attributes", self._attributes).T]

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the pairs of labels that edges join."""
        graphs = self._fit_graphs(X)
        self._ordered, graphs = graphs.directed, along_arcs(graphs)
        self._labels = NO_COLUMNS
        if not check_flag("aligned_only", self.aligned_only) or graphs.aligned:
            self._labels = columns_seen(graphs, "node_labels", required=is_required(self.missing))
        self._attributes, self._weighted = columns_seen(graphs, "edge_attributes"), has_weights(graphs)
        wanted = check_flag("use_node_attributes", self.use_node_attributes)
        self._node_attributes = columns_seen(graphs, "node_attributes") if wanted else NO_COLUMNS
        rows = read_labels(graphs, "node_labels", self._labels).rows
        self.labels_ = rows[sorted(range(len(rows)), key=rows.tolist().__getitem__)]
        position, keys = self._positions(graphs), np.empty(0, np.int64)
        for chunk in chunks(graphs) if rows.shape[1] else ():
            keys = distinct(np.concatenate([keys, self._keys(position, chunk)]))
        self.pairs_ = np.column_stack(np.divmod(keys, len(rows) + 1))
        self._dense_and_aligned = graphs.aligned and 20 * len(graphs.edges) >= len(graphs) * len(keys)
        return self

    def transform(self, X: Any) -> Matrix:
        """Return a matrix with one row per graph."""
        check_is_fitted(self)
        graphs = along_arcs(self._graphs(X))
        if not self._labels["width"]:
            return self._matrix(len(graphs), ())
        position, on_edges = self._positions(graphs), self._on_edges(graphs)
        on_nodes = read_columns(graphs, "node_attributes", self._node_attributes).T
        known = self.pairs_ @ [len(self.labels_) + 1, 1]
        starts = to_offsets([len(known) + 1] * len(on_edges) + [len(self.labels_) + 1] * len(on_nodes))

        def entries(chunk: Chunk) -> Entries:
            edge_cells, node_cells = (
                (owners(chunk.edge_offsets), places(known, self._keys(position, chunk))),
                (owners(chunk.node_offsets), position[chunk.nodes]),
            )
            blocks = [(*edge_cells, values[chunk.edges]) for values in on_edges]
            blocks += [(*node_cells, values[chunk.nodes]) for values in on_nodes]
            rows, columns, values = zip(*blocks)
            shifted = [start + block for start, block in zip(starts, columns)]
            found = np.concatenate(rows), np.concatenate(shifted), np.concatenate(values)
            # Between aligned nodes a column has one term, and nothing cancels.
            cancels = not (self._keeps_noise or graphs.aligned) and (found[2] < 0).any()
            return _summed(*found, starts[-1]) if cancels else found

        parts = chunks(graphs, "label pairs" if self.verbose else None)
        return self._matrix(len(graphs), ((chunk.graphs, entries(chunk)) for chunk in parts))

    def name_runs(self) -> Runs:
        check_is_fitted(self)
        stems = ["weight_" if self._weighted else "count_"]
        stems += [f"edge_attribute{column}_" for column in range(self._attributes["width"])]
        runs = [run for stem in stems for run in ((f"{stem}pair", len(self.pairs_)), f"{stem}unseen")]
        for column in range(self._node_attributes["width"]):
            runs += [(f"attribute{column}_label", len(self.labels_)), f"attribute{column}_unseen"]
        return tuple(runs) if self._labels["width"] else ()

    def describe(self) -> str:
        """Name the output in plain words."""
        return "the {edges} between each two kinds of {nodes}"

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the ``columns`` of one ``graph`` to the ends of each pair's edges."""
        graph = along_arcs(graph)
        n_nodes, n_labels, out = graph.n_nodes[0], len(self.labels_) + 1, np.zeros(graph.n_nodes[0])
        label = self._positions(graph)
        keys = self._keys(label, Chunk.of(graph, 0, 1))
        pair, n_pairs = places(self.pairs_ @ [n_labels, 1], keys), len(self.pairs_) + 1
        on_edges = np.abs(self._on_edges(graph))
        blocks = columns.credit[: n_pairs * len(on_edges)].reshape(-1, n_pairs)
        by_label = columns.credit[blocks.size :].reshape(-1, n_labels).sum(0)
        for credit, sizes in zip(blocks, on_edges):
            out += to_ends(graph, shared(credit, np.arange(len(pair)), pair, len(pair), sizes))
            # A missing edge counts for the nodes that it would have joined.
            missing = np.where(np.bincount(pair, sizes, n_pairs), 0, credit)[:-1]
            by_label += np.bincount(self.pairs_.ravel(), missing.repeat(2) / 2, n_labels)
        return out + shared(by_label, np.arange(n_nodes), label, n_nodes)
