"""The one place where raw edges from any source become the flat arrays of simple graphs."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from ..._core.arrays import Array, owners, to_offsets
from ..._core.hashing import hash_rows
from .._fields import EDGE_FIELD_OF, FIELDS, Fields
from .._values import as_numpy, warn_unread

_ON_EDGES = [field for field in FIELDS if field.level == "edge" and field.kind != "ends"]
_SINGLE, _DOUBLE = 4e-6, 1e-12


def differ(first: Array, second: Array, graph: Array) -> Array:
    """Return where two readings of the edges' numbers are further apart than rounding explains.

    They may have passed through single precision, whatever their type is now. A sum that cancels
    errs by a share of its terms, so small entries are measured by the typical one of their graph:
    the geometric mean, which a few huge weights hardly move.
    """
    if (first == second).all():
        return np.zeros(len(first), dtype=bool)
    size = np.maximum(np.abs(first), np.abs(second))
    logs = np.bincount(graph, np.log(size, where=size > 0, out=np.zeros(len(size))))
    typical = np.exp(logs / np.maximum(np.bincount(graph, size > 0), 1))
    largest = np.zeros(len(typical))
    np.maximum.at(largest, graph, size)
    floor = np.maximum(_SINGLE * typical, _DOUBLE * largest)
    return np.abs(first - second) > np.maximum(_SINGLE * size, floor[graph])


def _conflicts(values: Array, first: Array, later: Array, edge_graph: Array) -> Array:
    """Return the positions at which the rows ``first`` and ``later`` disagree."""
    columns = values.T if values.ndim == 2 else [values]
    wrong = np.zeros(len(first), dtype=bool)
    for column in columns:
        a, b = column[first], column[later]
        wrong |= differ(a, b, edge_graph[first]) if values.dtype.kind == "f" else a != b
    return np.flatnonzero(wrong)


def _sort_pairs(node_offsets: Array, edge_graph: Array, ends: Array) -> tuple[Array, Array]:
    """Return the order of the pairs by graph and ends, and whether each in that order repeats the last."""
    keys = (node_offsets[edge_graph] + ends[:, 0]) * (ends.max(initial=0) + 1) + ends[:, 1]
    order = np.argsort(keys, kind="stable")
    return order, np.diff(keys[order], prepend=-1) == 0


def two_way(sources: Array, targets: Array) -> Array:
    """Return which arcs, of nodes that are numbered throughout, also come the other way round."""
    size = max(sources.max(initial=0), targets.max(initial=0)) + 1
    return np.isin(sources * size + targets, targets * size + sources) & (sources != targets)


def _with_edges_of_arcs(fields: Fields) -> Fields:
    """Move what was assembled to the fields of the arcs, and give each joined pair of nodes one edge.

    What a two-way edge holds does not depend on which of its ends comes first.
    """
    fields = fields | {arc: fields.get(edge) for arc, edge in EDGE_FIELD_OF.items()}
    arc_graph, ends = owners(fields["arc_offsets"]), np.sort(fields["arcs"], axis=1)
    order, repeat = _sort_pairs(fields["node_offsets"], arc_graph, ends)
    first, last = order[~repeat], order[~np.roll(repeat, -1)]
    for field in _ON_EDGES:
        if (values := fields.get(field.name)) is None:
            continue
        if field.kind == "labels":
            hashes = hash_rows(values)
            fields[field.name] = values[np.where(hashes[first] <= hashes[last], first, last)]
        else:
            fields[field.name] = values[first] / 2 + values[last] / 2
    counts = np.bincount(arc_graph[first], minlength=len(fields["node_offsets"]) - 1)
    return fields | {"edges": ends[first], "edge_offsets": to_offsets(counts)}


def assemble(
    n_nodes: Any,
    edge_graph: Array,
    ends: Array,
    need_weights: bool = True,
    directed: bool = False,
    **fields: Any,
) -> Fields:
    """Return the fields of `Graphs`, from edges in any order, numbered within their graph.

    Each runs from its first end to its second if ``directed``. Repeats of an edge with different
    weights are an error, or without ``need_weights`` a warning. A weight of 0 is no edge.
    """
    node_offsets = to_offsets(n_nodes)
    edge_graph = np.asarray(edge_graph, dtype=np.int64)
    given = np.asarray(ends, dtype=np.int64).reshape(-1, 2)
    ends = given if directed else np.column_stack([np.minimum(*given.T), np.maximum(*given.T)])
    ids = fields.get("ids")

    def name(row: Any) -> str:
        index = edge_graph[row]
        return f"X[{index}]" if ids is None else f"graph {ids.tolist()[index]!r}"

    loops = ends[:, 0] == ends[:, 1]
    weights = fields.get("edge_weights")
    if len(real := np.flatnonzero(loops if weights is None else loops & (weights != 0))):
        warnings.warn(f"Dropped {len(real)} self-loop(s), the first in {name(real[0])}.", stacklevel=2)
    order, repeat = _sort_pairs(node_offsets, edge_graph, ends)
    rows, repeat = order[~loops[order]], repeat[~loops[order]]
    kept, earlier, later = rows[~repeat], rows[np.roll(repeat, -1)], rows[repeat]
    for field in _ON_EDGES:
        if (values := fields.get(field.name)) is None:
            continue
        if not len(wrong := _conflicts(values, earlier, later, edge_graph)):
            continue
        a, b = earlier[wrong[0]], later[wrong[0]]
        fact = f"An edge of {name(a)} is given more than once with different {field.words}"
        turned = " If its two directions differ, pass directed=True." if given[a, 0] != given[b, 0] else ""
        if field.name != "edge_weights":
            warnings.warn(f"{fact}. The first is kept.{turned}", stacklevel=2)
            continue
        cause = (
            f"{fact} ({values[a]} and {values[b]}). Combine them into one finite weight, such as their sum."
            f"{turned}"
        )
        if need_weights:
            raise ValueError(cause)
        warn_unread("edge weights", cause)
        fields[field.name] = weights = None
    if weights is not None and len(zeros := kept[weights[kept] == 0]):
        warnings.warn(
            f"Dropped {len(zeros)} edge(s) of weight 0, the first in {name(zeros[0])}: as in a matrix, 0 "
            "means no edge. If it is a measurement, read the numbers as edge attributes, with "
            "weight=None and edge_attributes=.",
            stacklevel=2,
        )
        kept = kept[weights[kept] != 0]
    fields |= {
        field.name: fields[field.name][kept] for field in _ON_EDGES if fields.get(field.name) is not None
    }
    fields |= {
        "node_offsets": node_offsets,
        "edge_offsets": to_offsets(np.bincount(edge_graph[kept], minlength=len(node_offsets) - 1)),
        "edges": ends[kept],
    }
    return _with_edges_of_arcs(fields) if directed else fields


def _is_box(value: Any) -> bool:
    """Whether this is a matrix of cell vectors, or three lengths with or without three angles."""
    box = np.squeeze(as_numpy(getattr(value, "matrix", value)))
    if box.dtype.kind == "f" and box.shape in ((3,), (6,), (9,)):
        return bool(box.any())
    return box.dtype.kind in "fi" and box.shape in ((2, 2), (3, 3)) and bool(box.any())


def refuse_periodic(subject: str, data: Mapping[Any, Any]) -> None:
    """Raise if what a graph with positions holds as a whole describes a periodic cell."""
    if data.get("pbc") is not None:
        key = "pbc" if as_numpy(data["pbc"]).any() else None
    else:
        key = next((key for key in ("cell", "lattice", "box") if key in data and _is_box(data[key])), None)
    if key:
        raise ValueError(
            f"{subject} has a periodic cell, under {key!r}. Distances across its boundary are not read, so "
            "periodic structures are not supported. To treat the points as a finite cluster, delete "
            "the cell and pbc."
        )


def assemble_parts(n_nodes: Any, ends: Sequence[Array], **fields: Any) -> Fields:
    """As `assemble`, from one array of edges per graph."""
    edge_graph = np.repeat(np.arange(len(ends)), [len(part) for part in ends])
    return assemble(n_nodes, edge_graph, np.concatenate([np.empty((0, 2), np.int64), *ends]), **fields)
