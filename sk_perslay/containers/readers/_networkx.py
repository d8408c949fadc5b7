"""Graphs from and to networkx."""

import warnings
from typing import Any

import numpy as np

from ..._core.arrays import Array, owner_of, to_offsets
from .._fields import Fields
from .._values import Namer, id_array, read_field, warn_unread
from ._assemble import assemble, refuse_periodic
from ._networkx_molecules import MOLECULE_KEYS, molecule_record, read_parities, write_molecule

# The argument that names each field's key, and the key under which a plain list is read.
_KEYS = {
    "node_labels": ("node_label", "label"),
    "node_attributes": ("node_attributes", "attributes"),
    "positions": ("positions", "positions"),
    "edge_labels": ("edge_label", "label"),
    "edge_attributes": ("edge_attributes", "attributes"),
    "edge_weights": ("weight", "weight"),
}


def _level(field: str) -> str:
    return "edge" if field.startswith("edge") else "node"


def _walk(graphs: list[Any], alike: bool) -> tuple[list[Any], list[Any], list[int], list[int], list[Any]]:
    """Return the nodes' ids and data, each graph's number of edges, and the edges' ends and data."""
    import networkx as nx

    ids, node_data, n_edges, ends, edge_data = [], [], [], [], []  # type: ignore[var-annotated]
    for index, graph in enumerate(graphs):
        if not isinstance(graph, nx.Graph):
            raise TypeError(f"X[{index}] is a {type(graph).__name__}, not a networkx graph.")
        if (directed := graph.is_directed()) != graphs[0].is_directed() and alike:
            raise ValueError(
                f"X[{index}] is {'' if directed else 'un'}directed, and X[0] is not. Make all "
                "graphs directed, as graph.to_directed() does, or pass directed=False."
            )
        number = {node: position for position, node in enumerate(graph)}
        before, parallel = len(edge_data), graph.is_multigraph()
        # adjacency() and NodeView leave no cached view on the graph, which would change its joblib hash.
        for u, neighbours in graph.adjacency():
            low = number[u]
            for v, found in neighbours.items():
                if low > (high := number[v]) and not directed:
                    continue
                if parallel:
                    ends += (low, high) * len(found)
                    edge_data += found.values()
                else:
                    ends += low, high
                    edge_data.append(found)
        n_edges.append(len(edge_data) - before)
        ids.extend(number)
        node_data.extend(nx.classes.reportviews.NodeView(graph).values())
    return ids, node_data, n_edges, ends, edge_data


def _read(field: str, key: Any, data: list[Any], name: Namer) -> Fields:
    def values_of(part: Any) -> list[Any]:
        try:
            return [found[part] for found in data]
        except KeyError:
            row = next(row for row, found in enumerate(data) if part not in found)
            raise ValueError(
                f"{name(row)} has no {part!r}. Give every {_level(field)} one, or ignore it with "
                f"Graphs.from_networkx(graphs, {_KEYS[field][0]}=None)."
            ) from None

    return read_field(field, key, values_of, name)


def _read_all(
    keys: dict[str, Any], data: list[Any], name: Namer, needed: set[str]
) -> tuple[Fields, list[str]]:
    """Read the data of all nodes or of all edges, and list the keys that nobody has decided on."""
    present = set().union(*data)
    fields: Fields = {}
    for field, key in keys.items() if data else ():
        if key == _KEYS[field][1] and field not in needed and key not in present:
            continue
        try:
            fields |= _read(field, key, data, name)
        except ValueError as error:
            if key != _KEYS[field][1] or field in needed or _level(field) == "node":
                raise
            warn_unread(field.replace("_", " "), error)
    chosen = any(
        key != _KEYS[field][1] for field, key in keys.items() if field not in ("edge_weights", "positions")
    )
    if chosen or keys.get("edge_weights") not in (None, "weight"):
        return fields, []
    passed_over = {"weight"} if keys.get("edge_weights", "") is None else set()
    return fields, sorted(map(str, present - set(keys.values()) - passed_over))


def read_networkx(
    graphs: list[Any], need_weights: bool, directed: bool | None = None, **given: Any
) -> Fields:
    """Read graphs with the keys ``given`` for some fields, and the usual keys for the others."""
    if directed:
        graphs = [
            graph.to_directed(as_view=True) if hasattr(graph, "to_directed") else graph for graph in graphs
        ]
    keys = {field: given.get(field, usual) for field, (_, usual) in _KEYS.items()}
    ids, node_data, n_edges, ends, edge_data = _walk(graphs, alike=directed is None)
    n_nodes = [len(graph) for graph in graphs]
    offsets = to_offsets(n_nodes)
    edge_graph, pairs = np.repeat(np.arange(len(graphs)), n_edges), np.array(ends).reshape(-1, 2)

    def node_name(row: int) -> str:
        return f"Node {ids[row]!r} of X[{owner_of(offsets, row)}]"

    def edge_name(row: int) -> str:
        index = edge_graph[row]
        return f"The edge {tuple(ids[end] for end in offsets[index] + pairs[row])} of X[{index}]"

    needed = {"edge_weights"} if need_weights else set()
    on_nodes, on_edges = ({f: key for f, key in keys.items() if _level(f) == p} for p in ("node", "edge"))
    nodes, unread = _read_all(on_nodes, node_data, node_name, needed)
    for index, graph in enumerate(graphs if "positions" in nodes else ()):
        refuse_periodic(f"X[{index}]", graph.graph)
    if node_data and all(isinstance(found.get("root"), bool) for found in node_data):
        nodes["roots"] = np.array([found["root"] for found in node_data])
        unread = [key for key in unread if key != "root"]
    edges, unread_edge_keys = _read_all(on_edges, edge_data, edge_name, needed)
    if (
        keys["node_labels"] == "label"
        and "node_labels" in nodes
        and all(
            isinstance(found["label"], str) and found["label"] == str(node)
            for node, found in zip(ids, node_data)
        )
    ):
        warnings.warn(
            "Every node's 'label' is its id, as after reading GEXF, so isomorphic graphs may differ. Unless "
            "that is meant, pass Graphs.from_networkx(graphs, node_label=None), or name another key.",
            stacklevel=3,
        )
    # The stereo steps read the atoms' labels and the bonds' types, so these must have come along.
    if (
        keys["node_labels"] == keys["edge_labels"] == "label"
        and not directed
        and (record := molecule_record(graphs))
    ):
        nodes["_molecules"] = record
        nodes |= (
            read_parities(offsets, node_data, edge_graph, pairs, edge_data) if record.get("stereo") else {}
        )
        unread, unread_edge_keys = (sorted(set(own) - MOLECULE_KEYS) for own in (unread, unread_edge_keys))
    node_ids = id_array(ids)
    numbered = node_ids.dtype.kind == "i" and np.array_equal(
        node_ids, np.arange(len(ids)) - np.repeat(offsets[:-1], n_nodes)
    )
    return assemble(
        n_nodes,
        edge_graph,
        pairs,
        need_weights,
        directed=any(graph.is_directed() for graph in graphs[:1]) if directed is None else directed,
        node_ids=None if numbered else node_ids,
        _unread_keys=unread,
        _unread_edge_keys=unread_edge_keys,
        **{"edge_weights": np.empty(0) if need_weights else None, **nodes, **edges},
    )


def _records(n_rows: int, **arrays: Array | None) -> list[dict[str, Any]]:
    """Return a dict for each row, with the entries of the arrays that are there."""
    columns: dict[str, Any] = {}
    for key, values in arrays.items():
        if values is not None and key == "label":
            columns[key] = [row[0] if len(row) == 1 else tuple(row) for row in values.tolist()]
        elif values is not None:
            columns[key] = values.copy() if values.ndim == 2 else values.tolist()
    return [{key: column[row] for key, column in columns.items()} for row in range(n_rows)]


def write_networkx(graphs: Any, directed: bool) -> list[Any]:
    import networkx as nx

    node_data = _records(
        graphs.node_offsets[-1],
        label=graphs.node_labels,
        attributes=graphs.node_attributes,
        positions=graphs.positions,
        root=graphs.roots,
    )
    edge_data = _records(
        len(graphs.edges),
        label=graphs.edge_labels,
        attributes=graphs.edge_attributes,
        weight=graphs.edge_weights,
    )
    result = []
    for index in range(len(graphs)):
        nodes = slice(*graphs.node_offsets[index : index + 2])
        edges = slice(*graphs.edge_offsets[index : index + 2])
        ids = range(nodes.stop - nodes.start) if graphs.node_ids is None else graphs.node_ids[nodes].tolist()
        graph = nx.DiGraph() if directed else nx.Graph()
        graph.add_nodes_from(zip(ids, node_data[nodes]))
        pairs = graphs.edges[edges].tolist()
        graph.add_edges_from((ids[u], ids[v], data) for (u, v), data in zip(pairs, edge_data[edges]))
        if graphs._molecules:
            write_molecule(graph, graphs, nodes, edges)
        result.append(graph)
    return result
