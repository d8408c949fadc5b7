"""The fixed shift and scale of the perceptron's input."""

from collections import Counter
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array
from ..containers._features import Matrix, spelled_out
from ..training import InputMap

_CHUNK_VALUES = 2**20


def _moments(matrix: Matrix, basis: Array) -> Array:
    """Return each column's mean, variance and share of nonzeros, and its squared length along ``basis``."""
    n_samples, n_columns = matrix.shape
    mean = np.zeros(n_columns)
    squares, present, along = np.zeros(n_columns), np.zeros(n_columns), np.zeros((n_columns, basis.shape[1]))
    stride = max(
        _CHUNK_VALUES * n_samples // max(matrix.size, 1), 1
    )  # A sparse matrix's size is its nonzeros.
    parts = [slice(start, start + stride) for start in range(0, n_samples, stride)]
    for part in parts:
        mean += matrix[part].astype(np.float64).sum(0)
    mean /= n_samples
    for part in parts:
        rows: Any = matrix[part].astype(np.float64)
        along += rows.T @ basis[part]
        if sp.issparse(rows):
            rows.eliminate_zeros()
            counts = np.bincount(rows.indices, minlength=n_columns)
            squares += np.bincount(rows.indices, (rows.data - mean[rows.indices]) ** 2, n_columns)
            squares += (rows.shape[0] - counts) * mean**2
        else:
            counts = np.count_nonzero(rows, axis=0)
            squares += np.einsum("ij,ij->j", rows - mean, rows - mean)
        present += counts
    along -= np.outer(mean, basis.sum(0))
    return np.array([mean, squares / n_samples, present / n_samples, (along**2).sum(1)])


def _basis(targets: Array) -> Array:
    """Return orthonormal directions that span the centred targets. An unknown one counts as average."""
    known = ~np.isnan(targets)
    mean = np.where(known, targets, 0).sum(0) / known.sum(0).clip(1)
    basis, singular, _ = np.linalg.svd(np.where(known, targets - mean, 0), full_matrices=False)
    return basis[:, singular > 1e-9 * singular.max()]


def standardization(
    pooled: Array, features: Matrix, targets: Array | None, input_map: InputMap
) -> tuple[Array, Array]:
    """Return shift and scale for pooled channels followed by features. ``targets`` asks for relevance.

    Plain unit variance would blow up a column that is nearly always zero. So a pooled column is
    divided by at least a third of its channel's typical deviation, and a feature that is often
    zero by about the size of its other values. A constant column gets the scale 0.
    """
    (n_samples, n_pooled), n_channels = pooled.shape, len(input_map.channels)
    basis = np.empty((n_samples, 0)) if targets is None else _basis(targets)
    shift, variance, present, along = np.hstack([_moments(part, basis) for part in (pooled, features)])
    floor = (1 - present) * (variance + shift**2) / np.maximum(present, 1 / n_samples)
    if n_pooled:
        typical = variance[:n_pooled].reshape(n_channels, -1).mean(1)
        floor[:n_pooled] = 0.1 * typical.repeat(n_pooled // n_channels)
    varies = variance > 1e-12 * shift**2 + 1e-60
    scale = np.where(varies, 1 / np.sqrt(np.where(varies, variance + floor, 1)), 0)
    if targets is None or not varies.any():
        return shift, scale

    # The share of a column's variance that the targets explain, plus twice what chance gives.
    # Both exponents were chosen by cross-validation; the results change little around them.
    explained = along / (n_samples * np.where(varies, variance, 1))
    scale *= (explained + 2 / n_samples) ** 0.75
    # A wide group of features must not drown a narrow one.
    names = spelled_out(input_map.feature_names)
    groups = ["diagrams"] * n_pooled + [f"feature {name.rpartition('__')[0]}" for name in names]
    sizes = Counter(groups)
    scale *= np.array([sizes[group] for group in groups]) ** -0.35
    return shift, scale / np.sqrt(np.mean(scale**2 * variance))
