"""The feature matrix of `Diagrams`, dense or sparse, and the names of its columns."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.arrays import Matrix, appended, first_nonfinite, frozen, header_of, owner_of, to_offsets

_CHUNK_ROWS = 8192

# A run is one name, or (stem, count) for the names stem0, stem1 and so on. A million columns
# of counts would otherwise cost a million strings in every call.
Runs = tuple[str | tuple[str, int], ...]


def as_runs(names: Iterable[Any]) -> Runs:
    runs = ((run[0], run[1]) if isinstance(run, tuple | list) else str(run) for run in names)
    return tuple(run for run in runs if isinstance(run, str) or run[1])


def count_names(runs: Runs) -> int:
    return sum(1 if isinstance(run, str) else run[1] for run in runs)


def spelled_out(runs: Runs) -> tuple[str, ...]:
    groups = ([run] if isinstance(run, str) else (f"{run[0]}{i}" for i in range(run[1])) for run in runs)
    return tuple(name for group in groups for name in group)


def prefixed(key: str, runs: Runs) -> Runs:
    return tuple(f"{key}__{run}" if isinstance(run, str) else (f"{key}__{run[0]}", run[1]) for run in runs)


def as_matrix(features: Any) -> Matrix:
    """Return a read-only float64 array, or a ``csr_array`` with sorted and distinct entries."""
    if isinstance(features, Mapping):
        features = sp.csr_array(tuple(features["arrays"]), shape=tuple(features["shape"]))
        features.check_format()
    if not sp.issparse(features):
        return frozen(features, np.float64)
    matrix = sp.csr_array(features, dtype=np.float64)
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def read_features(features: Any, names: Any, n_samples: int) -> dict[str, Any]:
    """Return the fields of `Diagrams` that hold a copy of a user's features."""
    if names is None and hasattr(features, "columns"):
        names = header_of(features)
    if sp.issparse(features):
        matrix = features.copy()
    else:
        matrix = np.empty((n_samples, 0)) if features is None else np.array(features, dtype=np.float64)
        matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    if matrix.ndim != 2 or matrix.shape[0] != n_samples:
        raise ValueError(f"There are {n_samples} diagrams but features of shape {matrix.shape}.")
    return {
        "features": matrix,
        "feature_names": [("x", matrix.shape[1])] if names is None else map(str, names),
    }


def storable(matrix: Matrix) -> Any:
    """Return what `as_matrix` reads, without a class of SciPy's."""
    if isinstance(matrix, np.ndarray):
        return matrix
    return {"arrays": [matrix.data, matrix.indices, matrix.indptr], "shape": list(map(int, matrix.shape))}


def first_nonfinite_row(matrix: Matrix) -> int | None:
    if isinstance(matrix, np.ndarray):
        return first_nonfinite(matrix)
    return None if (entry := first_nonfinite(matrix.data)) is None else owner_of(matrix.indptr, entry)


def stacked(parts: Sequence[Matrix], axis: int) -> Matrix:
    """Join matrices along an axis. The result is sparse if any of them is."""
    parts = [part for part in parts if part.shape[axis]] or parts[:1]
    if len(parts) == 1:
        return parts[0]
    if not any(map(sp.issparse, parts)):
        return np.concatenate(parts, axis)
    if not axis:
        return sp.vstack([sp.csr_array(part) for part in parts], format="csr")
    if (n_rows := parts[0].shape[0]) <= _CHUNK_ROWS:
        return sp.hstack([sp.csr_array(part) for part in parts], format="csr")
    # In one call SciPy would hold a second copy of all parts beside the result.
    starts = range(0, n_rows, _CHUNK_ROWS)
    blocks = (sp.csr_array(stacked([part[i : i + _CHUNK_ROWS] for part in parts], 1)) for i in starts)
    data, indices, counts = appended((b.data.copy(), b.indices.copy(), np.diff(b.indptr)) for b in blocks)
    indptr = to_offsets(counts).astype(indices.dtype if len(data) < 2**31 else np.int64)
    return sp.csr_array((data, indices, indptr), shape=(n_rows, sum(part.shape[1] for part in parts)))
