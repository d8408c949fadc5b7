"""Put collections of graphs one after another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array, to_offsets
from ._assemble import EDGE_FIELDS, NODE_FIELDS, Fields
from ._values import join, names_key, positions_of, warn_unread


def _ids(parts: list[Array]) -> Array:
    mixed = len({ids.dtype.kind for ids in parts}) > 1
    return np.concatenate([ids.astype(object) for ids in parts] if mixed else parts)


def _field(field: str, parts: dict[int, Any]) -> Fields:
    """Join one field of the parts that have rows, which are keyed by the number of their first graph."""
    given = [part for part in parts.values() if getattr(part, field) is not None]
    if not given:
        return {}
    names = next(filter(None, (getattr(part, names_key(field), None) for part in given)), None)
    what, columns = field.replace("_", " "), []
    for index, part in parts.items():
        values, own = getattr(part, field), getattr(part, names_key(field), None)
        if values is None or values.shape[1:] != getattr(given[0], field).shape[1:]:
            cause = (
                f"X[{index}] lacks the {what} that other graphs have, or has another number of them. "
                "Give every graph the same kinds of data."
            )
            if field in NODE_FIELDS:
                raise ValueError(cause)
            warn_unread(what, cause)
            return {}
        if names and own and own != names:
            values = values[:, positions_of(names, own, f"The {what} of X[{index}]", "the first graphs'")]
        columns.append(values)
    return {field: join(columns, 0), names_key(field): names}


def concatenate(parts: Sequence[Any]) -> Fields:
    """Return the fields of the `Graphs` that holds the graphs of all ``parts``."""
    n_nodes = np.concatenate([part.n_nodes for part in parts])
    fields: Fields = {
        "node_offsets": to_offsets(n_nodes),
        "edge_offsets": to_offsets(np.concatenate([part.n_edges for part in parts])),
        "edges": np.concatenate([part.edges for part in parts]),
        "aligned": all(part.aligned for part in parts) and len(set(n_nodes)) < 2,
    }
    for key in ("_unread_keys", "_unread_edge_keys"):
        fields[key] = sorted({name for part in parts for name in getattr(part, key)})
    if all(part.ids is not None for part in parts):
        fields["ids"] = _ids([part.ids for part in parts])
    numbered = dict(zip(to_offsets([len(part) for part in parts]).tolist(), parts))
    with_nodes = {index: part for index, part in numbered.items() if part.node_offsets[-1]}
    with_edges = {index: part for index, part in numbered.items() if len(part.edges)}
    if any(part.node_ids is not None for part in with_nodes.values()):
        fields["node_ids"] = _ids(
            [
                np.arange(part.node_offsets[-1]) - np.repeat(part.node_offsets[:-1], part.n_nodes)
                if part.node_ids is None
                else part.node_ids
                for part in with_nodes.values()
            ]
        )
    for field in (*NODE_FIELDS[1:], *EDGE_FIELDS):
        fields |= _field(field, with_nodes if field in NODE_FIELDS else with_edges)
    return fields
