"""Give the credit of a step's features to the nodes that made them."""

from collections.abc import Callable
from typing import Any

import networkx as nx
import numpy as np

from .._core.arrays import Array
from .._graph_tools.chunks import Chunk
from .._graph_tools.columns import label_names, occurrences, read_weights
from ..containers import Graphs, as_graphs
from ..containers._columns import read_columns
from ..estimators._attribution import Columns
from ..features import (
    LabelPairWeights,
    NodeCellCounts,
    PooledAttributes,
    WeightSpectrum,
    WeisfeilerLemanCounts,
)
from ..features._counts import places
from ._shapes import ROUNDING
from ._sources import Source


def _shared(
    amounts: Array, nodes: Array, columns: Array, n_nodes: int, weights: Array | None = None
) -> Array:
    """Divide each column's amount among the nodes that are listed with it."""
    weights = np.ones(len(nodes)) if weights is None else weights
    totals = np.bincount(columns, weights, len(amounts)).clip(1e-300)
    return np.bincount(nodes, amounts[columns] * (weights / totals[columns]), n_nodes)


def _to_ends(graph: Graphs, on_edges: Array) -> Array:
    return np.bincount(graph.edges.ravel(), on_edges.repeat(2) / 2, graph.n_nodes[0])


def _spare_edges(graph: Graphs) -> Array:
    """Share the number of edges beyond a spanning forest among the nodes of the cycles that they close."""
    out = np.zeros(graph.n_nodes[0])
    for edges in nx.biconnected_component_edges(nx.from_edgelist(graph.edges.tolist())):
        nodes = list({node for edge in edges for node in edge})
        out[nodes] += (len(edges) - len(nodes) + 1) / len(nodes)
    return out


def _per_node(columns: Columns, found: Array) -> Array:
    """Divide the worth of each count among the nodes that it counts. ``found`` holds their columns."""
    return (columns.slopes * columns.values)[found] / np.bincount(found.ravel())[found]


def _spread(graph: Graphs, shares: Array) -> Array:
    """Add up the nodes' shares, after row i has spread i steps, evenly over a node and its neighbours."""
    ends, others, n_nodes = graph.edges.ravel(), graph.edges[:, ::-1].ravel(), graph.n_nodes[0]
    out, size = np.zeros(n_nodes), 1 + np.bincount(ends, minlength=n_nodes)
    for share in shares[:0:-1]:
        out = (out + share) / size
        out = out + np.bincount(ends, out[others], n_nodes)
    return out + shares[0]


def _of_colours(step: WeisfeilerLemanCounts, graph: Graphs, columns: Columns) -> Array:
    """A colour stands for a neighbourhood, so its credit spreads as many steps as its round."""
    colours = next(step._rounds(graph))[2]
    if step.n_features is None:
        starts = np.cumsum([0, *(len(known) + 1 for known in step.colours_)])
        found = np.array(
            [first + places(known, row) for first, known, row in zip(starts, step.colours_, colours)]
        )
    else:
        found = (colours % np.uint64(step.n_features)).astype(np.int64)
    return _spread(graph, _per_node(columns, found))


def _of_cells(step: NodeCellCounts, graph: Graphs, columns: Columns) -> Array:
    """A cell's credit goes to its nodes, and each cut's part of it spreads as many steps as the cut's hop."""
    hops = np.arange(step.cut_hops_.max() + 1)[:, None, None]
    return _spread(graph, (step.cut_hops_ == hops).mean(2) @ _per_node(columns, next(step._cells(graph))[1]))


def _of_summaries(step: PooledAttributes, graph: Graphs, columns: Columns) -> Array:
    """A sum goes to the values by their distance from the mean, and an extreme to those that reach it.

    A forest has about one edge for each node, so what any edge is worth singles out only the cycles.
    """
    position = {name: place for place, name in enumerate(step.get_feature_names_out())}
    slopes, out = columns.slopes, np.zeros(graph.n_nodes[0])
    per_edge = slopes[1] if "edges" in position else slopes[1] / (1 + len(graph.edges))
    for level, prefix, wanted in (("node", "", step.labels_), ("edge", "edge_", step.edge_labels_)):
        numbers, labels = (
            read_columns(graph, field, step._seen(field))
            for field in (f"{level}_attributes", f"{level}_labels")
        )
        if not len(numbers):
            continue
        named = {f"attribute{c}": values for c, values in enumerate(numbers.T)}
        if level == "edge" and step._weighted:
            named["weight"] = read_weights(graph)
        shares = np.zeros(len(numbers))
        for name, values in named.items():
            away, noise = values - values.mean(), ROUNDING * np.abs(values).max()
            for statistic, factor in (("sum", 1), ("mean", 1 / len(values))):
                if (place := position.get(f"{prefix}{name}_{statistic}")) is not None:
                    shares += slopes[place] * factor * away
            holders = {
                "std": away**2 * (np.ptp(values) > noise),
                "min": values <= values.min() + noise,
                "max": values >= values.max() - noise,
            }
            for statistic, weights in holders.items():
                if (place := position.get(f"{prefix}{name}_{statistic}")) is not None and weights.any():
                    shares += columns.credit[place] * weights / weights.sum()
        names = label_names(wanted, step._seen(f"{level}_labels"))
        for statistic in ("share", "log_count", "count"):
            if names and f"{prefix}{names[0]}_{statistic}" in position:
                amounts = (slopes * columns.values)[
                    [position[f"{prefix}{name}_{statistic}"] for name in names]
                ]
                by_label = _shared(amounts, *occurrences(labels, wanted), len(shares))
                shares += by_label - by_label.mean()
                per_edge += by_label.mean() * ((level, statistic) == ("edge", "count"))
        out += shares if level == "node" else _to_ends(graph, shares)
    return out + per_edge * _spare_edges(graph)


def _of_label_pairs(step: LabelPairWeights, graph: Graphs, columns: Columns) -> Array:
    """A pair's credit goes to the ends of its edges."""
    n_nodes, n_labels, out = graph.n_nodes[0], len(step.labels_) + 1, np.zeros(graph.n_nodes[0])
    label, keys = step._positions(read_columns(graph, "node_labels", step._labels), Chunk.of(graph, 0, 1))
    pair, n_pairs = places(step.pairs_ @ [n_labels, 1], keys), len(step.pairs_) + 1
    on_edges = [read_weights(graph) if step._weighted else np.ones(len(pair))]
    on_edges += list(read_columns(graph, "edge_attributes", step._attributes).T)
    blocks = columns.credit[: n_pairs * len(on_edges)].reshape(-1, n_pairs)
    by_label = columns.credit[blocks.size :].reshape(-1, n_labels).sum(0)
    for credit, values in zip(blocks, on_edges):
        out += _to_ends(graph, _shared(credit, np.arange(len(pair)), pair, len(pair), np.abs(values)))
        # A missing edge counts for the nodes that it would have joined.
        missing = np.where(np.bincount(pair, np.abs(values), n_pairs), 0, credit)[:-1]
        by_label += np.bincount(step.pairs_.ravel(), missing.repeat(2) / 2, n_labels)
    return out + _shared(by_label, np.arange(n_nodes), label, n_nodes)


def _of_spectrum(step: WeightSpectrum, graph: Graphs, columns: Columns) -> Array:
    """An eigenvalue's credit goes to the nodes by the squares of its eigenvectors."""
    n_nodes = graph.n_nodes[0]
    if not columns.values.any():
        return np.zeros(n_nodes)
    matrix, (u, v) = np.zeros((n_nodes, n_nodes)), graph.edges.T
    matrix[u, v] = matrix[v, u] = read_weights(graph)
    values, vectors = np.linalg.eigh(matrix)
    # The network rounds its input to float32. Tied eigenvalues share their whole eigenspace.
    tied = (np.abs(values[:, None] - columns.values) <= 1e-6 * np.abs(values).max()) & (columns.values != 0)
    return vectors**2 @ (tied / tied.sum(0).clip(1) @ columns.credit)


_TRACERS: dict[type, Callable[[Any, Graphs, Columns], Array]] = {
    WeisfeilerLemanCounts: _of_colours,
    NodeCellCounts: _of_cells,
    PooledAttributes: _of_summaries,
    LabelPairWeights: _of_label_pairs,
    WeightSpectrum: _of_spectrum,
}


def trace_features(source: Source, columns: Columns, n_nodes: int) -> Array | None:
    """Return each node's part of the credit of a step's features, or None if they have no nodes.

    What no node accounts for, such as the size or a typical colour that is missing, all share equally.
    """
    if type(source.step) not in _TRACERS or not n_nodes or not len(columns.credit):
        return None
    if (graph := as_graphs(source.X)).n_nodes[0] != n_nodes:  # An earlier step made another graph of it.
        return None
    nodes = _TRACERS[type(source.step)](source.step, graph, columns)
    return nodes + (columns.credit.sum() - nodes.sum()) / n_nodes
