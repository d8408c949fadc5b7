"""Counts of Weisfeiler-Leman colours."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners, split_by_cost
from .._core.checks import check_flag, check_int
from .._core.hashing import hash_rows
from .._core.state import public
from .._core.step import Step
from .._graph_tools.colours import NO_EDGE_COLOURS, refine_nodes
from .._graph_tools.columns import read_columns, wanted_width
from ..containers import Graphs, as_graphs
from ..containers._features import Matrix, Runs, spelled_out, stacked

_CHUNK_SIZE = 2**17


def _distinct(colours: Array) -> Array:
    # Asking for the counts makes numpy sort, which is many times faster here than its hash table.
    return np.unique(colours, return_counts=True)[0]


def _tally(rows: Array, columns: Array, width: int) -> tuple[Array, Array, Array]:
    """Return the distinct pairs (row, column), sorted, and how often each occurs."""
    cells, counts = np.unique(rows * width + columns, return_counts=True)
    return *np.divmod(cells, width), counts.astype(np.float64)


@public
class WeisfeilerLemanCounts(Step):
    """Count the colours of each round of Weisfeiler-Leman refinement.

    A label or a neighbourhood that fit never saw is no error.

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

    Attributes
    ----------
    colours_ : list of ndarray
        With ``n_features=None``, the sorted 64-bit hashes of each round's training colours.
    """

    def __init__(
        self,
        n_iter: int = 3,
        *,
        n_features: int | None = 2048,
        use_labels: str | bool = "auto",
        use_edge_labels: str | bool = False,
        log: bool = True,
        sparse_output: bool = False,
    ) -> None:
        self.n_iter = n_iter
        self.n_features = n_features
        self.use_labels = use_labels
        self.use_edge_labels = use_edge_labels
        self.log = log
        self.sparse_output = sparse_output

    def _check_params(self) -> None:
        check_flag("log", self.log)
        check_flag("sparse_output", self.sparse_output)
        check_int("n_iter", self.n_iter, 0)
        if self.n_features is not None:
            check_int("n_features", self.n_features)

    def _dependence(self) -> str | None:
        if self.n_features is None:
            return "gives a column to each colour that it finds in the sample; set n_features"
        for name in ("use_labels", "use_edge_labels"):
            if getattr(self, name) == "auto":
                return f"adapts to whether the sample has labels; set {name}"
        return None

    def _from_state(self, state: dict[str, Any]) -> None:
        super()._from_state({"_n_edge_columns": 0, **state})

    def _rounds(self, graphs: Graphs) -> Iterator[tuple[slice, Array, Array]]:
        """Yield runs of graphs, with each node's graph within the run and its colour in each round."""
        labels = read_columns(graphs, "node_labels", self.n_label_columns_)
        edge_labels = read_columns(graphs, "edge_labels", self._n_edge_columns)
        for first, last in split_by_cost(graphs.n_nodes + graphs.n_edges + 1, _CHUNK_SIZE):
            offsets, rows = graphs.node_offsets[first : last + 1], slice(*graphs.edge_offsets[[first, last]])
            shift = (offsets[:-1] - offsets[0])[owners(graphs.edge_offsets[first : last + 1])]
            edges = graphs.edges[rows] + shift[:, None]
            edge_colours = hash_rows(edge_labels[rows]) if self._n_edge_columns else NO_EDGE_COLOURS
            colours = np.empty((self.n_iter + 1, offsets[-1] - offsets[0]), np.uint64)
            colours[0] = hash_rows(labels[offsets[0] : offsets[-1]])
            for before, after in zip(colours, colours[1:]):  # noqa: RUF007
                refine_nodes(edges, edge_colours, before, after)
            yield slice(first, last), owners(offsets), colours

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record whether there are labels, and with ``n_features=None`` the colours."""
        self._check_params()
        graphs = as_graphs(X)
        self.n_label_columns_ = wanted_width(graphs, "node_labels", "use_labels", self.use_labels)
        self._n_edge_columns = wanted_width(graphs, "edge_labels", "use_edge_labels", self.use_edge_labels)
        if self.n_features is None:
            found = [[np.empty(0, np.uint64)] for _ in range(self.n_iter + 1)]
            for _, _, colours in self._rounds(graphs):
                for parts, part in zip(found, colours):
                    parts.append(_distinct(part))
            self.colours_ = [_distinct(np.concatenate(parts)) for parts in found]
        return self

    def _entries(self, owner: Array, colours: Array, width: int) -> tuple[Array, Array, Array]:
        """Return the rows, columns and values of the entries of a run of graphs. Repeats add up."""
        if self.n_features is not None:
            rows, columns, counts = _tally(owner, (colours % np.uint64(width)).astype(np.int64), width)
        else:
            entries, start = [], 0
            for known, found in zip(self.colours_, colours, strict=True):
                # Unseen colours are counted one by one, as the logarithm needs, before they share a column.
                distinct, codes = np.unique(found, return_inverse=True)
                place = np.searchsorted(known, distinct)
                place[place == np.searchsorted(known, distinct, side="right")] = len(known)
                rows, codes, counts = _tally(owner, codes, len(distinct))
                entries.append((rows, start + place[codes], counts))
                start += len(known) + 1
            rows, columns, counts = map(np.concatenate, zip(*entries))
        return rows, columns, np.log1p(counts) if self.log else counts

    def transform(self, X: Any) -> Matrix:
        """Return a matrix with one row per graph."""
        check_is_fitted(self, "colours_" if self.n_features is None else None)
        self._check_params()
        graphs = as_graphs(X)
        width = int(self.n_features or sum(len(known) + 1 for known in self.colours_))
        if not self.sparse_output:
            out = np.zeros((len(graphs), width))
            for run, owner, colours in self._rounds(graphs):
                rows, columns, values = self._entries(owner, colours, width)
                np.add.at(out[run].reshape(-1), rows * width + columns, values)
            return out
        index = np.int32 if width < 2**31 else np.int64
        parts = [sp.csr_array((0, width))]
        for run, owner, colours in self._rounds(graphs):
            rows, columns, values = self._entries(owner, colours, width)
            cells = (rows.astype(index), columns.astype(index))
            parts.append(sp.csr_array((values, cells), shape=(run.stop - run.start, width)))
        return stacked(parts, 0)

    def _name_runs(self) -> Runs:
        if self.n_features is not None:
            return (("wl", check_int("n_features", self.n_features)),)
        check_is_fitted(self, "colours_")
        rounds = [((f"round{i}_", len(known)), f"round{i}_unseen") for i, known in enumerate(self.colours_)]
        return tuple(run for pair in rounds for run in pair)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        return np.array(spelled_out(self._name_runs()), dtype=object)
