"""Graphs from and to networkx."""

from typing import Any

import networkx as nx
import numpy as np
from networkx.classes.reportviews import NodeView

from .._core.arrays import Array, owner_of, to_offsets
from ._assemble import assemble, id_array, label_array, number_array
from ._graph_input import graph_items
from ._graphs import Graphs


def read_networkx(X: Any, node_label: Any, node_attributes: Any, weight: Any) -> Graphs:
    graphs = graph_items(X)
    ends: list[int] = []
    ids: list[Any] = []
    n_edges, weights, data = [], [], []
    for index, graph in enumerate(graphs):
        if not isinstance(graph, nx.Graph):
            raise TypeError(f"X[{index}] is a {type(graph).__name__}, not a networkx graph.")
        if graph.is_directed():
            raise ValueError(
                f"X[{index}] is directed. Pass graph.to_undirected() if direction does not matter."
            )
        number = {node: position for position, node in enumerate(graph)}
        before = len(ends)
        # adjacency() and NodeView leave no cached view on the graph, which would change its joblib hash.
        for u, neighbours in graph.adjacency():
            for v, found in neighbours.items():
                if number[u] > number[v]:
                    continue
                if weight is None:
                    ends += number[u], number[v]
                    continue
                for edge in found.values() if graph.is_multigraph() else [found]:
                    if weight not in edge:
                        raise ValueError(
                            f"The edge {(u, v)} of X[{index}] has no {weight!r}. Give every edge one."
                        )
                    ends += number[u], number[v]
                    weights.append(edge[weight])
        n_edges.append((len(ends) - before) // 2)
        ids.extend(number)
        data.extend(NodeView(graph).values())
    n_nodes = [len(graph) for graph in graphs]
    offsets = to_offsets(n_nodes)
    edge_graph = np.repeat(np.arange(len(graphs)), n_edges)

    def name(row: int) -> str:
        return f"Node {ids[row]!r} of X[{owner_of(offsets, row)}]"

    keys = set().union(*data)

    def column(key: Any, default: str, argument: str) -> list[Any] | None:
        if key is None or not data or (key == default and key not in keys):
            return None
        wanted = key if isinstance(key, list) else [key]
        for part in wanted:
            if (row := next((row for row, found in enumerate(data) if part not in found), None)) is not None:
                raise ValueError(
                    f"{name(row)} has no {part!r}. Give every node one, or ignore it with "
                    f"Graphs.from_networkx(graphs, {argument}=None)."
                )
        keys.difference_update(wanted)
        return [[found[part] for part in key] if isinstance(key, list) else found[key] for found in data]

    labels = column(node_label, "label", "node_label")
    attributes = column(node_attributes, "attributes", "node_attributes")
    node_ids = id_array(ids)
    numbered = node_ids.dtype.kind == "i" and np.array_equal(
        node_ids, np.arange(len(ids)) - np.repeat(offsets[:-1], n_nodes)
    )
    edge_weights = None
    if weight is not None:
        edge_weights = number_array(weights, "weight", lambda row: f"An edge of X[{edge_graph[row]}]").ravel()
    return assemble(
        n_nodes,
        edge_graph,
        np.array(ends),
        node_ids=None if numbered else node_ids,
        node_labels=None if labels is None else label_array(labels, name),
        node_attributes=None if attributes is None else number_array(attributes, "attributes", name),
        edge_weights=edge_weights,
        _unread_keys=sorted(map(str, keys)) if node_label is not None else (),
    )


def _records(n_rows: int, labels: Array | None, attributes: Array | None, weights: Array | None) -> list[Any]:
    columns: dict[str, Any] = {}
    if labels is not None:
        columns["label"] = [row[0] if len(row) == 1 else tuple(row) for row in labels.tolist()]
    if attributes is not None:
        columns["attributes"] = attributes.copy()
    if weights is not None:
        columns["weight"] = weights.tolist()
    return [{key: column[row] for key, column in columns.items()} for row in range(n_rows)]


def write_networkx(graphs: Graphs) -> list[nx.Graph]:
    node_data = _records(graphs.node_offsets[-1], graphs.node_labels, graphs.node_attributes, None)
    edge_data = _records(len(graphs.edges), graphs.edge_labels, graphs.edge_attributes, graphs.edge_weights)
    result = []
    for index in range(len(graphs)):
        nodes = slice(*graphs.node_offsets[index : index + 2])
        edges = slice(*graphs.edge_offsets[index : index + 2])
        ids = range(nodes.stop - nodes.start) if graphs.node_ids is None else graphs.node_ids[nodes].tolist()
        graph = nx.Graph()
        graph.add_nodes_from(zip(ids, node_data[nodes]))
        pairs = graphs.edges[edges].tolist()
        graph.add_edges_from((ids[u], ids[v], data) for (u, v), data in zip(pairs, edge_data[edges]))
        result.append(graph)
    return result
