"""Graphs without edges, from clouds of points."""

from typing import Any

import numpy as np

from ..._core.arrays import Array, header_of, owner_of, to_offsets
from .._fields import Fields
from .._forms import form
from .._ragged import Ragged, Sample, as_samples
from .._values import as_numpy, listed, read_field
from ._assemble import assemble_parts, refuse_periodic


def are_arrays(X: Any) -> bool:
    """Whether ``X`` is a collection of arrays or tables, which may be clouds, and not one of graphs."""
    if isinstance(X, Ragged) or form(X) != "matrix" or not hasattr(X, "__getitem__") or not len(X):
        return False
    first = np.asarray(X).flat[0] if getattr(X, "shape", ())[1:] == (1,) else next(iter(X))
    return form(first) == "matrix" and not isinstance(first, Sample)


def _cloud(index: int, item: Any) -> Array:
    if hasattr(item, "pbc"):
        refuse_periodic(f"X[{index}]", {"pbc": item.pbc})
    try:
        points = as_numpy(item)
        points = points.astype(np.float64, casting="same_kind" if points.dtype.kind == "c" else "unsafe")
    except (TypeError, ValueError):
        raise ValueError(
            f"X[{index}] is not an array of real coordinates. Pass only these, and the labels as labels=."
        ) from None
    if points.shape != (0,) and points.shape[1:] not in ((2,), (3,)):
        raise ValueError(
            f"X[{index}] has the shape {points.shape}. A cloud has a row for each point, with 2 or 3 "
            "coordinates. Pass a list of clouds, even for one."
        )
    return points


def _aligned(argument: str, items: list[Any]) -> tuple[list[Any], list[str] | None]:
    """Turn tables into arrays with the columns of the first. If all are tables, give the names too."""
    names = {
        index: list(map(str, header_of(item))) for index, item in enumerate(items) if hasattr(item, "columns")
    }
    items, (first, wanted) = list(items), next(iter(names.items()), (0, []))
    for index, own in names.items():
        if sorted(own) != sorted(wanted) or len(set(own)) < len(own):
            raise ValueError(
                f"{argument}[{index}] has the columns {own}, and {argument}[{first}] has {wanted}. "
                "Give all tables the same columns, each once."
            )
        items[index] = as_numpy(items[index])[:, [own.index(name) for name in wanted]]
    return items, wanted if len(names) == len(items) else None


def _positions(items: list[Any]) -> tuple[Array, list[int]]:
    clouds = [_cloud(index, item) for index, item in enumerate(_aligned("X", items)[0])]
    filled = {index: cloud for index, cloud in enumerate(clouds) if cloud.ndim == 2}
    first = min(filled, default=0)
    for index, cloud in filled.items():
        if cloud.shape[1] != clouds[first].shape[1]:
            raise ValueError(
                f"X[{index}] has {cloud.shape[1]} coordinates, and X[{first}] has {clouds[first].shape[1]}. "
                "Give all clouds the same number."
            )
    return np.concatenate([*filled.values()] or [np.empty((0, 2))]), [len(cloud) for cloud in clouds]


def _of_points(argument: str, given: Any, sizes: list[int]) -> Fields:
    """Read ``labels`` or ``attributes``, which have an entry or a row for each point of each cloud."""
    if given is None:
        return {}
    items, names = _aligned(argument, as_samples(given, "array"))
    offsets, values = to_offsets(sizes), []
    if len(items) != len(sizes):
        raise ValueError(
            f"There are {len(sizes)} clouds, and {argument} for {len(items)}. Give them for each."
        )
    for index, (item, size) in enumerate(zip(items, sizes)):
        if isinstance(item, str) or not hasattr(item, "__len__") or len(item) != size:
            raise ValueError(
                f"X[{index}] has {size} points, so {argument}[{index}] must list {size}, one for each "
                "point. The target of a whole cloud goes to fit, as y."
            )
        values += list(listed(item))

    def name(row: int) -> str:
        index = owner_of(offsets, row)
        return f"Point {row - offsets[index]} of X[{index}]"

    def column(key: str) -> list[Any]:
        return [row[names.index(key)] for row in values] if names else values

    keys = names or ("label" if argument == "labels" else argument)
    return read_field(f"node_{argument}", keys, column, name) if values else {}


def read_points(clouds: Any, labels: Any = None, attributes: Any = None) -> Fields:
    if hasattr(clouds, "columns"):
        raise TypeError(
            "X is one table. Pass a list with the coordinates of each sample, such as "
            "[cells[['x', 'y']] for _, cells in table.groupby('sample')]."
        )
    positions, sizes = _positions(as_samples(clouds, "cloud"))
    fields = _of_points("labels", labels, sizes) | _of_points("attributes", attributes, sizes)
    return assemble_parts(sizes, [], positions=positions, **fields)
