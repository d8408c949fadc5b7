"""Counts of nodes in the cells of random partitions of their data."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners, to_offsets
from .._core.checks import check_int
from .._core.state import public
from .._graph_tools.adjacency import neighbour_lists
from .._graph_tools.chunks import Chunk, chunks
from .._graph_tools.columns import along_arcs, has_weights, read_weights
from .._graph_tools.credit import Columns, per_node, spread
from .._graph_tools.labels import read_labels
from .._graph_tools.noise import CANCELLATION
from ..containers import Graphs, Matrix, Runs, columns_seen, read_columns
from ._counts import CountStep, tally

_FIELDS = ("node_attributes", "node_labels")
_CUTS = 8
_LABELS = 32
# The cuts are drawn from graphs that hold about this many values, with this many tries for each column.
_SAMPLED_VALUES = 2**21
_TRIES = 1024
_CACHED_NODES = 512


def _means(starts: Array, members: Array, n_rows: int) -> sp.csr_array:
    """Return the matrix that gives each node the mean over its ``members`` among some rows, or 0."""
    counts = np.diff(starts)
    return sp.csr_array((1 / counts.repeat(counts), members, starts), shape=(len(counts), n_rows))


def _sides(chunk: Chunk, arc_numbers: Array | None) -> Iterator[tuple[Array, sp.csr_array, Array]]:
    """Yield each node's degree, the matrix of the mean over its neighbours, and its arcs' mean numbers.

    A directed graph has two sides, the arcs that come and those that go.
    """
    n_nodes, ends = int(chunk.node_offsets[-1]), chunk.ends()
    if arc_numbers is None:
        starts, neighbours = neighbour_lists(n_nodes, ends)
        yield np.diff(starts), _means(starts, neighbours, n_nodes), np.empty((n_nodes, 0))
        return
    for other, own in (ends.T, ends.T[::-1]):
        degrees, arcs = np.bincount(own, minlength=n_nodes), np.argsort(own, kind="stable")
        of_arcs = _means(to_offsets(degrees), arcs, len(arcs)) @ arc_numbers[chunk.edges]
        yield degrees, _means(to_offsets(degrees), other[arcs], n_nodes), of_arcs


@public
class NodeCellCounts(CountStep):
    """Count the nodes that are alike in several respects at once.

    A node's profile is its degree, its attributes, and whether it has each of the 32 most frequent
    labels. Each hop adds the neighbours' mean of what the hop before gave. A partition cuts the
    profiles eight times, each time in one column, between the values of two random training
    nodes. The output counts a graph's nodes in each of its 256 cells.

    `WeisfeilerLemanCounts` tells only equal from unequal, and `PooledAttributes` reads each column
    alone. Here close nodes share most of their cells, whatever the units. Edge data is not read,
    except in directed graphs. Their profile has two halves, for the arcs that come and those that
    go, and each ends with the mean of those arcs' weights and attributes.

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

    def reads_direction(self) -> bool:
        """A profile holds what comes before a node apart from what comes after it."""
        return True

    def _arc_numbers(self, arcs: Graphs) -> Array:
        weights = [read_weights(arcs)] if self._weighted else []
        return np.column_stack(
            [*weights, read_columns(arcs, "edge_attributes", self._columns["edge_attributes"])]
        )

    def _profiles(self, graphs: Graphs, n_hops: int) -> Iterator[tuple[Chunk, Array]]:
        """Yield runs of graphs with their nodes' profiles, hop after hop."""
        attributes = read_columns(graphs, "node_attributes", self._columns["node_attributes"])
        flags = read_labels(graphs, "node_labels", self._columns["node_labels"]).flags(self.labels_)
        arc_numbers = self._arc_numbers(along_arcs(graphs)) if graphs.directed else None
        for chunk in chunks(along_arcs(graphs), shrink=8):
            hops: list[list[Array]] = [[] for _ in range(n_hops + 1)]
            for degrees, means, of_arcs in _sides(chunk, arc_numbers):
                own = [np.log1p(degrees), attributes[chunk.nodes], flags[chunk.nodes], of_arcs]
                hops[0].append(np.column_stack(own))
                for before, after in pairwise(hops):
                    after.append(means @ before[-1])
            yield chunk, np.hstack([side for hop in hops for side in hop])

    def fit(self, X: Any, y: Any = None) -> Self:
        """Choose the labels, and draw the cuts."""
        (n_hops, n_partitions), graphs = self._check_params(), self._fit_graphs(X)
        rng = check_random_state(self.random_state)
        self._columns = {field: columns_seen(graphs, field) for field in _FIELDS}
        if graphs.directed:
            self._columns["edge_attributes"] = columns_seen(along_arcs(graphs), "edge_attributes")
            self._weighted = has_weights(graphs)
        self.labels_ = read_labels(graphs, "node_labels", self._columns["node_labels"]).frequent(_LABELS)
        n_values = 1 + self._columns["node_attributes"]["width"] + len(self.labels_)
        rows = rng.permutation(len(graphs))
        sample = graphs[
            rows[: 1 + np.searchsorted(graphs.n_nodes[rows].cumsum(), _SAMPLED_VALUES // n_values)]
        ]
        runs = [profiles.T.copy() for _, profiles in self._profiles(sample, n_hops)]
        values = np.hstack(runs) if sample.node_offsets[-1] else np.zeros((n_hops + 1, 1))
        values.sort()  # So that the nodes' numbers play no part.
        width = len(values) // (n_hops + 1)
        ranks = rng.randint(values.shape[1], size=(2, len(values), _TRIES))
        first, second = (np.take_along_axis(values, part, 1) for part in ranks)
        # A cut between two roundings of one number would make the cells depend on the order of the nodes.
        # A mean is judged against the values that went into it, which are those of the first hop.
        tail = values.shape[1] // 20
        low, high = np.tile(values[:width, [tail, -1 - tail]].T, n_hops + 1)[..., None]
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
        n_hops, thresholds = self.cut_hops_.max(), self.cut_values_.ravel()
        for chunk, profiles in self._profiles(graphs, n_hops):
            columns = (self.cut_hops_ * (profiles.shape[1] // (n_hops + 1)) + self.cut_columns_).ravel()
            cells = np.empty((len(profiles), len(self.cut_values_)), np.uint8)
            for start in range(0, len(profiles), _CACHED_NODES):
                above = profiles[start : start + _CACHED_NODES].take(columns, 1, mode="wrap") > thresholds
                cells[start : start + _CACHED_NODES] = np.packbits(above, axis=1, bitorder="little")
            yield chunk, (cells + (np.arange(cells.shape[1], dtype=np.int32) << _CUTS)).T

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
