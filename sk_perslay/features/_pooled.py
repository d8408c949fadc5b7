"""Summaries of the data on a graph's nodes and edges."""

from typing import Any, ClassVar, Self

import networkx as nx
import numpy as np
from sklearn.utils.validation import check_is_fitted

from .._core.arrays import Array, some_rows
from .._core.checks import check_flag, check_int, check_option
from .._core.state import public
from .._graph_tools.chunks import chunks
from .._graph_tools.columns import NO_COLUMNS, along_arcs, as_seen, has_weights, read_weights
from .._graph_tools.credit import Columns, to_ends
from .._graph_tools.labels import label_names, read_labels
from .._graph_tools.noise import DOUBLE_NOISE, SINGLE_NOISE, usual_values
from ..containers import Graphs, GraphStep, columns_seen, read_columns

# The statistics of the numbers, and those of the labels.
_STATISTICS = {
    "summary": (("mean", "std", "min", "max"), ("share", "log_count")),
    "sums": (("sum",), ("count",)),
}
# Values that were centred or scaled in float32, or saved with few decimals, miss by this share of their
# spread.
_OF_SPREAD = 1e-4
_SAMPLED_GRAPHS = 1024


def _pool(offsets: Array, values: Array, flags: Array, sums: bool) -> Array:
    """Return the statistics of the rows that each graph owns, and how far rounding may have moved each.

    A graph that owns none gets zeros.
    """
    n_graphs, filled = len(offsets) - 1, np.diff(offsets) > 0
    starts, sizes = offsets[:-1][filled], np.diff(offsets)[filled, None]
    counts, total = np.add.reduceat(flags, starts, dtype=np.int32), np.add.reduceat(values, starts)
    mean = total / sizes
    deviation = np.sqrt(np.add.reduceat((values - mean.repeat(sizes[:, 0], axis=0)) ** 2, starts) / sizes)
    if sums:
        columns, noise = [total, counts], [_OF_SPREAD * deviation * sizes + SINGLE_NOISE * np.abs(total)]
    else:
        low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
        # The mean of equal values is rounded, and scaling would blow that up.
        columns = [mean, deviation * (low < high), low, high, counts / sizes, np.log1p(counts)]
        noise = [_OF_SPREAD * deviation] * 2 + [SINGLE_NOISE * (high - low)] * 2
    out = np.zeros((2, n_graphs, sum(column.shape[1] for column in columns)))
    out[0, filled] = np.hstack(columns)
    out[1, filled, : len(noise) * values.shape[1]] = np.hstack(noise)
    return out


def _spare_edges(graph: Graphs) -> Array:
    """Share the number of edges beyond a spanning forest among the nodes of the cycles that they close."""
    out = np.zeros(graph.n_nodes[0])
    for edges in nx.biconnected_component_edges(nx.from_edgelist(graph.edges.tolist())):
        nodes = list({node for edge in edges for node in edge})
        out[nodes] += (len(edges) - len(nodes) + 1) / len(nodes)
    return out


def _credit_values(statistic: str, values: Array, columns: Columns) -> Array:
    """A sum goes to the values by their distance from the mean, and an extreme to those that reach it."""
    away, noise = values - values.mean(0), DOUBLE_NOISE * np.abs(values).max(0)
    if statistic in ("sum", "mean"):
        return away @ columns.slopes / (len(values) if statistic == "mean" else 1)
    holders = {
        "std": away**2 * (np.ptp(values, axis=0) > noise),
        "min": values <= values.min(0) + noise,
        "max": values >= values.max(0) - noise,
    }[statistic]
    return holders / holders.sum(0).clip(1e-300) @ columns.credit


@public
class PooledAttributes(GraphStep):
    """Summarise each graph's size, attributes and labels, as far as the training graphs have them.

    The columns are ln(1 + nodes) and ln(1 + edges); each attribute's mean, standard deviation,
    minimum and maximum; and each frequent label's share and ln(1 + count). A graph without
    nodes gets zeros.

    Where most training graphs agree on a statistic up to rounding, as on the sum of centred values,
    every graph that close gets exactly their value. So no model takes the rounding for a signal.

    Parameters
    ----------
    n_labels : int
        How many of the most frequent training labels to count, of the nodes and of the edges.
    use_edges : bool
        Add the same columns for the weights, attributes and labels of the edges, or of the arcs.
    statistics : {"summary", "sums"}
        "sums" gives the numbers of nodes and edges, each attribute's sum and each label's count.
        They suit a target that grows with the graph, such as a molecule's mass.

    Attributes
    ----------
    labels_, edge_labels_ : list of (int, str)
        The column and the text of each counted label.
    """

    _FORMER_DEFAULTS: ClassVar = {"use_edges": False}
    # For each column, the value on which most training graphs agree, or NaN, and their typical rounding.
    _usual: Array | float = np.nan
    _least_noise: Array | float = 0.0

    def __init__(self, *, n_labels: int = 32, use_edges: bool = True, statistics: str = "summary") -> None:
        self.n_labels = n_labels
        self.use_edges = use_edges
        self.statistics = statistics

    def _check_params(self) -> bool:
        return check_option("statistics", self.statistics, _STATISTICS) == "sums"

    def similarity(self) -> str | None:
        """A kernel head is linear in sums, so that it extrapolates."""
        return "sums" if self.statistics == "sums" else None

    def _dependence(self) -> str | None:
        if self.n_labels:
            return "chooses its labels from the sample; set n_labels=0"
        # A bound that is only ever claimed without weights is about one fixed map.
        return (
            "adapts to whether the sample has edge weights; set use_edges=False" if self._weighted else None
        )

    def _migrated(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        if "_n_attributes" in state:
            seen = {
                "node_attributes": as_seen(state.pop("_n_attributes")),
                "node_labels": as_seen(state.pop("_n_columns")),
            }
            state.update(_columns=seen, _weighted=False, edge_labels_=[])
        return super()._migrated(state, version)

    def fit(self, X: Any, y: Any = None) -> Self:
        """Record which data the graphs have, and choose the labels."""
        self._check_params()
        graphs, limit = along_arcs(self._fit_graphs(X)), check_int("n_labels", self.n_labels, 0)
        levels = ("node", "edge") if check_flag("use_edges", self.use_edges) else ("node",)
        kinds = ("attributes", "labels") if limit else ("attributes",)
        fields = [f"{level}_{kind}" for level in levels for kind in kinds]
        self._columns = {field: columns_seen(graphs, field) for field in fields}
        self._weighted = "edge" in levels and has_weights(graphs)
        self.labels_, self.edge_labels_ = (
            read_labels(graphs, field, self._seen(field)).frequent(limit)
            for field in ("node_labels", "edge_labels")
        )
        # Without labels the step promises to learn nothing, and only a statistic near 0 counts as noise.
        self._usual, self._least_noise = 0.0, 0.0
        if limit and len(graphs):
            values, noise = self._statistics(graphs[some_rows(len(graphs), _SAMPLED_GRAPHS)])
            self._least_noise = np.median(noise, axis=0)
            self._usual = usual_values(values, np.maximum(noise, self._least_noise))
        return self

    def _seen(self, field: str) -> Any:
        return self._columns.get(field, NO_COLUMNS)

    def _levels(self, graphs: Graphs) -> list[tuple[Array, Array]]:
        """Return the numbers, and the flags of the counted labels, of the nodes and then of the edges."""
        levels = []
        for level, wanted in (("node", self.labels_), ("edge", self.edge_labels_)):
            values = read_columns(graphs, f"{level}_attributes", self._seen(f"{level}_attributes"))
            if level == "edge" and self._weighted:
                values = np.column_stack([read_weights(graphs), values])
            labels = read_labels(graphs, f"{level}_labels", self._seen(f"{level}_labels"))
            levels.append((values, labels.flags(wanted)))
        return levels

    def _statistics(self, graphs: Graphs) -> Array:
        """Return the matrix of the statistics, and that of their rounding."""
        sums, levels = self._check_params(), self._levels(graphs)
        out = np.zeros((2, len(graphs), len(self.get_feature_names_out())))
        sizes = np.column_stack([graphs.n_nodes, graphs.n_edges])
        out[0, :, :2] = sizes if sums else np.log1p(sizes)
        for chunk in chunks(graphs):
            owned = (chunk.node_offsets, chunk.nodes), (chunk.edge_offsets, chunk.edges)
            parts = [
                _pool(offsets, values[rows], flags[rows], sums)
                for (offsets, rows), (values, flags) in zip(owned, levels)
            ]
            out[:, chunk.graphs, 2:] = np.concatenate(parts, axis=2)
        return out

    def transform(self, X: Any) -> Array:
        """Return a matrix with one row per graph."""
        check_is_fitted(self)
        values, noise = self._statistics(along_arcs(self._graphs(X)))
        agrees = np.abs(values - self._usual) <= np.maximum(noise, self._least_noise)
        return np.where(agrees, self._usual, values)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        check_is_fitted(self)
        names = ["nodes", "edges"] if self._check_params() else ["log_nodes", "log_edges"]
        for level, prefix, wanted in (("node", "", self.labels_), ("edge", "edge_", self.edge_labels_)):
            numbers = ["weight"] if level == "edge" and self._weighted else []
            numbers += [f"attribute{c}" for c in range(self._seen(f"{level}_attributes")["width"])]
            labels = label_names(wanted, self._seen(f"{level}_labels"))
            for group, statistics in zip((numbers, labels), _STATISTICS[self.statistics]):
                names += [f"{prefix}{name}_{statistic}" for statistic in statistics for name in group]
        return np.array(names, dtype=object)

    def describe(self) -> str:
        """Name the output in plain words."""
        return (
            "the size, and totals over the {nodes}" if self._check_params() else "averages over the {nodes}"
        )

    def credit_nodes(self, graph: Graphs, columns: Columns) -> Array:
        """Credit the ``columns`` of one ``graph`` to the nodes, and the ends of the edges, that move them."""
        of_numbers, of_labels = _STATISTICS[self.statistics]
        graph = along_arcs(graph)
        out, stop = np.zeros(graph.n_nodes[0]), 2
        # A forest has about one edge for each node, so what any edge is worth singles out only the cycles.
        per_edge = columns.slopes[1] / (1 if self._check_params() else 1 + len(graph.edges))
        for on_edges, (values, flags) in enumerate(self._levels(graph)):
            if not len(values):
                break
            shares = np.zeros(len(values))
            for statistic in of_numbers:
                start, stop = stop, stop + values.shape[1]
                shares += _credit_values(statistic, values, columns.part(slice(start, stop)))
            for statistic in of_labels:
                start, stop = stop, stop + flags.shape[1]
                amounts = (columns.slopes * columns.values)[start:stop]
                by_label = flags / flags.sum(0).clip(1) @ amounts
                shares += by_label - by_label.mean()
                per_edge += by_label.mean() * (on_edges and statistic == "count")
            out += to_ends(graph, shares) if on_edges else shares
        return out + per_edge * _spare_edges(graph)
