"""From scores to probabilities, and from variances to intervals, as the left-out predictions bear out.

Both depend on a sample's distance to the nearest training sample, linearly between a few knots.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit, log_softmax, logit, ndtri, softmax

from .._core.arrays import Array
from ._left_out import LeftOut

_KNOTS = np.array([0.03, 0.3, 0.37, 0.63, 0.7, 0.97])
# Far beyond the last knot, the scores raise no class much above these log odds, which are 97%.
_FAR_ODDS = 3.5
# Chance alone raises the log likelihood of a calibration by about this much.
_BY_CHANCE = 2.5
_QUANTILES = 2000
# About so many weights and factors were fitted to the targets whose errors set the intervals.
_FITTED = 12


def _knots(distances: Array) -> Array:
    """Bracket each third of the distances, since each number of neighbours left out may lie apart.

    Copies of training samples get a knot of their own. Knots keep farther apart than rounding reaches.
    """
    apart = distances[(distances > 0) & np.isfinite(distances)]
    knots = np.quantile(apart, _KNOTS) if len(apart) else np.ones(1)
    return np.unique(np.r_[knots.round(2), np.zeros(int((distances == 0).any()))])


def _hats(distances: Array, knots: Array) -> Array:
    """Return the weight of each knot at each distance."""
    return np.column_stack([np.interp(distances, knots, unit) for unit in np.eye(len(knots))])


def _roughness(knots: Array) -> Array:
    """Return the precision of a random walk along the knots, whose whole length has the variance 1."""
    steps = np.diff(np.eye(len(knots)), axis=0)
    lengths = (np.diff(knots) / (np.ptp(knots) or 1)).clip(1e-3)
    return steps.T @ (steps / lengths[:, None])


def _terms(scores: Array, shares: Array) -> Array:
    """A score estimates a probability minus the class's share. For a rare class its logit is concave."""
    return np.stack([scores, np.arcsinh(scores / shares.clip(1e-4)) / len(shares)])


def _chance_part(shares: Array, n_samples: float) -> Array:
    """Return the part of the classes' log shares that equally likely classes would show by chance too."""
    logs = np.log((shares * len(shares)).clip(1e-12))
    by_chance = (len(shares) - 1) / 2 * np.log(n_samples)  # Schwarz's criterion.
    return logs * expit(2 * (by_chance - n_samples * shares @ logs)) * shares.all()


def _logits(terms: Array, coefficients: Array) -> Array:
    return terms[0] * coefficients[:, :1] + terms[1] * coefficients[:, 1:2] + coefficients[:, 2:]


@dataclass(frozen=True)
class Probabilities:
    """At each knot two slopes, which all classes share, and an intercept for each class.

    ``baseline`` has the logits of a sample of which nothing is known. Beyond the last knot all
    logits go toward it, in steps of ``reach``.
    """

    shares: Array
    knots: Array
    coefficients: Array
    baseline: Array
    reach: float

    @classmethod
    def fit(cls, left_out: LeftOut, shares: Array, codes: Array, weights: Array) -> Self:
        """``codes`` and ``weights`` are those of the training rows.

        The slopes stay positive. A weak Gaussian prior keeps the probabilities moderate where few
        samples are perfectly separated, and ties each knot to the next.
        """
        n_classes, knots = len(shares), _knots(left_out.distances)
        terms, hats = _terms(left_out.scores, shares), _hats(left_out.distances, knots)
        n_samples = left_out.row_weights.sum()
        counts = (weights * n_samples / weights.sum())[left_out.rows] * left_out.shares
        weighted = np.eye(n_classes)[codes[left_out.rows]] * counts[:, None]
        totals = np.bincount(codes.clip(0), weights, n_classes)
        baseline = np.log((totals / totals.sum()).clip(1e-12))
        prior, width = np.r_[n_classes, 0.0, baseline], np.r_[n_classes, n_classes, np.ones(n_classes)]
        precision = _roughness(knots) + np.eye(len(knots)) / len(knots)

        def loss(flat: Array) -> tuple[float, Array]:
            away = flat.reshape(len(knots), -1)
            logs = log_softmax(_logits(terms, hats @ (prior + away * width)), axis=1)
            slopes = np.exp(logs) * counts[:, None] - weighted
            gradient = hats.T @ np.column_stack([*(terms * slopes).sum(2), slopes]) * width + precision @ away
            return (away * (precision @ away)).sum() / 2 - (weighted * logs).sum(), gradient.ravel()

        least = np.r_[0.1, 0.0, np.full(n_classes, -np.inf)]
        bounds = [(low, None) for low in (least - prior) / width] * len(knots)
        found = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x
        coefficients = prior + found.reshape(len(knots), -1) * width

        # At each knot the scores are trusted as far as they beat the classes' shares there and farther out.
        gains = (weighted * (log_softmax(_logits(terms, hats @ coefficients), axis=1) - baseline)).sum(1)
        baseline = baseline - _chance_part(shares, n_samples / left_out.redundancy)
        middle, plain = np.median(knots), np.r_[least[:2], baseline]
        outer = left_out.distances >= np.minimum(knots, middle)[:, None]
        evidence = outer @ gains / outer.mean(1).clip(0.5) / left_out.redundancy
        coefficients = plain + expit(evidence - _BY_CHANCE)[:, None] * (coefficients - plain)
        reach = max(knots[-1] - middle, 0.1 * knots[-1], 0.01)
        return cls(shares, knots, coefficients, baseline, float(reach))

    def logits(self, scores: Array, distances: Array) -> Array:
        logits = _logits(_terms(scores, self.shares), _hats(distances, self.knots) @ self.coefficients)
        beyond = ((distances - self.knots[-1]) / self.reach).clip(0, 1)
        moves = logits - self.baseline
        room = (_FAR_ODDS - logit(softmax(self.baseline))[logits.argmax(1)]).clip(0.5, 2 * _FAR_ODDS)
        damping = np.hypot(1, beyond * np.ptp(moves, axis=1) / room)
        return self.baseline + moves / damping[:, None]


@dataclass(frozen=True)
class Deviations:
    """At each knot the logarithm of the factor by which the errors' variance exceeds the process's.

    ``quantiles`` are those of the absolute errors, in such deviations, among ``n_samples`` samples.
    """

    knots: Array
    factors: Array
    quantiles: Array
    n_samples: int

    @classmethod
    def fit(cls, left_out: LeftOut) -> Self:
        if (n_samples := len(np.unique(left_out.rows))) < 2:  # One value says nothing of how values scatter.
            return cls(np.zeros(1), np.full(1, np.inf), np.ones(2), n_samples)
        knots, weights = _knots(left_out.distances), left_out.row_weights
        squares = (left_out.values - left_out.scores)[:, 0] ** 2 / left_out.variances
        counts = (weights / weights[weights > 0].mean())[left_out.rows] * left_out.shares
        counts[left_out.n_plain :] /= 2  # Where they meet, real neighbours say more than removed ones.
        counts[: left_out.n_plain] *= 2
        hats, precision = _hats(left_out.distances, knots), _roughness(knots)
        usual = np.average(squares, weights=counts) or 1e-300

        def loss(factors: Array) -> tuple[float, Array]:
            # Laplace's likelihood, so that a few large errors do not set the width for all.
            logs = hats @ factors
            sizes = np.sqrt(squares / usual) * np.exp(-logs / 2)
            value = counts @ (sizes + logs / 2) + factors @ precision @ factors / 2
            return value, hats.T @ (counts * (1 - sizes)) / 2 + precision @ factors

        bounds = [(-30, 30)] * len(knots)
        factors = minimize(loss, np.zeros(len(knots)), jac=True, method="L-BFGS-B", bounds=bounds).x
        sizes = np.sqrt(squares / usual / np.exp(hats @ factors))
        # The plain left-out errors are those of samples like the training set, and the others those of
        # farther ones. An interval must hold for both, and the fit has spent some degrees of freedom.
        plain = slice(left_out.n_plain)
        size = (
            np.sqrt(max(np.average(sizes[part] ** 2, weights=counts[part]) for part in (plain, slice(None))))
            or 1.0
        )
        levels = np.linspace(0, 1, min(n_samples, _QUANTILES) + 1)
        quantiles = np.maximum(
            *(
                np.quantile(sizes[part] / size, levels, weights=counts[part], method="inverted_cdf")
                for part in (plain, slice(None))
            )
        )
        size *= np.sqrt(1 + 2 * _FITTED / n_samples)
        return cls(knots, factors + np.log(usual * size**2), quantiles, n_samples)

    def deviations(self, variances: Array, distances: Array) -> Array:
        return np.sqrt(variances * np.exp(np.interp(distances, self.knots, self.factors)))

    def multiple(self, confidence_level: float) -> float:
        """Return the half width of an interval, in deviations. Past the largest error, the tail is normal."""
        level = confidence_level * (self.n_samples + 1) / self.n_samples
        found = np.interp(level, np.linspace(0, 1, len(self.quantiles)), self.quantiles)
        largest = ndtri(1 - 0.5 / (self.n_samples + 1))
        return float(found * max(ndtri((1 + confidence_level) / 2) / largest, 1))
