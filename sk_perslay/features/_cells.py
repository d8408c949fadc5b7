"""Counts of nodes in the cells of random partitions of their data."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners
from .._core.checks import check_int
from .._core.state import public
from .._graph_tools.adjacency import neighbour_lists
from .._graph_tools.chunks import Chunk, chunks
from .._graph_tools.columns import frequent_labels, occurrences
from .._graph_tools.credit import Columns, per_node, spread
from .._graph_tools.noise import CANCELLATION
from ..containers import Graphs, Matrix, Runs, columns_seen, read_columns
from ._counts import CountStep, tally

_FIELDS = ("node_attributes", "node_labels")
_CUTS = 8
_LABELS = 32
# The cuts are drawn from graphs that hold about this many values, with this many tries for each column.
_SAMPLED_VALUES = 2**21
_TRIES = 1024


def _neighbour_means(chunk: Chunk) -> sp.csr_array:
    """Return the matrix that gives each node the mean over its neighbours, or 0 if it has none."""
    n_nodes = int(chunk.node_offsets[-1])
    starts, neighbours = neighbour_lists(n_nodes, chunk.ends())
    degrees = np.diff(starts)
    return sp.csr_array((1 / degrees.repeat(degrees), neighbours, starts), shape=(n_nodes, n_nodes))


@public
class NodeCellCounts(CountStep):
    """Count the nodes that are alike in several respects at once.

    A node's profile is its degree, its attributes, and whether it has each of the 32 most frequent
    labels. Each hop adds the neighbours' mean of what the hop before gave. A partition cuts the
    profiles eight times, each time in one column, between the values of two random training
    nodes. The output counts a graph's nodes in each of its 256 cells.

    `WeisfeilerLemanCounts` tells only equal from unequal, and `PooledAttributes` reads each column
    alone. Here close nodes share most of their cells, whatever the units. Edge data is not read.

    Parameters
    ----------
    n_hops : int
        How far a profile looks. With 0 it holds the node's own data alone.
    n_partitions : int
        More give a steadier overlap between graphs, at a cost in time and memory.
    sparse_output : bool
        Give a ``scipy.sparse.csr_array``, which `ChannelUnion` keeps sparse.
    random_state : int, RandomState or None
        Seeds the cuts.

    Attributes
    ----------
    labels_ : list of (int, str)
        The column and the text of each label in the profile.
    cut_hops_, cut_columns_, cut_values_ : ndarray of shape (n_partitions, 8)
        Where the cuts lie. The columns are ln(1 + degree), the attributes, and then ``labels_``.

    Examples
    --------
    >>> import networkx as nx
    >>> counts = NodeCellCounts(0, n_partitions=1).fit_transform([nx.star_graph(4)])
    >>> counts[counts > 0].tolist()  # The leaves, and the hub.
    [4.0, 1.0]
    """

    def __init__(
        self,
        n_hops: int = 2,
        *,
        n_partitions: int = 32,
        sparse_output: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_hops = n_hops
        self.n_partitions = n_partitions
        self.sparse_output = sparse_output
        self.random_state = random_state

    def _check_params(self) -> tuple[int, int]:
        return check_int("n_hops", self.n_hops, 0), check_int("n_partitions", self.n_partitions)

    def similarity(self) -> str | None:
        """A kernel head compares the counts by their overlap."""
        return "overlap"

    def _dependence(self) -> str:
        return "places its cuts among the values of the sample; leave it out"

    def _read(self, graphs: Graphs) -> list[Array]:
        return [read_columns(graphs, field, self._columns[field]) for field in _FIELDS]

    def _profiles(self, chunk: Chunk, attributes: Array, labels: Array, n_hops: int) -> Iterator[Array]:
        """Yield what each hop adds, with a row for each column of the profile."""
        flags = np.zeros((chunk.node_offsets[-1], len(self.labels_)))
        flags[occurrences(labels[chunk.nodes], self.labels_)] = 1
        values = np.column_stack([np.log1p(chunk.degrees()), attributes[chunk.nodes], flags])
        yield values.T.copy()
        if n_hops:
            means = _neighbour_means(chunk)
            for _ in range(n_hops):
                yield (values := means @ values).T.copy()

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the labels, and draw the cuts."""
        (n_hops, n_partitions), graphs = self._check_params(), self._fit_graphs(X)
        rng = check_random_state(self.random_state)
        self._columns = {field: columns_seen(graphs, field) for field in _FIELDS}
        self.labels_ = frequent_labels(self._read(graphs)[1], _LABELS)
        width = 1 + self._columns["node_attributes"]["width"] + len(self.labels_)
        rows = rng.permutation(len(graphs))
        sample = graphs[rows[: 1 + np.searchsorted(graphs.n_nodes[rows].cumsum(), _SAMPLED_VALUES // width)]]
        attributes, labels = self._read(sample)
        values = np.vstack(list(self._profiles(Chunk.of(sample, 0, len(sample)), attributes, labels, n_hops)))
        # Sorted, so that the nodes' numbers play no part.
        values = np.sort(values) if values.size else np.zeros((len(values), 1))
        ranks = rng.randint(values.shape[1], size=(2, len(values), _TRIES))
        first, second = (np.take_along_axis(values, part, 1) for part in ranks)
        # A cut between two roundings of one number would make the cells depend on the order of the nodes.
        # A mean is judged against the values that went into it, which are those of the first hop.
        low, high = np.tile(np.quantile(values[:width], (0.05, 0.95), axis=1), n_hops + 1)[..., None]
        size = np.maximum(np.abs(first), np.maximum(-low, high))
        apart = np.flatnonzero(np.abs(first - second) > 1e-12 * size + CANCELLATION * (high - low))
        chosen = rng.choice(apart if len(apart) else [0], (n_partitions, _CUTS))
        along = rng.uniform(0.25, 0.75, chosen.shape)
        self.cut_hops_, self.cut_columns_ = np.divmod(chosen // _TRIES, width)
        self.cut_values_ = along * first.flat[chosen] + (1 - along) * second.flat[chosen]
        if not len(apart):  # All nodes are alike, and all go to the first cell.
            self.cut_values_[:] = np.inf
        return self

    def _cells(self, graphs: Graphs) -> Iterator[tuple[Chunk, Array]]:
        """Yield runs of graphs, with the output column of each node in each partition."""
        attributes, labels = self._read(graphs)
        for chunk in chunks(graphs):
            cells = np.zeros((len(self.cut_values_), chunk.node_offsets[-1]), np.uint8)
            for hop, values in enumerate(self._profiles(chunk, attributes, labels, self.cut_hops_.max())):
                cuts = np.nonzero(self.cut_hops_ == hop)
                listed = (part.tolist() for part in (*cuts, self.cut_columns_[cuts], self.cut_values_[cuts]))
                for partition, bit, column, value in zip(*listed):
                    cells[partition] |= (values[column] > value).view(np.uint8) << bit
            yield chunk, cells + (np.arange(len(cells)) << _CUTS)[:, None]

    def transform(self, X: Any) -> Matrix:
        """Return a matrix with one row per graph."""
        check_is_fitted(self, "cut_values_")
        graphs, width = self._graphs(X), len(self.cut_values_) << _CUTS
        runs = self._cells(graphs)
        return self._matrix(
            len(graphs), ((run.graphs, tally(owners(run.node_offsets), cells, width)) for run, cells in runs)
        )

    def name_runs(self) -> Runs:
        check_is_fitted(self, "cut_values_")
        return (("cell", len(self.cut_values_) << _CUTS),)

    def describe(self) -> str:
        """Name the output in plain words."""
        return "{nodes} with like surroundings" if self.n_hops else "{nodes} with like properties"

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the ``columns`` of one ``graph`` to each cell's nodes, and as far as its cuts look."""
        hops = np.arange(self.cut_hops_.max() + 1)[:, None, None]
        shares = per_node(columns, next(self._cells(graph))[1])
        return spread(graph, (self.cut_hops_ == hops).mean(2) @ shares)
