"""Summaries of the data on a graph's nodes."""

from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array
from .._core.checks import check_int
from .._core.state import public
from .._core.step import Step
from .._graph_tools.columns import find_width, frequent_labels, indicators, read_columns
from ..containers import as_graphs

_STATISTICS = ("mean", "std", "min", "max")


@public
class PooledAttributes(Step):
    """Summarise each graph's size, node attributes and node labels, as far as it has them.

    The columns are ln(1 + nodes) and ln(1 + edges); each attribute's mean, standard deviation,
    minimum and maximum; and each frequent label's share and ln(1 + count). A graph without
    nodes gets zeros.

    Parameters
    ----------
    n_labels : int
        How many of the most frequent training labels to count.

    Attributes
    ----------
    labels_ : list of (int, str)
        The column and the text of each counted label.
    """

    def __init__(self, *, n_labels: int = 32) -> None:
        self.n_labels = n_labels

    def _dependence(self) -> str | None:
        return "chooses its labels from the sample; set n_labels=0" if self.n_labels else None

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record how many attributes there are, and choose the labels."""
        graphs, limit = as_graphs(X), check_int("n_labels", self.n_labels, 0)
        self._n_attributes = find_width(graphs, "node_attributes", "skip")
        self._n_columns = find_width(graphs, "node_labels", "skip") if limit else 0
        self.labels_ = frequent_labels(read_columns(graphs, "node_labels", self._n_columns), limit)
        return self

    def transform(self, X: Any) -> Array:
        """Return a matrix with one row per graph."""
        check_is_fitted(self)
        graphs = as_graphs(X)
        filled = graphs.n_nodes > 0
        starts, sizes = graphs.node_offsets[:-1][filled], graphs.n_nodes[filled, None]
        values = read_columns(graphs, "node_attributes", self._n_attributes)
        counts = np.add.reduceat(
            indicators(read_columns(graphs, "node_labels", self._n_columns), self.labels_)[0], starts
        )
        mean = np.add.reduceat(values, starts) / sizes
        spread = np.add.reduceat((values - np.repeat(mean, sizes[:, 0], axis=0)) ** 2, starts) / sizes
        columns = [np.log1p(sizes), np.log1p(graphs.n_edges[filled, None]), mean, np.sqrt(spread)]
        columns += [np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)]
        rows = np.hstack([*columns, counts / sizes, np.log1p(counts)])
        out = np.zeros((len(graphs), rows.shape[1]))
        out[filled] = rows
        return out

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        check_is_fitted(self)
        labels = indicators(np.empty((0, self._n_columns)), self.labels_)[1]
        names = ["log_nodes", "log_edges"]
        names += [f"attribute{c}_{statistic}" for statistic in _STATISTICS for c in range(self._n_attributes)]
        names += [f"{label}_{statistic}" for statistic in ("share", "log_count") for label in labels]
        return np.array(names, dtype=object)
