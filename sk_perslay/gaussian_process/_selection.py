"""Find the few telling columns among thousands, which any similarity of them all would drown."""

import numpy as np
import scipy.sparse as sp
from scipy.special import ndtr, ndtri

from .._core.arrays import Array

_LEAST_COLUMNS = 32
# The chance that anything is selected from noise, and the share of noise among what is selected at all.
_FALSE_ALARM = 0.02
_FALSE_SHARE = 0.1
_MOST_SELECTED = 64


def _standardised(values: Array) -> Array:
    return (values - values.mean(0)) / values.std(0).clip(1e-300)


def _statistics(values: Array, y: Array, groups: Array) -> Array:
    """Return how many standard errors each column's covariance with y has, with a group counting once."""
    values, y = values - values.mean(0), y - y.mean()
    sums = sp.csr_array((y, (groups, np.arange(len(y))))) @ values
    # The first variance is right for unequal scatter and related rows, the second for rare values.
    variances = np.maximum((sums**2).sum(0), (values**2).sum(0) * y.var())
    return np.abs(sums.sum(0)) / np.sqrt(variances.clip(1e-300))


def _standing_out(values: Array, outputs: Array, groups: Array, taken: Array) -> Array:
    """Return the columns that tell what the ``taken`` ones leave open."""
    best = np.zeros(values.shape[1])
    for y in outputs.T:
        if (known := ~np.isnan(y)).sum() > 4 * len(taken):
            given = _standardised(values[:, taken][known])
            rest = y[known] - given @ np.linalg.lstsq(given, y[known] - y[known].mean())[0]
            found = _statistics(values[known], rest, groups[known])
            best = np.maximum(best, found / max(np.median(found) / ndtri(0.75), 1))
    best[taken] = 0
    order = np.argsort(-best)[: _MOST_SELECTED - len(taken)]
    by_chance = 2 * ndtr(-best[order]) * best.size * outputs.shape[1]
    if not len(order) or by_chance[0] > _FALSE_ALARM:
        return order[:0]
    return order[: np.flatnonzero(by_chance <= _FALSE_SHARE * np.arange(1, len(order) + 1))[-1] + 1]


def telling_columns(values: Array, outputs: Array, groups: Array) -> Array:
    """Return the columns whose covariance with an output stands out. NaN is an unknown output.

    One must pass Bonferroni's threshold. Then all are taken that pass Benjamini and Hochberg's. Strong
    columns hide weaker ones, so this is repeated on what those taken leave unexplained.

    Selection sees the labels, so it must find nothing in noise, or it would flatter the left-out
    scores. Related rows that no group names inflate the statistics of all columns alike. So those are
    measured against their own median, which also selects nothing where most columns tell something.
    """
    taken = np.empty(0, int)
    while values.shape[1] >= _LEAST_COLUMNS and len(found := _standing_out(values, outputs, groups, taken)):
        taken = np.union1d(taken, found)
    return taken
