"""Find the gross errors among real targets, and leave honest heavy tails alone."""

import numpy as np
from torch import Tensor

from .._core.arrays import Array
from ._left_out import Inverse
from ._reference import as_array
from ._samples import Target

_MOST_SHARE = 0.05
_FEW = 3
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


def _is_gross(found: Array, others: Array, residuals: Array) -> bool:
    """Tell errors from rare honest values, such as the hits of a screen.

    Errors are few, or repeat a code such as -999. They miss by more than the other targets scatter,
    and do not predict each other. Where nearly all targets are equal, the rest are the signal.
    """
    low, middle, high = np.quantile(others, (0.05, 0.5, 0.95))
    few = len(np.unique(found)) <= max(_FEW, len(others) // 100)
    unforeseen = np.abs(residuals).sum() > 0.8 * np.abs(found - middle).sum() or len(found) == 1
    return bool(few and unforeseen and high > low and others.std() < np.abs(residuals).min())


def gross_outliers(target: Target, samples: Array, inverse: Inverse, dual: Tensor, residuals: Array) -> Array:
    """Return the rows whose errors a gap sets apart, which the tail of the other errors cannot explain."""
    known, residuals = target.known[samples], residuals[:, 0] * target.scale
    most, tail = int(np.ceil(_MOST_SHARE * known.sum())), max(int(known.sum()) // 10, 8)
    if known.sum() <= most + tail + 1:
        return np.empty(0, int)
    order, sizes = _by_surprise(inverse, as_array(dual)[:, 0], most)
    logs, y = np.log(sizes.clip(1e-300)), target.given[:, 0]
    for count in range(most, 0, -1):
        heaviness = (logs[count : count + tail] - logs[count + tail]).mean()
        if logs[:count].min() - logs[count:].max() <= max(
            np.log(_LEAST_RATIO), _SURPRISE * heaviness / count
        ):
            continue
        rows, misses = [], []
        for place in order[:count]:  # Of a sample's copies, only those that miss by far.
            copies = np.flatnonzero((target.samples.of_rows == samples[place]) & (target.weights > 0))
            missed = y[copies] - np.average(y[copies], weights=target.weights[copies]) + residuals[place]
            far = np.abs(missed) > np.abs(missed).max() / 2
            rows.append(copies[far])
            misses.append(missed[far])
        found = np.concatenate(rows)
        if _is_gross(
            y[found], y[np.setdiff1d(np.flatnonzero(target.weights), found)], np.concatenate(misses)
        ):
            return found
    return np.empty(0, int)
