"""Recognise whatever a user passes as diagrams, and read it into plain arrays."""

import re
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw
import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array, owners, to_offsets
from .._core.checks import check_essential
from ._filtrations import Filtration
from ._forms import is_graph
from ._ragged import Ragged, Sample, as_samples

_NEEDS_PERSISTENCE = "Put a filtration step and GraphPersistence before this estimator."
_FOR_CLOUDS = "put AlphaPersistence before this estimator, or give Graphs.from_points(X) to GraphClassifier."
_COLUMNS = ("births?([ _]?times?)?", "deaths?([ _]?times?)?", "(hom(ology)?[ _]?)?(dim(ension)?s?|degree)")
_EXTENDED = ("ordinary", "relative", "extended")

# One array per channel; or arrays by name, where the points say to which dimension they belong.
Channels = list[Array] | dict[str, Array]


def diagram_items(X: Any) -> list[Any]:
    if sp.issparse(X):
        raise TypeError("X is a sparse matrix. Pass a list with one diagram per sample.")
    if isinstance(X, Ragged | Sample) and not hasattr(X, "channels"):
        raise TypeError(f"Expected diagrams, and got {type(X).__name__}. {_NEEDS_PERSISTENCE}")
    if hasattr(X, "columns"):
        raise ValueError("X is a table. Pass its column of diagrams, or a list with one table per sample.")
    matrix = getattr(X, "ndim", None) == 2 and X.dtype != object
    if matrix or isinstance(X, Sample) or (_is_pair_list(X) and len(X)):
        raise ValueError("X is a single diagram or a matrix. Pass a list with one diagram per sample.")
    return as_samples(X, "diagram")


def _numbers(value: Any) -> Array | None:
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        numbers = None if array.dtype.kind in "cUSV" else array.astype(np.float64)
    except (TypeError, ValueError):
        return None
    if numbers is not None and np.ma.is_masked(value):
        numbers[value.mask] = np.nan
    return numbers


def _is_pair_list(item: Any) -> bool:
    """Whether this is gudhi's list of ``(dimension, (birth, death))``."""
    return isinstance(item, list | tuple) and all(
        isinstance(row, list | tuple)
        and len(row) == 2
        and isinstance(row[0], int | np.integer)
        and isinstance(row[1], list | tuple)
        and len(row[1]) == 2
        for row in item
    )


def _from_pairs(index: int, pairs: Any) -> dict[str, Array]:
    return _by_dimension(index, np.array([(*pair, d) for d, pair in pairs], dtype=np.float64).reshape(-1, 3))


def _by_dimension(index: int, triples: Array) -> dict[str, Array]:
    triples = _without_padding(triples)
    dimensions, real = triples[:, 2], triples[:, 0] != triples[:, 1]
    valid = np.isfinite(dimensions) & (dimensions >= 0) & (dimensions == np.floor(dimensions))
    if (wrong := ~valid & (real | (dimensions > np.floor(dimensions)))).any():
        raise ValueError(
            f"X[{index}] is not made of triples (birth, death, dimension): its last column holds "
            f"{dimensions[wrong][0]}. Put the columns in that order, or give a table that names them. "
            f"If it is a cloud of points, {_FOR_CLOUDS}"
        )
    return {str(int(d)): triples[real & (dimensions == d), :2] for d in np.unique(dimensions[valid])}


def _without_padding(points: Array) -> Array:
    """Drop the rows at the end whose birth and death are both NaN, or the same infinity."""
    if not len(points) or np.isfinite(points[-1, 0]):
        return points
    birth, death = points[:, 0], points[:, 1]
    padding = (np.isnan(birth) & np.isnan(death)) | (np.isinf(birth) & (birth == death))
    return points[: np.flatnonzero(~padding).max(initial=-1) + 1]


def _from_table(index: int, item: Any) -> Any:
    """Put the columns of a table in the order birth, death, dimension. Return anything else as it is."""
    if isinstance(item, Mapping):
        columns = dict(item)
    elif isinstance(item, np.ndarray) and item.dtype.names:
        columns = {name: item[name] for name in item.dtype.names}
    elif hasattr(item, "columns") and len(set(map(str, item.columns))) == len(item.columns):
        frame = nw.from_native(item, eager_only=True)
        columns = {column.name: column.to_numpy() for column in frame.iter_columns()}
    else:
        return item
    named = [[c for c in columns if re.fullmatch(role, str(c).strip(), re.IGNORECASE)] for role in _COLUMNS]
    others = [name for name in columns if not any(name in names[:1] for names in named)]
    if not (named[0] and named[1]) and (isinstance(item, Mapping) or len(columns) not in (2, 3)):
        raise ValueError(f"X[{index}] has the columns {list(columns)}. Name two of them 'birth' and 'death'.")
    order = [names[0] if names else others.pop(0) for names in named[:2] if names or others] + named[2][:1]
    arrays = [_numbers(columns[name]) for name in order]
    if len(order) == 2 and others:
        # A third column of whole numbers is the dimension, whatever its name, as in an array.
        last = _numbers(columns[others[0]])
        if len(others) == 1 and last is not None and (last[np.isfinite(last)] % 1 == 0).all():
            order.append(others.pop())
            arrays.append(last)
    for name, array in zip(order, arrays):
        if array is None or array.ndim != 1 or len(array) != len(columns[order[0]]):
            raise ValueError(f"The column {name!r} of X[{index}] must hold one number for each point.")
    if others:
        warnings.warn(f"The columns {others} of the diagrams were not read.", stacklevel=2)
    return np.column_stack([array for array in arrays if array is not None])


def _channels_of(index: int, item: Any) -> Channels:
    if isinstance(item, Filtration) or (is_graph(item) and not hasattr(item, "__array__")):
        raise TypeError(f"X[{index}] is a {type(item).__name__}, not a diagram. {_NEEDS_PERSISTENCE}")
    item = item["dgms"] if isinstance(item, Mapping) and "dgms" in item else _from_table(index, item)
    if _is_pair_list(item) and len(item):
        return _from_pairs(index, item)
    if isinstance(item, list | tuple) and len(item) == 4 and all(map(_is_pair_list, item)) and any(item):
        # The last two lists differ only in their side of the diagonal, which the points show.
        lists = (item[0], item[1], [*item[2], *item[3]])
        parts = zip(_EXTENDED, (_from_pairs(index, pairs) for pairs in lists))
        return {f"{kind}{d}": points for kind, part in parts for d, points in part.items()}
    whole = _numbers(item)
    if whole is not None and whole.ndim == 2 and whole.shape[1] in (2, 3):
        return [_without_padding(whole)] if whole.shape[1] == 2 else _by_dimension(index, whole)
    if whole is not None and whole.shape == (0,):
        return [whole.reshape(0, 2)]
    several = isinstance(item, Sequence | np.ndarray) or (whole is not None and whole.ndim == 3)
    found = [_numbers(_from_table(index, part)) for part in item] if several else [None]
    arrays = [p.reshape(-1, 2) for p in found if p is not None and (p.shape == (0,) or p.shape[1:] == (2,))]
    if not found or len(arrays) < len(found):
        raise ValueError(
            f"X[{index}] is not a diagram. Give a (k, 2) array of births and deaths, or a list of these "
            f"with one per channel. If it is a graph: {_NEEDS_PERSISTENCE}"
        )
    return [_without_padding(points) for points in arrays]


def sorted_dimensions(names: Any) -> list[str]:
    """Sort the names of channels by dimension: "0", "1" and so on, or "ordinary0" and its like."""

    def place(name: str) -> tuple[int, int]:
        kind = name.rstrip("0123456789")
        return ("", *_EXTENDED).index(kind), int(name[len(kind) :])

    return sorted(set(names), key=place)


def dimensions_named(found: Sequence[str], names: Sequence[str]) -> list[str] | None:
    """Return what ``found`` would call each of ``names``, such as "1" for "H1", if they all say."""
    numbered = all(name.isdigit() for name in found)
    pattern = r"H?(\d+)" if numbered else rf"((?:{'|'.join(_EXTENDED)})\d+)"
    matches = [match[1] for name in names if (match := re.fullmatch(pattern, str(name)))]
    return matches if len(set(matches)) == len(names) else None


def _in_common_channels(samples: list[Channels], channels: Any) -> tuple[list[list[Array]], list[str]]:
    """Give every sample every dimension that occurs, or that ``channels`` names."""
    keyed = [sample if isinstance(sample, dict) else {} for sample in samples]
    names = sorted_dimensions(name for sample in keyed for name in sample)
    for index, sample in enumerate(samples):
        plain = isinstance(sample, list) and any(map(len, sample))
        if plain or any(name.isdigit() != names[0].isdigit() for name in keyed[index]):
            raise ValueError(
                f"X[{index}] is not made of triples (birth, death, dimension), or of gudhi's pairs, in the "
                "way that others are. Give all diagrams in one form."
            )
    if channels and (wanted := dimensions_named(names, channels)) and set(names) <= set(wanted):
        names = wanted
    return [[sample.get(name, np.empty((0, 2))) for name in names] for sample in keyed], names


def _warn_of_zero_padding(samples: list[Any]) -> None:
    """Rows (0, 0) are points. They look like padding where they fill every sample up to one length."""
    for channel in zip(*samples):
        if len(channel[0]) and all(len(points) == len(channel[0]) for points in channel):
            filled = np.array([points[-1] for points in channel]).any(1)
            if filled.any() and not filled.all():
                warnings.warn(
                    f"X[{filled.argmin()}] ends in (0, 0), which counts as a point. If that is padding, "
                    "pad with NaN, or give arrays of unequal length.",
                    stacklevel=2,
                )
                return


def _has_whole_range(points: Array) -> bool:
    """Whether a point runs from the least value to the greatest, as in the extended diagram of a graph."""
    if not len(points):
        return True
    is_corner = points.max(1).min() == points.min()  # A grid has such a point too, and this one besides.
    return np.ptp(points, axis=1).max() == np.ptp(points) and not is_corner


def refuse_clouds(items: list[Any], points: Array, offsets: Array) -> None:
    """Raise if bare pairs or triples look like coordinates. ``offsets`` cut the points into samples.

    No exact rule exists, since extended persistence has points on both sides of the diagonal.
    """
    below = np.mean(points[:, 1] < points[:, 0]) if len(points) else 0
    if len(items) < 2 or len(points) < 8 * len(items) or not 0.15 < below < 0.85:
        return
    first = items[int(np.argmax(np.diff(offsets) > 0))]
    named = any(re.fullmatch(_COLUMNS[0], str(c).strip(), re.I) for c in getattr(first, "columns", ()))
    if named or getattr(_numbers(first), "ndim", None) != 2:
        return
    if np.mean([_has_whole_range(part) for part in np.split(points, offsets[1:-1])]) < 0.5:
        raise ValueError(
            f"X looks like clouds of points, and not like diagrams: {below:.0%} of its points lie below the "
            f"diagonal, and would die before they are born. For clouds, {_FOR_CLOUDS} If these are "
            "diagrams with points on both sides, pass Diagrams.from_arrays(X)."
        )


def _settle_essential(points: Array, offsets: Array, n_channels: int, rule: Any) -> tuple[Array, Array]:
    endless = np.isinf(points[:, 1]) & np.isfinite(points[:, 0])
    if rule == "raise" or not endless.any():
        return points, offsets
    if rule == "drop":
        return points[~endless], to_offsets(~endless)[offsets]
    if rule != "max":
        points[endless, 1] = rule
        return points, offsets
    sample, deaths = owners(offsets) // n_channels, points[:, 1].copy()
    for sign in (1, -1):
        last = np.full(sample[-1] + 1, -np.inf)
        np.maximum.at(last, sample, np.where(np.isfinite(points), sign * points, -np.inf).max(1))
        rows = endless & (deaths == sign * np.inf)
        points[rows, 1] = sign * last[sample[rows]]
    if len(flat := np.flatnonzero(endless & (points[:, 0] == points[:, 1]))):
        warnings.warn(
            f"essential='max' put {len(flat)} class(es) that never die on the diagonal, since no value of "
            f"their sample comes after their birth. The first is born at {points[flat[0], 0]:g} in "
            f"X[{sample[flat[0]]}]. Give essential a number beyond all values.",
            stacklevel=2,
        )
    return points, offsets


def read_diagrams(items: list[Any], channels: Any, essential: str | float) -> dict[str, Any]:
    """Return the fields of `Diagrams` that describe the points."""
    essential = check_essential(essential, ("raise", "drop", "max"))
    channels = channels if channels is None else [channels] if isinstance(channels, str) else list(channels)
    samples: list[Any] = [_channels_of(index, item) for index, item in enumerate(items)]
    keyed = any(isinstance(sample, dict) for sample in samples)
    if keyed:
        samples, names = _in_common_channels(samples, channels)
    else:
        names = [str(channel) for channel in range(len(samples[0]) if samples else len(channels or "0"))]
        _warn_of_zero_padding(samples)
    names = names if channels is None else channels
    for index, sample in enumerate(samples):
        if len(sample) != len(names):
            raise ValueError(
                f"X[{index}] has {len(sample)} channel(s) where {len(names)} are expected. "
                "Give an empty array for a channel without points."
            )
    parts = [part for sample in samples for part in sample]
    points, offsets = np.concatenate([np.empty((0, 2)), *parts]), to_offsets([len(part) for part in parts])
    # gudhi's lists for an empty complex cannot be told from empty arrays.
    by_dimension = channels is None and (keyed or not len(points))
    points, offsets = _settle_essential(points, offsets, len(names), essential)
    return {"points": points, "offsets": offsets, "channels": names, "by_dimension": by_dimension}
