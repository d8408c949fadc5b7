"""Find the few telling columns among thousands, which any similarity of them all would drown."""

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtri

from .._core.arrays import Array

_LEAST_COLUMNS = 32
_FALSE_ALARM = 0.05
_MOST_SELECTED = 64


def _statistics(values: Array, y: Array, groups: Array) -> Array:
    """Return how many standard errors each column's covariance with y has, with a group counting once."""
    values, y = values - values.mean(0), y - y.mean()
    sums = sp.csr_array((y, (groups, np.arange(len(y))))) @ values
    # The first variance is right for unequal scatter and related rows, the second for rare values.
    variances = np.maximum((sums**2).sum(0), (values**2).sum(0) * y.var())
    return np.abs(sums.sum(0)) / np.sqrt(variances.clip(1e-300))


def telling_columns(values: Array, outputs: Array, groups: Array) -> Array:
    """Return the columns whose covariance with an output passes Bonferroni's threshold. NaN is unknown.

    Selection sees the labels, so it must find nothing in noise, or it would flatter the left-out
    scores. Related rows that no group names inflate the statistics of all columns alike. So those are
    measured against their own median, which also selects nothing where most columns tell something.
    """
    if values.shape[1] < _LEAST_COLUMNS:
        return np.empty(0, int)
    best = np.zeros(values.shape[1])
    for y in outputs.T:
        if (known := ~np.isnan(y)).any():
            found = _statistics(values[known], y[known], groups[known])
            best = np.maximum(best, found / max(np.median(found) / ndtri(0.75), 1))
    passed = np.flatnonzero(best > -ndtri(_FALSE_ALARM / 2 / best.size / outputs.shape[1]))
    return np.sort(passed[np.argsort(-best[passed])[:_MOST_SELECTED]])
