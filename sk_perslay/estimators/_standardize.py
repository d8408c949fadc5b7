"""The fixed shift and scale of the perceptron's input."""

from collections import Counter

import numpy as np

from .._core.arrays import Array


def standardization(
    inputs: Array, targets: Array | None, n_channels: int, feature_names: tuple[str, ...]
) -> tuple[Array, Array]:
    """Return shift and scale for pooled channels followed by features. ``targets`` asks for relevance.

    Plain unit variance would blow up a column that is nearly always zero. So a pooled column is
    divided by at least a third of its channel's typical deviation, and a feature that is often
    zero by about the size of its other values. A constant column gets the scale 0.
    """
    n_samples, n_pooled = len(inputs), inputs.shape[1] - len(feature_names)
    shift = inputs.mean(0, dtype=np.float64)
    centred = inputs - shift
    variance = np.einsum("ij,ij->j", centred, centred) / n_samples
    floor = np.empty_like(variance)
    if n_pooled:
        floor[:n_pooled] = 0.1 * variance[:n_pooled].reshape(n_channels, -1).mean(1).repeat(
            n_pooled // n_channels
        )
    present = np.count_nonzero(inputs[:, n_pooled:], axis=0) / n_samples
    floor[n_pooled:] = (1 - present) * (variance + shift**2)[n_pooled:] / np.maximum(present, 1 / n_samples)
    varies = variance > 1e-12 * shift**2 + 1e-60
    scale = np.where(varies, 1 / np.sqrt(np.where(varies, variance + floor, 1)), 0)
    if targets is None or not varies.any():
        return shift, scale

    # The share of a column's variance that the targets explain, plus twice what chance gives.
    # Both exponents were chosen by cross-validation; the results change little around them.
    basis, singular, _ = np.linalg.svd(targets - targets.mean(0), full_matrices=False)
    basis = basis[:, singular > 1e-9 * singular.max()]
    explained = ((basis.T @ centred) ** 2).sum(0) / (n_samples * np.where(varies, variance, 1))
    scale *= (explained + 2 / n_samples) ** 0.75
    # A wide group of features must not drown a narrow one.
    groups = ["diagrams"] * n_pooled + [f"feature {name.rpartition('__')[0]}" for name in feature_names]
    sizes = Counter(groups)
    scale *= np.array([sizes[group] for group in groups]) ** -0.35
    return shift, scale / np.sqrt(np.mean(scale**2 * variance))
