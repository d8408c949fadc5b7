"""Put collections of graphs one after another."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.arrays import Array, to_offsets
from ._fields import FIELDS, OFFSETS, Field, Fields
from ._regions import is_numbered, regions_of, with_regions
from ._values import join, positions_of, warn_unread


def _ids(parts: list[Array]) -> Array:
    mixed = len({ids.dtype.kind for ids in parts}) > 1
    return np.concatenate([ids.astype(object) for ids in parts] if mixed else parts)


def _node_ids(part: Any) -> Array:
    if part.node_ids is not None:
        return part.node_ids
    return np.arange(part.node_offsets[-1]) - np.repeat(part.node_offsets[:-1], part.n_nodes)


def _field(field: Field, parts: dict[int, Any]) -> Fields:
    """Join one field of the parts, which are keyed by the number of their first graph."""
    given = [part for part in parts.values() if getattr(part, field.name) is not None]
    if not given:
        return {}
    if field.name == "ids":
        return {"ids": _ids([part.ids for part in given])} if len(given) == len(parts) else {}
    if field.name == "node_ids":
        return {"node_ids": _ids([_node_ids(part) for part in parts.values()])}
    first = next((part for part in given if len(getattr(part, field.name))), given[0])
    model = getattr(first, field.name)
    names = next(filter(None, (getattr(part, field.names) for part in given)), None) if field.names else None
    columns = [model[:0]]
    for index, part in parts.items():
        if not (n_rows := part.offsets_of(field)[-1]):
            continue
        values = getattr(part, field.name)
        if values is None and field.kind == "parities":
            values = np.zeros(n_rows, field.dtype)
        if values is None or values.shape[1:] != model.shape[1:]:
            cause = (
                f"X[{index}] lacks the {field.words} that other graphs have, or has another number of them. "
                "Give every graph the same kinds of data."
            )
            if field.level == "node":
                raise ValueError(cause)
            if field.level == "edge":  # The arcs lack it too, and one warning is enough.
                warn_unread(field.words, cause)
            return {}
        if names and field.names and (own := getattr(part, field.names)) and own != names:
            subject = f"The {field.words} of X[{index}]"
            values = values[:, positions_of(names, own, subject, "the first graphs'")]
        columns.append(values)
    return {field.name: join(columns, 0)} | ({field.names: names} if field.names else {})


def _settings(part: Any) -> dict[str, Any]:
    return {"directed": part.directed, "fixed_frame": part.fixed_frame, **(part._molecules or {})}


def concatenate(parts: Sequence[Any]) -> Fields:
    """Return the fields of the `Graphs` that holds the graphs of all ``parts``."""
    numbered = dict(zip(to_offsets([len(part) for part in parts]).tolist(), parts))
    first = _settings(parts[0])
    for index, part in numbered.items():
        for setting, value in _settings(part).items():
            if first.get(setting, value) != value:
                raise ValueError(
                    f"X[{index}] was read with {setting}={value} and X[0] with {setting}={first[setting]}. "
                    "Read all graphs alike."
                )
    fields: Fields = {"fixed_frame": parts[0].fixed_frame, "_molecules": parts[0]._molecules}
    for key in OFFSETS.values():
        if getattr(parts[0], key) is not None:
            fields[key] = to_offsets(np.concatenate([np.diff(getattr(part, key)) for part in parts]))
    sizes = np.unique(np.diff(fields["node_offsets"]))
    fields["aligned"] = all(part.aligned for part in parts) and len(sizes) < 2
    if fields["aligned"]:
        regions = [names for names in map(regions_of, parts) if names]
        known = min(regions, key=is_numbered, default=None)  # The first that has names gives them.
        numbered = {
            index: with_regions(part, known, f"X[{index}]", "X[0]") for index, part in numbered.items()
        }
    for key in ("_unread_keys", "_unread_edge_keys", "_one_hot"):
        fields[key] = sorted({name for part in parts for name in getattr(part, key)})
    for field in FIELDS:
        fields |= _field(field, numbered)
    return fields
