"""The one place where raw edges and labels from any source become `Graphs`."""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array, to_offsets
from ._graphs import EDGE_FIELDS, Graphs


def assemble(n_nodes: Any, edge_graph: Array, ends: Array, **fields: Any) -> Graphs:
    """Build simple graphs from edges in any order and direction, numbered within their graph."""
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
    kept = np.delete(rows, repeat)
    for field in EDGE_FIELDS:
        if (values := fields.get(field)) is None:
            continue
        later, earlier = values[rows[repeat]], values[rows[repeat - 1]]
        differs = np.argwhere(later != earlier)
        if len(differs):
            row = rows[repeat[differs[0, 0]]]
            fact = f"An edge of {name(row)} is given more than once with different {field.replace('_', ' ')}"
            if field == "edge_weights":
                pair = f"{earlier[differs[0, 0]]} and {later[differs[0, 0]]}"
                raise ValueError(f"{fact} ({pair}). Combine them into one finite weight, such as their sum.")
            warnings.warn(f"{fact}. The first is kept.", stacklevel=2)
        fields[field] = values[kept]
    graphs = Graphs._trusted(
        node_offsets=node_offsets,
        edge_offsets=to_offsets(np.bincount(edge_graph[kept], minlength=len(node_offsets) - 1)),
        edges=np.column_stack([low[kept], high[kept]]),
        **fields,
    )
    graphs._validate()
    return graphs


def is_missing(value: Any) -> bool:
    """Whether a value is None, NaN, NaT or pandas' NA."""
    try:
        return value is None or bool(value != value)
    except TypeError:
        return True


def plain(value: Any) -> Any:
    """Return a builtin, with 1.0 and True written as 1."""
    value = value.item() if isinstance(value, np.generic) else value
    return (
        int(value) if isinstance(value, bool) or (isinstance(value, float) and value.is_integer()) else value
    )


def id_array(ids: Sequence[Any]) -> Array:
    """Store ids as integers or strings where all are, and as objects otherwise."""
    ids = [value.item() if isinstance(value, np.generic) else value for value in ids]
    kinds = set(map(type, ids))
    if kinds == {str}:
        return np.array(ids)
    if kinds <= {int} and max(map(abs, ids), default=0) < 2**63:
        return np.array(ids, dtype=np.int64)
    return np.fromiter(ids, dtype=object, count=len(ids))


def _rows(values: Sequence[Any], what: str, name: Callable[[int], str]) -> list[list[Any]]:
    rows = []
    for index, value in enumerate(values):
        value = value.tolist() if hasattr(value, "tolist") else value
        rows.append(list(value) if isinstance(value, list | tuple) else [value])
        if len(rows[-1]) != len(rows[0]):
            raise ValueError(
                f"{name(index)} has {len(rows[-1])} {what}, and {name(0)} has {len(rows[0])}. "
                "Give each the same number."
            )
    return rows


def label_array(values: Sequence[Any], name: Callable[[int], str]) -> Array:
    """Return one row of integers or of strings per value."""
    if set(map(type, values)) in ({int}, {str}) and (column := id_array(values)).dtype != object:
        return column[:, None]
    rows = _rows(values, "labels", name)
    for index, row in enumerate(rows):
        if any(np.ndim(label) or is_missing(label) for label in row):
            raise ValueError(f"{name(index)} has the label {values[index]!r}. Use an integer or a string.")
    labels = id_array([plain(label) for row in rows for label in row])
    if labels.dtype == object:
        labels = np.array([str(label) for label in labels])
    return labels.reshape(len(rows), -1)


def number_array(values: Sequence[Any], what: str, name: Callable[[int], str]) -> Array:
    """Return one row of finite floats per value."""
    try:
        numbers = np.array(values, dtype=np.float64)
        if numbers.ndim <= 2 and np.isfinite(numbers).all():
            return numbers if numbers.ndim == 2 else numbers[:, None]
    except (TypeError, ValueError):
        pass
    rows = _rows(values, what, name)
    for index, row in enumerate(rows):
        try:
            usable = all(np.isfinite(float(number)) for number in row)
        except (TypeError, ValueError):
            usable = False
        if not usable:
            raise ValueError(f"{name(index)} has {values[index]!r} for its {what}. Use finite numbers.")
    return np.array(rows, dtype=np.float64)
