"""Recognise whatever a user passes as diagrams."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array, owners, to_offsets
from .._core.checks import check_essential
from ._diagrams import Diagram, Diagrams
from ._features import stacked
from ._filtrations import Filtration
from ._graph_input import is_graph
from ._ragged import Ragged, Sample, as_samples

_NEEDS_PERSISTENCE = "Put a filtration step and GraphPersistence before this estimator."


def as_diagrams(X: Any, essential: str | float = "raise") -> Diagrams:
    check_essential(essential, ("raise", "drop", "max"))
    if isinstance(X, Diagrams):
        return X
    items = _items(X)
    if not items or not all(isinstance(item, Diagram) for item in items):
        return read_diagrams(items, None, None, None, essential)
    parts = [item._whole for item in items]
    for index, part in enumerate(parts):
        same = part._feature_runs == parts[0]._feature_runs or part.feature_names == parts[0].feature_names
        if part.channels != parts[0].channels or not same:
            raise ValueError(f"X[{index}] has other channels or features than X[0]. Make them agree.")
    return parts[0]._replace(
        points=np.concatenate([part.points for part in parts]),
        offsets=to_offsets([part.n_points for part in parts]),
        features=stacked([part._feature_matrix for part in parts], 0),
        ids=None if any(part.ids is None for part in parts) else np.concatenate([p.ids for p in parts]),
        nodes=None if any(part.nodes is None for part in parts) else np.concatenate([p.nodes for p in parts]),
    )


def _items(X: Any) -> list[Any]:
    if sp.issparse(X):
        raise TypeError("X is a sparse matrix. Pass a list with one diagram per sample.")
    if isinstance(X, Diagram) or getattr(X, "ndim", None) == 2 and X.dtype != object:  # noqa: RUF021
        raise ValueError("X is a single diagram or a matrix. Pass a list with one diagram per sample.")
    if isinstance(X, Ragged | Sample) and not isinstance(X, Diagrams):
        raise TypeError(f"Expected diagrams, and got {type(X).__name__}. {_NEEDS_PERSISTENCE}")
    return as_samples(X, "diagram")


def _numbers(value: Any) -> Array | None:
    try:
        array = np.asarray(value.detach().cpu() if hasattr(value, "detach") else value)
        return None if array.dtype.kind in "cUS" else array.astype(np.float64)
    except (TypeError, ValueError):
        return None


def _channels_of(index: int, item: Any) -> list[Array] | Array:
    """Return one array per channel, or else giotto-tda's triples."""
    if isinstance(item, Mapping) and "dgms" in item:
        item = item["dgms"]
    if isinstance(item, Filtration) or (is_graph(item) and not hasattr(item, "__array__")):
        raise TypeError(f"X[{index}] is a {type(item).__name__}, not a diagram. {_NEEDS_PERSISTENCE}")
    whole = _numbers(item)
    if whole is not None and whole.ndim == 2 and whole.shape[1] in (2, 3):
        return [whole] if whole.shape[1] == 2 else whole
    if whole is not None and whole.shape == (0,):
        return [whole.reshape(0, 2)]
    parts = [_numbers(part) for part in item] if isinstance(item, Sequence | np.ndarray) else [None]
    arrays = [p.reshape(-1, 2) for p in parts if p is not None and (p.shape == (0,) or p.shape[1:] == (2,))]
    if not parts or len(arrays) < len(parts):
        raise ValueError(
            f"X[{index}] is not a diagram. Give a (k, 2) array of births and deaths, or a list of these "
            f"with one per channel. If it is a graph: {_NEEDS_PERSISTENCE}"
        )
    return arrays


def _split_triples(samples: list[Any]) -> tuple[list[list[Array]], list[str]]:
    for index, sample in enumerate(samples):
        if isinstance(sample, list) or (sample[:, 2] % 1 != 0).any() or (sample[:, 2] < 0).any():
            raise ValueError(f"X[{index}] is not made of triples (birth, death, dimension), as others are.")
    dimensions = np.unique(np.concatenate([sample[:, 2] for sample in samples]))
    real = [sample[sample[:, 0] != sample[:, 1]] for sample in samples]
    names = [str(int(dimension)) for dimension in dimensions]
    return [[sample[sample[:, 2] == dimension, :2] for dimension in dimensions] for sample in real], names


def _settle_essential(diagrams: Diagrams, essential: str | float) -> Diagrams:
    points = diagrams.points.copy()
    endless = np.isinf(points[:, 1]) & np.isfinite(points[:, 0])
    if essential == "raise" or not endless.any():
        return diagrams
    if essential == "drop":
        return diagrams._keep(~endless)
    if essential == "max":
        sample = owners(diagrams.offsets) // len(diagrams.channels)
        for sign in (1, -1):
            last = np.full(len(diagrams), -np.inf)
            np.maximum.at(last, sample, np.where(np.isfinite(points), sign * points, -np.inf).max(1))
            rows = endless & (points[:, 1] == sign * np.inf)
            points[rows, 1] = sign * last[sample[rows]]
    else:
        points[endless, 1] = essential
    return diagrams._replace(points=points)


def read_diagrams(
    X: Any, channels: Any, features: Any, feature_names: Any, essential: str | float
) -> Diagrams:
    essential = check_essential(essential, ("raise", "drop", "max"))
    samples: list[Any] = [_channels_of(index, item) for index, item in enumerate(_items(X))]
    if all(isinstance(sample, list) for sample in samples):
        names = [str(channel) for channel in range(len(samples[0]) if samples else len(channels or "0"))]
    else:
        samples, names = _split_triples(samples)
    names = names if channels is None else [channels] if isinstance(channels, str) else list(channels)
    for index, sample in enumerate(samples):
        if len(sample) != len(names):
            raise ValueError(
                f"X[{index}] has {len(sample)} channel(s) where {len(names)} are expected. "
                "Give an empty array for a channel without points."
            )
    if feature_names is None and hasattr(features, "columns"):
        feature_names = list(features.columns)
    matrix = np.empty((len(samples), 0)) if features is None else np.array(features, dtype=np.float64)
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or len(matrix) != len(samples):
        raise ValueError(f"There are {len(samples)} diagrams but features of shape {matrix.shape}.")
    parts = [part for sample in samples for part in sample]
    diagrams = Diagrams._trusted(
        points=np.concatenate([np.empty((0, 2)), *parts]),
        offsets=to_offsets([len(part) for part in parts]),
        channels=names,
        features=matrix,
        feature_names=[f"x{i}" for i in range(matrix.shape[1])]
        if feature_names is None
        else map(str, feature_names),
    )
    diagrams = _settle_essential(diagrams, essential)
    diagrams._validate()
    return diagrams
