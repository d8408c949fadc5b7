"""The one place where raw edges from any source become the flat arrays of simple graphs."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array, to_offsets
from ._values import plain, warn_unread  # noqa: F401

Fields = dict[str, Any]

NODE_FIELDS = ("node_ids", "node_labels", "node_attributes")
EDGE_FIELDS = ("edge_weights", "edge_labels", "edge_attributes")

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


def assemble(
    n_nodes: Any, edge_graph: Array, ends: Array, need_weights: bool = True, **fields: Any
) -> Fields:
    """Return the fields of `Graphs`, from edges in any order and direction, numbered within their graph.

    Repeats of an edge with different weights are an error, or without ``need_weights`` a warning.
    """
    node_offsets = to_offsets(n_nodes)
    edge_graph = np.asarray(edge_graph, dtype=np.int64)
    ends = np.asarray(ends, dtype=np.int64).reshape(-1, 2)
    low, high = np.minimum(ends[:, 0], ends[:, 1]), np.maximum(ends[:, 0], ends[:, 1])
    ids = fields.get("ids")

    def name(row: Any) -> str:
        index = edge_graph[row]
        return f"X[{index}]" if ids is None else f"graph {ids.tolist()[index]!r}"

    rows = np.flatnonzero(low != high)
    if len(rows) < len(low):
        first = name(np.argmax(low == high))
        warnings.warn(f"Dropped {len(low) - len(rows)} self-loop(s), the first in {first}.", stacklevel=2)
    keys = ((node_offsets[edge_graph] + low) * (high.max(initial=0) + 1) + high)[rows]
    order = np.argsort(keys, kind="stable")
    rows, keys = rows[order], keys[order]
    repeat = np.flatnonzero(keys[1:] == keys[:-1]) + 1
    kept, earlier, later = np.delete(rows, repeat), rows[repeat - 1], rows[repeat]
    for field in EDGE_FIELDS:
        if (values := fields.get(field)) is None:
            continue
        fields[field] = values[kept]
        if not len(wrong := _conflicts(values, earlier, later, edge_graph)):
            continue
        a, b = earlier[wrong[0]], later[wrong[0]]
        fact = f"An edge of {name(a)} is given more than once with different {field.replace('_', ' ')}"
        if field != "edge_weights":
            warnings.warn(f"{fact}. The first is kept.", stacklevel=2)
            continue
        cause = (
            f"{fact} ({values[a]} and {values[b]}). Combine them into one finite weight, such as their sum."
        )
        if need_weights:
            raise ValueError(cause)
        warn_unread("edge weights", cause)
        fields[field] = None
    return {
        "node_offsets": node_offsets,
        "edge_offsets": to_offsets(np.bincount(edge_graph[kept], minlength=len(node_offsets) - 1)),
        "edges": np.column_stack([low[kept], high[kept]]),
        **fields,
    }


def assemble_parts(n_nodes: Any, ends: Sequence[Array], **fields: Any) -> Fields:
    """As `assemble`, from one array of edges per graph."""
    edge_graph = np.repeat(np.arange(len(ends)), [len(part) for part in ends])
    return assemble(n_nodes, edge_graph, np.concatenate([np.empty((0, 2), np.int64), *ends]), **fields)
