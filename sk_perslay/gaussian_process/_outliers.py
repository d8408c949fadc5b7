"""Find the gross errors among real targets, and leave honest heavy tails alone."""

import numpy as np

from .._core.arrays import Array
from ._left_out import Inverse

_MOST_SHARE = 0.05
_ONE_BY_ONE = 32
_LEAST_RATIO = 4.0
# A Pareto tail leaves a gap of this many times the expected one with a chance of exp(-5).
_SURPRISE = 5.0


def _by_surprise(inverse: Inverse, dual: Array, count: int) -> tuple[Array, Array]:
    """Order the samples by their standardised left-out errors, and return those too.

    An outlier spoils its neighbours' errors, so each of the first is taken out before the next is rated.
    """
    precisions = inverse.blocks(np.arange(len(dual))[:, None]).cpu().numpy().ravel()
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


def gross_outliers(inverse: Inverse, dual: Array, y: Array, residuals: Array, known: Array) -> Array:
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
            if 0 < others.std() < np.abs(residuals[found]).min() and np.ptp(others) > 0:
                return found
    return np.empty(0, int)
