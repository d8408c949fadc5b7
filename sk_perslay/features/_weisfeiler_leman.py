"""Counts of Weisfeiler-Leman colours."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners
from .._core.checks import check_flag, check_int
from .._core.state import public
from .._graph_tools.chunks import chunks
from .._graph_tools.colours import NO_EDGE_COLOURS, refine_nodes
from .._graph_tools.columns import NO_COLUMNS, along_arcs, as_seen, columns_wanted
from .._graph_tools.credit import Columns, per_node, spread
from .._graph_tools.labels import read_labels
from ..containers import Graphs, Matrix, Runs
from ._counts import CountStep, Entries, distinct, places, tally


@public
class WeisfeilerLemanCounts(CountStep):
    """Count the colours of each round of Weisfeiler-Leman refinement.

    A label or a neighbourhood that fit never saw is no error. In a directed graph, the nodes
    before a node count apart from those after it.

    Parameters
    ----------
    n_iter : int
        Rounds of refinement. The starting colours are counted too.
    n_features : int or None
        The number of buckets into which the colours of all rounds are hashed. With None each
        colour seen in fit has a column of its own, round by round, and each round ends with a
        column that sums the entries of all unseen colours. So a graph's inner product with a
        training graph is exact, and so is their sum of minima over their sum of maxima.
    use_labels : "auto" or bool
        Start from the node labels. "auto" does so if the training graphs have them.
    use_edge_labels : "auto" or bool
        Tell a node's neighbours apart by the labels of the edges that lead to them.
    log : bool
        Give ln(1 + count).
    sparse_output : bool
        Give a ``scipy.sparse.csr_array``, which `ChannelUnion` keeps sparse.
    verbose : bool
        Show progress.

    Attributes
    ----------
    colours_ : list of ndarray
        With ``n_features=None``, the sorted 64-bit hashes of each round's training colours.
    """

    _FORMER_DEFAULTS: ClassVar = {"use_edge_labels": False}

    def __init__(
        self,
        n_iter: int = 3,
        *,
        n_features: int | None = 2048,
        use_labels: str | bool = "auto",
        use_edge_labels: str | bool = "auto",
        log: bool = True,
        sparse_output: bool = False,
        verbose: bool = False,
    ) -> None:
        self.n_iter = n_iter
        self.n_features = n_features
        self.use_labels = use_labels
        self.use_edge_labels = use_edge_labels
        self.log = log
        self.sparse_output = sparse_output
        self.verbose = verbose

    def _check_params(self) -> None:
        check_flag("log", self.log)
        check_int("n_iter", self.n_iter, 0)
        if self.n_features is not None:
            check_int("n_features", self.n_features)

    def similarity(self) -> str | None:
        """A kernel head compares plain counts by their overlap."""
        return None if self.log else "overlap"

    def reads_direction(self) -> bool:
        """The colours know which way each arc points."""
        return True

    def _dependence(self) -> str | None:
        if self.n_features is None:
            return "gives a column to each colour that it finds in the sample; set n_features"
        if self.use_labels == "auto":
            return "adapts to whether the sample has labels; set use_labels"
        # A bound that is only ever claimed without edge labels is about one fixed map.
        if self.use_edge_labels == "auto" and self._edge_labels["width"]:
            return "adapts to whether the sample has edge labels; set use_edge_labels"
        return None

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        if "n_label_columns_" in state:
            state = {"_labels": state["n_label_columns_"], "_edge_labels": NO_COLUMNS, **state}
            state |= {key: as_seen(state[key]) for key in ("_labels", "_edge_labels")}
        return super()._migrated(state, version)

    def _rounds(self, graphs: Graphs) -> Iterator[tuple[slice, Array, Array]]:
        """Yield runs of graphs, with each node's graph within the run and its colour in each round."""
        labels, directed = read_labels(graphs, "node_labels", self._labels), graphs.directed
        graphs = along_arcs(graphs)
        bonds = read_labels(graphs, "edge_labels", self._edge_labels) if self._edge_labels["width"] else None
        for chunk in chunks(graphs, "Weisfeiler-Leman" if self.verbose else None):
            edges = chunk.ends()
            edge_colours = NO_EDGE_COLOURS if bonds is None else bonds.hashes[bonds.kinds[chunk.edges]]
            colours = np.empty((self.n_iter + 1, chunk.node_offsets[-1]), np.uint64)
            colours[0] = labels.hashes[labels.kinds[chunk.nodes]]
            for before, after in pairwise(colours):
                refine_nodes(edges, edge_colours, directed, before, after)
            yield chunk.graphs, owners(chunk.node_offsets), colours

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record whether there are labels, and with ``n_features=None`` the colours."""
        self._check_params()
        graphs = self._fit_graphs(X)
        self._labels = columns_wanted(graphs, "node_labels", "use_labels", self.use_labels)
        self._edge_labels = columns_wanted(
            along_arcs(graphs), "edge_labels", "use_edge_labels", self.use_edge_labels
        )
        self.n_label_columns_ = self._labels["width"]
        if self.n_features is None:
            found = [[np.empty(0, np.uint64)] for _ in range(self.n_iter + 1)]
            for _, _, colours in self._rounds(graphs):
                for parts, part in zip(found, colours):
                    parts.append(distinct(part))
            self.colours_ = [distinct(np.concatenate(parts)) for parts in found]
        return self

    def _entries(self, owner: Array, colours: Array) -> Entries:
        if self.n_features is not None:
            width = int(self.n_features)
            rows, columns, counts = tally(owner, (colours % np.uint64(width)).astype(np.int64), width)
        else:
            entries, start = [], 0
            for known, found in zip(self.colours_, colours, strict=True):
                # Unseen colours are counted one by one, as the logarithm needs, before they share a column.
                present, codes = np.unique(found, return_inverse=True)
                rows, codes, counts = tally(owner, codes, len(present))
                entries.append((rows, start + places(known, present)[codes], counts))
                start += len(known) + 1
            rows, columns, counts = map(np.concatenate, zip(*entries))
        return rows, columns, np.log1p(counts) if self.log else counts

    def transform(self, X: Any) -> Matrix:
        """Return a matrix with one row per graph."""
        check_is_fitted(self, "colours_" if self.n_features is None else None)
        self._check_params()
        graphs = self._graphs(X)
        parts = ((run, self._entries(owner, colours)) for run, owner, colours in self._rounds(graphs))
        return self._matrix(len(graphs), parts)

    def name_runs(self) -> Runs:
        if self.n_features is not None:
            return (("wl", check_int("n_features", self.n_features)),)
        check_is_fitted(self, "colours_")
        rounds = [((f"round{i}_", len(known)), f"round{i}_unseen") for i, known in enumerate(self.colours_)]
        return tuple(run for pair in rounds for run in pair)

    def describe(self) -> str:
        """Name the output in plain words."""
        reach = {0: "", 1: " and their neighbours"}.get(
            self.n_iter, f" and all within {self.n_iter} {{edges}} of them"
        )
        return f"the kinds of {{nodes}}{reach}"

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the ``columns`` of one ``graph`` to each colour's nodes, and as far around as its round."""
        colours = next(self._rounds(graph))[2]
        if self.n_features is None:
            starts = np.cumsum([0, *(len(known) + 1 for known in self.colours_)])
            found = np.array(
                [first + places(known, row) for first, known, row in zip(starts, self.colours_, colours)]
            )
        else:
            found = (colours % np.uint64(self.n_features)).astype(np.int64)
        return spread(graph, per_node(columns, found))
