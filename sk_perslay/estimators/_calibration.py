"""From the scores of a ridge regression on one-hot labels to probabilities."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from .._core.arrays import Array


def _terms(scores: Array, shares: Array) -> Array:
    """A score estimates a probability minus the class's share. For a rare class its logit is concave."""
    return np.stack([scores, np.arcsinh(scores / shares.clip(1e-4)) / len(shares)])


def calibrated_logits(scores: Array, shares: Array, coefficients: Array) -> Array:
    return np.tensordot(coefficients[:2], _terms(scores, shares), 1) + coefficients[2:]


def fit_calibration(scores: Array, shares: Array, codes: Array, weight: Array) -> Array:
    """Fit two slopes, which all classes share, and an intercept for each class.

    The slopes stay positive, so the order of the scores is kept. A weak Gaussian prior keeps the
    probabilities moderate where few samples are perfectly separated.
    """
    n_classes, terms = len(shares), _terms(scores, shares)
    weighted = np.eye(n_classes)[codes] * (weight / weight[weight > 0].mean())[:, None]
    totals = weighted.sum(1, keepdims=True)
    prior = np.r_[n_classes, 0.0, np.log((weighted.sum(0) / totals.sum()).clip(1e-12))]
    width = np.r_[n_classes, n_classes, np.ones(n_classes)]

    def loss(coefficients: Array) -> tuple[float, Array]:
        logs = log_softmax(np.tensordot(coefficients[:2], terms, 1) + coefficients[2:], axis=1)
        slopes, away = np.exp(logs) * totals - weighted, (coefficients - prior) / width
        gradient = np.r_[(terms * slopes).sum((1, 2)), slopes.sum(0)] + away / width
        return away @ away / 2 - (weighted * logs).sum(), gradient

    bounds = [(0.1, None), (0, None)] + [(None, None)] * n_classes
    return minimize(loss, prior, jac=True, method="L-BFGS-B", bounds=bounds).x
