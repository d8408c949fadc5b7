"""Graphs from tables of edges and nodes."""

import re
import warnings
from collections.abc import Iterable
from itertools import chain
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np

from ..._core.arrays import Array, to_offsets
from .._fields import Fields
from .._values import NO_VALUE, id_array, is_missing, label_text, listed, plain, read_field, warn_unread
from ._assemble import assemble, two_way

# These may be names. Among numbers they are not.
_NO_NUMBER = {"na", "nan", "null", "none", "<na>", "?", "-"}
_INTEGER = re.compile(r"0|-?[1-9]\d*", re.ASCII)
_THOUSANDS = re.compile(r"[1-9]\d{0,2}\.000", re.ASCII)
_NO_PARENT = frozenset({-1, "-1"})
_SWC_ADVICE = (
    "A parent of -1 marks a root, as in an SWC file, and is no node. Drop these rows from the edge table, "
    "or read the files with Graphs.from_swc. If it is a node, list it in the node table."
)


def _is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else is_missing(value)


def _folded(key: Any) -> str:
    return str(key).strip().casefold()


class _Table:
    """The rows of a data frame or of a dict of columns, without the blank ones."""

    def __init__(self, table: Any, title: str, graph: Any) -> None:
        if not hasattr(table, "keys"):
            frame = nw.from_native(table, pass_through=True)
            if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
                raise TypeError(
                    f"The {title} table is a {type(table).__name__}. Pass a data frame or a dict of columns."
                )
            table = (frame.collect() if isinstance(frame, nw.LazyFrame) else frame).to_dict(as_series=False)
        self._table, self._title, self.unread = table, title, list(table.keys())
        first = list(listed(table[self._key(graph)]))
        self._length = len(first)
        blank = {row for row, value in enumerate(first) if type(value) is not int and _is_blank(value)}
        for key in table.keys() if blank else ():
            blank -= {
                row for row, value in enumerate(listed(table[key])) if row in blank and not _is_blank(value)
            }
        self._rows = [row for row in range(len(first)) if row not in blank]

    def has_unread(self, key: str) -> bool:
        return key in map(_folded, self.unread)

    def _key(self, key: Any) -> Any:
        keys = list(self._table.keys())
        found = [own for own in keys if own == key] or [own for own in keys if _folded(own) == _folded(key)]
        if len(found) != 1:
            fact = "several columns" if found else "no column"
            raise ValueError(f"The {self._title} table has {fact} {key!r}. It has {keys}.")
        self.unread = [other for other in self.unread if other != found[0]]
        return found[0]

    def name(self, row: int) -> str:
        return f"Row {self._rows[row]} of the {self._title} table"

    def _missing(self, row: int, key: Any, value: Any) -> ValueError:
        return ValueError(f"{self.name(row)} has no {key!r}, only {value!r}. Fill it in or drop the row.")

    def column(self, key: Any) -> list[Any]:
        values = list(listed(self._table[self._key(key)]))
        if len(values) != self._length:
            raise ValueError(f"The columns of the {self._title} table differ in length, as {key!r} does.")
        values = [values[row] for row in self._rows]
        if set(map(type, values)) <= {int, str}:
            return values
        for row, value in enumerate(values):
            if is_missing(value):
                raise self._missing(row, key, value)
        return [plain(value) for value in values]

    def ids(self, key: Any) -> list[Any]:
        values = self.column(key)
        texts = {value: label_text(value).lower() for value in set(values) if isinstance(value, str)}
        words = {text for text in texts.values() if not _INTEGER.fullmatch(text)}
        among_numbers = words <= NO_VALUE | _NO_NUMBER and len(set(values)) > len(words)
        if missing := words if among_numbers else words & NO_VALUE:
            row = next(row for row, value in enumerate(values) if texts.get(value) in missing)
            raise self._missing(row, key, values[row])
        if words and 2 * len(odd := [r for r, v in enumerate(values) if texts.get(v) in words]) < len(values):
            warnings.warn(
                f"{self.name(odd[0])} has {values[odd[0]]!r} for {key!r}, among whole numbers. "
                "It counts as an id of its own.",
                stacklevel=4,
            )
        return values

    def read(self, keys: dict[str, Any]) -> Fields:
        parts = [read_field(field, key, self.column, self.name) for field, key in keys.items() if self._rows]
        return {field: values for part in parts for field, values in part.items()}


def _unify(columns: list[list[Any]]) -> list[list[Any]]:
    """Write each id in one way in all columns. One that has a single spelling keeps it."""
    distinct = set(chain(*columns))
    spellings: dict[str, set[str]] = {}
    for text in (value for value in distinct if isinstance(value, str)):
        spellings.setdefault(label_text(text), set()).add(text.strip())
    has_integers = any(isinstance(value, int) for value in distinct)
    new: dict[Any, Any] = {}
    for value in (value for value in distinct if isinstance(value, str)):
        text = label_text(value)
        if (len(spellings[text]) > 1 or has_integers) and _THOUSANDS.fullmatch(value.strip()):
            raise ValueError(f"The id {value!r} may mean {text} or {text}000. Write ids with digits alone.")
        if has_integers and _INTEGER.fullmatch(text):
            new[value] = int(text)
        else:
            new[value] = text if len(spellings[text]) > 1 else value.strip()
    return [[new.get(value, value) for value in column] for column in columns] if new else columns


def _sorted(values: Iterable[Any]) -> list[Any]:
    distinct = list(dict.fromkeys(values))
    try:
        return sorted(distinct)
    except TypeError:
        return distinct


def _graph_order(ids: list[Any], found: list[Any]) -> dict[Any, int]:
    order: dict[Any, int] = {}
    for row, value in enumerate(ids):
        if _is_blank(value):
            raise ValueError(f"Row {row} of ids is blank. Drop it from the table of labels.")
        if value in order:
            raise ValueError(f"ids lists graph {value!r} twice. Give each graph once.")
        order[value] = len(order)
    if unknown := [value for value in found if value not in order]:
        raise ValueError(
            f"The tables hold graph {unknown[0]!r}, which is not in ids. Add it, or drop its rows."
        )
    if empty := _sorted(order.keys() - set(found)):
        warnings.warn(
            f"{len(empty)} graph(s), such as {empty[0]!r}, have no rows and are empty.", stacklevel=4
        )
    return order


def _number_nodes(
    members: list[Any], order: dict[Any, int], table: _Table
) -> tuple[list[int], dict[Any, int]]:
    """Return each graph's number of nodes, and the number of each pair (graph, node) within its graph."""
    n_nodes = [0] * len(order)
    number: dict[Any, int] = {}
    for row, member in enumerate(members):
        if member in number:
            raise ValueError(f"{table.name(row)} repeats node {member[1]!r} of graph {member[0]!r}.")
        number[member] = n_nodes[order[member[0]]]
        n_nodes[order[member[0]]] += 1
    return n_nodes, number


def _check_no_direction(starts: Array, pairs: Array, table: _Table) -> None:
    """Refuse a table in which only some edges come both ways. ``starts`` sets its graphs' nodes apart."""
    source, target = (pairs + starts[:, None]).T
    both = two_way(source, target)
    if both.any() and (one_way := ~both & (source != target)).any():
        raise ValueError(
            f"{table.name(int(both.argmax()))} also comes the other way round, and "
            f"{table.name(int(one_way.argmax())).lower()} does not, so the graphs look directed. Pass "
            "directed=True, or directed=False if direction means nothing."
        )


def _check_no_parent(
    members: list[Any], owners: list[Any], ends: tuple[list[Any], ...], table: _Table
) -> None:
    """Refuse a table with a row for each node and its parent, where -1 stands for none and is no node."""
    for parents, children in (ends, ends[::-1]):
        row = next((row for row, end in enumerate(parents) if end in _NO_PARENT), None)
        if row is None or _NO_PARENT.intersection(children):
            continue
        if sorted(zip(owners, children), key=str) == sorted(
            (m for m in members if m[1] not in _NO_PARENT), key=str
        ):
            raise ValueError(f"{table.name(row)} names node -1. {_SWC_ADVICE}")


def _edge_data(edges: _Table, keys: Fields) -> Fields:
    """Read the columns that are named, and with "auto" the weights. If none is named, list the others."""
    named = {field: key for field, key in keys.items() if key not in (None, "auto")}
    fields = edges.read(named)
    if keys["edge_weights"] == "auto" and edges.has_unread("weight"):
        try:
            fields |= edges.read({"edge_weights": "weight"})
        except ValueError as error:
            warn_unread("edge weights", error)
    unread = [str(key) for key in edges.unread if _folded(key) != "weight"]
    return fields | {"_unread_edge_keys": [] if named else unread}


def read_tables(
    edges: Any,
    nodes: Any,
    keys: tuple[Any, ...],
    node_keys: Fields,
    edge_keys: Fields,
    ids: Any,
    directed: bool | None,
) -> Fields:
    graph, source, target, node = keys
    edges = _Table(edges, "edge", graph)
    undecided = node_keys["node_labels"] == "label" and node_keys["node_attributes"] is None
    if nodes is not None:
        nodes = _Table(nodes, "node", graph)
    elif any(key not in (None, "label") for key in node_keys.values()):
        raise ValueError(
            "node_label, node_attributes and positions name columns of the node table. Pass nodes=."
        )
    wanted = [] if ids is None else [plain(value) for value in listed(ids)]
    edge_graph, node_graph, wanted = _unify([edges.ids(graph), nodes.ids(graph) if nodes else [], wanted])
    sources, targets, listing = _unify(
        [edges.ids(source), edges.ids(target), nodes.ids(node) if nodes else []]
    )
    if nodes:
        members = list(zip(node_graph, listing))
    elif len({isinstance(end, str) for end in sources + targets}) > 1:
        word = next(end for end in sources + targets if isinstance(end, str))
        raise ValueError(
            f"The columns {source!r} and {target!r} mix text and numbers, as in {word!r}. Give them one type."
        )
    else:
        members = _sorted([*zip(edge_graph, sources), *zip(edge_graph, targets)])
        _check_no_parent(members, edge_graph, (sources, targets), edges)
    found = _sorted([*node_graph, *edge_graph])
    order = _graph_order(found if ids is None else wanted, found)
    n_nodes, number = _number_nodes(members, order, nodes)
    ends = []
    for row, (owner, *pair) in enumerate(zip(edge_graph, sources, targets)):
        for end in pair:
            if (owner, end) not in number:
                raise ValueError(
                    f"{edges.name(row)} names node {end!r} of graph {owner!r}, "
                    f"which the node table lacks. {_SWC_ADVICE if end in _NO_PARENT else 'Add it there.'}"
                )
            ends.append(number[owner, end])

    fields = {"node_ids": id_array([member[1] for member in members]), **_edge_data(edges, edge_keys)}
    if nodes:
        absent = node_keys["node_labels"] == "label" and not nodes.has_unread("label")
        fields |= nodes.read({**node_keys, "node_labels": None} if absent else node_keys)
        fields["_unread_keys"] = [str(key) for key in nodes.unread] if undecided else []
    by_graph = np.argsort([order[member[0]] for member in members], kind="stable")
    for field in fields.keys() & {"node_ids", *node_keys}:
        fields[field] = fields[field][by_graph]
    owners = np.array([order[owner] for owner in edge_graph], dtype=np.int64)
    pairs = np.array(ends, dtype=np.int64).reshape(-1, 2)
    if directed is None:
        _check_no_direction(to_offsets(n_nodes)[owners], pairs, edges)
    need_weights = edge_keys["edge_weights"] != "auto"
    return assemble(n_nodes, owners, pairs, need_weights, bool(directed), ids=id_array(list(order)), **fields)
