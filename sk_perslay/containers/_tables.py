"""Graphs from tables of edges and nodes."""

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np

from ._assemble import assemble, id_array, is_missing, label_array, number_array, plain
from ._graphs import Graphs


def _columns(table: Any, title: str, keys: list[Any]) -> list[list[Any]]:
    columns = []
    for key in keys:
        if key not in table:
            raise ValueError(f"The {title} table has no column {key!r}. It has {list(table.keys())}.")
        values = table[key].tolist() if hasattr(table[key], "tolist") else list(table[key])
        if not set(map(type, values)) <= {int, str}:
            if (
                row := next((row for row, value in enumerate(values) if is_missing(value)), None)
            ) is not None:
                raise ValueError(
                    f"Row {row} of the {title} table has no {key!r}. Fill it in or drop the row."
                )
            values = [plain(value) for value in values]
        columns.append(values)
    if len({len(column) for column in columns}) > 1:
        raise ValueError(f"The columns {keys} of the {title} table differ in length.")
    return columns


def _sorted(values: Iterable[Any]) -> list[Any]:
    distinct = list(dict.fromkeys(values))
    try:
        return sorted(distinct)
    except TypeError:
        return distinct


def _graph_order(ids: Any, found: list[Any]) -> dict[Any, int]:
    order: dict[Any, int] = {}
    for value in found if ids is None else map(plain, ids):
        if value in order:
            raise ValueError(f"ids lists graph {value!r} twice. Give each graph once.")
        order[value] = len(order)
    if unknown := [value for value in found if value not in order]:
        raise ValueError(
            f"The tables hold graph {unknown[0]!r}, which is not in ids. Add it, or drop its rows. "
            "Ids must also agree in type: 1 is not '1'."
        )
    if empty := _sorted(order.keys() - set(found)):
        warnings.warn(
            f"{len(empty)} graph(s), such as {empty[0]!r}, have no rows and are empty.", stacklevel=4
        )
    return order


def read_tables(
    edges: Any,
    nodes: Any,
    keys: tuple[Any, ...],
    node_label: Any,
    node_attributes: Any,
    weight: Any,
    ids: Any,
) -> Graphs:
    graph, source, target, node = keys
    edge_graph, sources, targets = _columns(edges, "edge", [graph, source, target])
    if nodes is None:
        if node_attributes is not None or node_label not in ("label", None):
            raise ValueError("node_label and node_attributes name columns of the node table. Pass nodes=.")
        if len({isinstance(end, str) for end in sources + targets}) > 1:
            raise ValueError(
                f"The columns {source!r} and {target!r} mix text and numbers. Give them one type."
            )
        members = _sorted([*zip(edge_graph, sources), *zip(edge_graph, targets)])
    else:
        members = list(zip(*_columns(nodes, "node", [graph, node])))
    order = _graph_order(ids, _sorted([*(member[0] for member in members), *edge_graph]))

    n_nodes = [0] * len(order)
    number: dict[tuple[Any, Any], int] = {}
    for row, member in enumerate(members):
        if member in number:
            raise ValueError(
                f"Row {row} of the node table repeats node {member[1]!r} of graph {member[0]!r}."
            )
        number[member] = n_nodes[order[member[0]]]
        n_nodes[order[member[0]]] += 1
    ends = []
    for row, (owner, *pair) in enumerate(zip(edge_graph, sources, targets)):
        for end in pair:
            if (owner, end) not in number:
                raise ValueError(
                    f"Row {row} of the edge table names node {end!r} of graph {owner!r}, "
                    "which the node table lacks. Add it there."
                )
            ends.append(number[owner, end])

    by_graph = np.argsort([order[member[0]] for member in members], kind="stable")
    fields = {"ids": id_array(list(order)), "node_ids": id_array([member[1] for member in members])[by_graph]}

    def node_rows(key: Any) -> list[Any]:
        return list(zip(*_columns(nodes, "node", key if isinstance(key, list) else [key])))

    name = "Row {} of the node table".format
    if nodes is not None and members:
        if node_label is not None and (node_label != "label" or "label" in nodes):
            fields["node_labels"] = label_array(node_rows(node_label), name)[by_graph]
        if node_attributes is not None:
            fields["node_attributes"] = number_array(node_rows(node_attributes), "attributes", name)[by_graph]
    if weight is not None:
        weights = _columns(edges, "edge", [graph, weight])[1]
        fields["edge_weights"] = number_array(weights, "weight", "Row {} of the edge table".format).ravel()
    unread = []
    if nodes is not None and node_label is not None and len(fields.keys() - {"edge_weights"}) == 2:
        unread = [str(key) for key in nodes if key not in (graph, node)]
    owners = np.array([order[owner] for owner in edge_graph])
    return assemble(n_nodes, owners, np.array(ends), _unread_keys=unread, **fields)
