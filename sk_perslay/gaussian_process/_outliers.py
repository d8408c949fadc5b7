"""Find the gross errors among real targets, and leave honest heavy tails alone."""

import numpy as np
from scipy.special import fdtrc
from scipy.stats import rankdata
from torch import Tensor

from .._core.arrays import Array
from ._left_out import Inverse
from ._reference import as_array
from ._samples import Target

_MOST_SHARE = 0.1
_ONE_BY_ONE = 32
_LEAST_RATIO = 4.0
# A Pareto tail leaves a gap of this many times the expected one with a chance of exp(-5).
_SURPRISE = 5.0
_BY_CHANCE = 2e-3
_MOST_CODES = 3
_MOST_REPLICATES = 3
_LEAST_VALUES = 10
_FEW = 3
_MANY_SHARE = 0.03
# A left-out error, over that of a constant, above which a model has found next to nothing.
_NOISE = 0.85


def missing_codes(y: Array) -> Array:
    """Mark values such as -999, which repeat exactly and lie far beyond all others. NaN is unknown.

    They are errors however many there are, and even if related samples share them. A 0 may be meant.
    """
    values, counts = np.unique(y[~np.isnan(y)], return_counts=True)
    order = np.argsort(-np.abs(values - np.median(values)))
    for size in range(min(_MOST_CODES, len(values) - _LEAST_VALUES), 0, -1):
        codes, rest = values[order[:size]], values[order[size:]]
        apart = np.abs(codes - codes.clip(rest.min(), rest.max())).min() > _LEAST_RATIO * np.ptp(rest)
        if apart and codes.all() and counts[order[:size]].max() > _MOST_REPLICATES:
            return np.isin(y, codes)
    return np.zeros(len(y), bool)


def are_hits(found: Array, others: Array, error: float) -> bool:
    """Say whether extreme values are the signal after all, as the hits of a screen are.

    They are if the ``others``, on which a fit has this ``error``, are mere noise. Many of them also
    are, unless they are of another order of magnitude, as values in a wrong unit are.
    """
    if len(np.unique(found)) <= _FEW:
        return False
    near = np.median(np.abs(found - np.median(others))) < 10 * np.ptp(others)
    return bool(error > _NOISE or (near and len(found) > _MANY_SHARE * len(others)))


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


def _stand_apart(logs: Array, count: int, tail: int) -> bool:
    """Say whether the Pareto tail of the next errors cannot explain the first ``count``.

    Either one gap parts them from the rest, or they all lie beyond the tail's end, and too far out.
    """
    heaviness = max((logs[count : count + tail] - logs[count + tail]).mean(), 1e-9)
    least, largest_other = logs[:count].min(), logs[count:].max()
    if least - largest_other > max(np.log(_LEAST_RATIO), _SURPRISE * heaviness / count):
        return True
    beyond = least > logs[count + tail] + heaviness * np.log(tail) + np.log(2)
    return (
        beyond and fdtrc(2 * count, 2 * tail, (logs[:count] - largest_other).mean() / heaviness) < _BY_CHANCE
    )


def _are_foreseen(scores: Array, places: Array, misses: Array) -> bool:
    """Say whether the left-out ``scores`` of some samples lean toward their targets, as those of hits do."""
    leaning = (rankdata(scores)[places] / len(scores) - 0.5) @ np.sign(misses) / len(places)
    count = len(np.unique(places))
    return bool(count > 1 and leaning > min(2.5 / np.sqrt(12 * count), 0.45))


def gross_outliers(target: Target, samples: Array, inverse: Inverse, dual: Tensor, residuals: Array) -> Array:
    """Return the rows whose errors the tail of the other errors cannot explain.

    They must not predict each other, and must miss by more than the other targets scatter. Where
    nearly all targets are equal, the rest are the signal.
    """
    n_known = int(target.known[samples].sum())
    most, tail = int(np.ceil(_MOST_SHARE * n_known)), max(n_known // 10, 8)
    if n_known <= most + tail + 1:
        return np.empty(0, int)
    order, sizes = _by_surprise(inverse, as_array(dual)[:, 0], most)
    logs, scores = np.log(sizes.clip(1e-300)), target.values[samples, 0] - residuals[:, 0]
    rows, places, _ = target.rows_of(samples, 0)
    y, worst = target.given[rows, 0], np.zeros(len(samples))
    misses = (target.rows[rows, 0] - scores[places]) * target.scale
    np.maximum.at(worst, places, np.abs(misses))
    for count in (count for count in range(most, 0, -1) if _stand_apart(logs, count, tail)):
        # Of a sample's copies, only those that miss by far.
        found = np.isin(places, order[:count]) & (np.abs(misses) > worst[places] / 2)
        others = y[~found]
        found &= np.abs(misses) > others.std()
        if found.any() and np.ptp(np.quantile(others, (0.05, 0.95))):
            return rows[:0] if _are_foreseen(scores, places[found], misses[found]) else rows[found]
    return rows[:0]
