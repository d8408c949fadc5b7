"""Find the gross errors among real targets, and leave honest heavy tails alone."""

import numpy as np
from torch import Tensor

from .._core.arrays import Array
from ._left_out import Inverse
from ._reference import as_array
from ._samples import Target

_MOST_SHARE = 0.05
_ONE_BY_ONE = 32
_LEAST_RATIO = 4.0
# A Pareto tail leaves a gap of this many times the expected one with a chance of exp(-5).
_SURPRISE = 5.0


def _by_surprise(inverse: Inverse, dual: Array, count: int) -> tuple[Array, Array]:
    """Order the samples by their standardised left-out errors, and return those too.

    An outlier spoils its neighbours' errors, so each of the first is taken out before the next is rated.
    """
    precisions = as_array(inverse.blocks(np.arange(len(dual))[:, None])).ravel()
    order, sizes, taken = [], [], np.zeros((0, len(dual)))
    for _ in range(min(count, _ONE_BY_ONE)):
        errors = np.abs(dual) / np.sqrt(precisions.clip(1e-300))
        order.append(worst := int(errors.argmax()))
        sizes.append(errors[worst])
        column = (inverse.column(worst) - taken[:, worst] @ taken) / np.sqrt(precisions[worst])
        dual = dual - column * dual[worst] / np.sqrt(precisions[worst])
        precisions, taken = precisions - column**2, np.vstack([taken, column])
        precisions[order] = np.inf
    errors = np.abs(dual) / np.sqrt(precisions.clip(1e-300))
    rest = np.setdiff1d(np.arange(len(dual)), order)
    rest = rest[np.argsort(-errors[rest])]
    return np.r_[order, rest].astype(int), np.r_[sizes, errors[rest]]


def _apart(inverse: Inverse, dual: Array, y: Array, residuals: Array, known: Array) -> Array:
    """Return the samples whose errors a gap sets apart, which the tail of the others cannot explain.

    Each must also miss its prediction by more than the other targets scatter.
    """
    most, tail = int(np.ceil(_MOST_SHARE * known.sum())), max(known.sum() // 10, 8)
    if known.sum() <= most + tail + 1:
        return np.empty(0, int)
    order, sizes = _by_surprise(inverse, dual, most)
    logs = np.log(sizes.clip(1e-300))
    for count in range(most, 0, -1):
        heaviness = (logs[count : count + tail] - logs[count + tail]).mean()
        if logs[:count].min() - logs[count:].max() > max(np.log(_LEAST_RATIO), _SURPRISE * heaviness / count):
            found, others = order[:count], y[order[count:][known[order[count:]]]]
            if np.ptp(others) > 0 and others.std() < np.abs(residuals[found]).min():
                return found
    return np.empty(0, int)


def gross_outliers(target: Target, samples: Array, inverse: Inverse, dual: Tensor, residuals: Array) -> Array:
    """Return the rows that are outliers. Of a sample's copies, they are those that miss by far."""
    y, found = target.values[samples, 0], [np.empty(0, int)]
    for place in _apart(inverse, as_array(dual)[:, 0], y, residuals[:, 0], target.known[samples]):
        rows = np.flatnonzero((target.samples.of_rows == samples[place]) & (target.weights > 0))
        misses = np.abs(target.rows[rows, 0] - y[place] + residuals[place, 0])
        found.append(rows[misses > misses.max() / 2])
    return np.concatenate(found)
