"""Summaries of the data on a graph's nodes and edges."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, owners
from .._core.checks import check_flag, check_int, check_option
from .._core.state import public
from .._core.step import Step
from .._graph_tools.chunks import chunks
from .._graph_tools.columns import (
    NO_COLUMNS,
    frequent_labels,
    has_weights,
    label_names,
    occurrences,
    read_weights,
    width_of,
)
from ..containers import as_graphs
from ..containers._columns import columns_seen, read_columns

# The statistics of the numbers, and those of the labels.
_STATISTICS = {
    "summary": (("mean", "std", "min", "max"), ("share", "log_count")),
    "sums": (("sum",), ("count",)),
}


def _pool(
    offsets: Array, values: Array, labels: Array, wanted: Sequence[tuple[int, str]], sums: bool
) -> Array:
    """Return the statistics of the rows that each graph owns, and zeros where it owns none."""
    n_graphs, filled = len(offsets) - 1, np.diff(offsets) > 0
    starts, sizes = offsets[:-1][filled], np.diff(offsets)[filled, None]
    rows, positions = occurrences(labels, wanted)
    counts = np.bincount(owners(offsets)[rows] * len(wanted) + positions, minlength=n_graphs * len(wanted))
    counts, total = counts.reshape(n_graphs, -1)[filled], np.add.reduceat(values, starts)
    columns = [total, counts]
    if not sums:
        mean = total / sizes
        spread = np.add.reduceat((values - np.repeat(mean, sizes[:, 0], axis=0)) ** 2, starts) / sizes
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        # The mean of equal values is rounded, and scaling would blow that up.
        columns = [mean, np.sqrt(spread) * (low < high), low, high, counts / sizes, np.log1p(counts)]
    out = np.zeros((n_graphs, sum(column.shape[1] for column in columns)))
    out[filled] = np.hstack(columns)
    return out


@public
class PooledAttributes(Step):
    """Summarise each graph's size, attributes and labels, as far as the training graphs have them.

    The columns are ln(1 + nodes) and ln(1 + edges); each attribute's mean, standard deviation,
    minimum and maximum; and each frequent label's share and ln(1 + count). A graph without
    nodes gets zeros.

    Parameters
    ----------
    n_labels : int
        How many of the most frequent training labels to count, of the nodes and of the edges.
    use_edges : bool
        Add the same columns for the weights, attributes and labels of the edges.
    statistics : {"summary", "sums"}
        "sums" gives the numbers of nodes and edges, each attribute's sum and each label's count.
        They suit a target that grows with the graph, such as a molecule's mass.

    Attributes
    ----------
    labels_, edge_labels_ : list of (int, str)
        The column and the text of each counted label.
    """

    def __init__(self, *, n_labels: int = 32, use_edges: bool = False, statistics: str = "summary") -> None:
        self.n_labels = n_labels
        self.use_edges = use_edges
        self.statistics = statistics

    def _check_params(self) -> bool:
        return check_option("statistics", self.statistics, _STATISTICS) == "sums"

    def similarity(self) -> str | None:
        """A kernel head is linear in sums, so that it extrapolates."""
        return "linear" if self.statistics == "sums" else None

    def _dependence(self) -> str | None:
        if self.n_labels:
            return "chooses its labels from the sample; set n_labels=0"
        return (
            "adapts to whether the sample has edge weights; set use_edges=False" if self.use_edges else None
        )

    def _from_state(self, state: dict[str, Any]) -> None:
        if "_n_attributes" in state:
            seen = {"node_attributes": state.pop("_n_attributes"), "node_labels": state.pop("_n_columns")}
            state.update(_columns=seen, _weighted=False, edge_labels_=[])
        super()._from_state(state)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record which data the graphs have, and choose the labels."""
        self._check_params()
        graphs, limit = as_graphs(X), check_int("n_labels", self.n_labels, 0)
        levels = ("node", "edge") if check_flag("use_edges", self.use_edges) else ("node",)
        kinds = ("attributes", "labels") if limit else ("attributes",)
        fields = [f"{level}_{kind}" for level in levels for kind in kinds]
        self._columns = {field: columns_seen(graphs, field) for field in fields}
        self._weighted = "edge" in levels and has_weights(graphs)
        self.labels_, self.edge_labels_ = (
            frequent_labels(read_columns(graphs, field, self._seen(field)), limit)
            for field in ("node_labels", "edge_labels")
        )
        return self

    def _seen(self, field: str) -> Any:
        return self._columns.get(field, NO_COLUMNS)

    def transform(self, X: Any) -> Array:
        """Return a matrix with one row per graph."""
        check_is_fitted(self)
        sums, graphs = self._check_params(), as_graphs(X)
        values, labels, edge_values, edge_labels = (
            read_columns(graphs, field, self._seen(field))
            for field in ("node_attributes", "node_labels", "edge_attributes", "edge_labels")
        )
        weights = read_weights(graphs)[:, None] if self._weighted else edge_values[:, :0]
        out = np.empty((len(graphs), len(self.get_feature_names_out())))
        sizes = np.column_stack([graphs.n_nodes, graphs.n_edges])
        out[:, :2] = sizes if sums else np.log1p(sizes)
        for chunk in chunks(graphs):
            parts = [_pool(chunk.node_offsets, values[chunk.nodes], labels[chunk.nodes], self.labels_, sums)]
            if "edge_attributes" in self._columns:
                numbers = np.hstack([weights[chunk.edges], edge_values[chunk.edges]])
                parts.append(
                    _pool(chunk.edge_offsets, numbers, edge_labels[chunk.edges], self.edge_labels_, sums)
                )
            out[chunk.graphs, 2:] = np.hstack(parts)
        return out

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        check_is_fitted(self)
        names = ["nodes", "edges"] if self._check_params() else ["log_nodes", "log_edges"]
        for level, prefix, wanted in (("node", "", self.labels_), ("edge", "edge_", self.edge_labels_)):
            numbers = ["weight"] if level == "edge" and self._weighted else []
            numbers += [f"attribute{c}" for c in range(width_of(self._seen(f"{level}_attributes")))]
            labels = label_names(wanted, self._seen(f"{level}_labels"))
            for group, statistics in zip((numbers, labels), _STATISTICS[self.statistics]):
                names += [f"{prefix}{name}_{statistic}" for statistic in statistics for name in group]
        return np.array(names, dtype=object)
