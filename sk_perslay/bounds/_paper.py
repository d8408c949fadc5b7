"""The paper's lemmas and Theorem 1, with two misprinted exponents corrected.

Names follow the paper; `theorem1_log_gap` explains them.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .._core.arrays import Array
from .._core.checks import check_real
from . import _logs
from ._records import Network, PoolingConstants, TransformConstants, WeightConstants


def margins(logits: ArrayLike, y: ArrayLike) -> Array:
    """Return each true class's logit minus the largest other.

    Parameters
    ----------
    logits : array of shape (n_samples, n_classes)
        The network's outputs.
    y : array of shape (n_samples,)
        The column of each sample's true class.
    """
    others, rows = np.array(logits, dtype=np.float64), np.arange(len(np.asarray(y)))
    own = others[rows, np.asarray(y)]
    others[rows, np.asarray(y)] = -np.inf
    return own - others.max(axis=1)


def margin_loss(margins: ArrayLike, gamma: float) -> float:
    """Return the share of margins that are not above ``gamma``.

    Parameters
    ----------
    margins : array of shape (n_samples,)
        As `margins` gives them.
    gamma : float
        The margin that counts as safe. With 0 this is the error rate, ties included.
    """
    return float(np.mean(~(np.asarray(margins) > gamma)))


@dataclass(frozen=True)
class PaperConstants:
    """How large a PersLay layer's output is, and how fast it changes.

    Attributes
    ----------
    M1, M2, M : float
        The constants of Lemma 4 and of Lemma 5, and the larger of them.
    """

    M1: float
    M2: float
    M: float


def paper_constants(
    transform: TransformConstants, weight: WeightConstants, pooling: PoolingConstants
) -> PaperConstants:
    """Return ``M1 = A1 max(B1, C1)`` and ``M2 = A2 max(B2, M1 Lip(omega))``.

    The paper assumes ``|omega| <= 1``. A larger weight multiplies B1, C1 and B2 by its supremum.

    Parameters
    ----------
    transform, weight, pooling
        What the method ``constants`` of each of these modules returns.
    """
    size = max(1.0, weight.sup)
    M1 = pooling.A1 * size * max(transform.B1, transform.C1)
    M2 = pooling.A2 * max(size * transform.B2, M1 * weight.lipschitz)
    return PaperConstants(M1, M2, max(M1, M2))


def lemma4_output(*, M1: float, transform_norm: float) -> float:
    """Bound the norm of PersLay's output by ``M1 (|W_phi| + 1)``.

    Parameters
    ----------
    M1 : float
        From `paper_constants`.
    transform_norm : float
        The norm of the point transform's parameters, ``|W_phi|``.
    """
    return M1 * (transform_norm + 1)


def lemma5_change(
    *, M2: float, transform_norm: float, transform_change: float, weight_change: float
) -> float:
    """Bound the change of PersLay's output by ``M2 (|W_phi| + 1) (|U_phi| + |U_omega|)``.

    Parameters
    ----------
    M2 : float
        From `paper_constants`.
    transform_norm : float
        As in `lemma4_output`.
    transform_change, weight_change : float
        The norms of the changes to the parameters of the point transform and of the point weight.
    """
    return M2 * (transform_norm + 1) * (transform_change + weight_change)


def lemma6_change(
    *, M: float, T: float, transform_change: float, weight_change: float, layer_changes: Sequence[float]
) -> float:
    """Bound the change of the logits by ``e M T**(l + 1) (|U_phi| + |U_omega| + sum ||U_i||)``.

    It is for networks without biases, and needs ``T >= beta`` and every ``||U_i|| <= T / l``.

    Parameters
    ----------
    M : float
        From `paper_constants`.
    T : float
        An upper bound on ``beta``.
    transform_change, weight_change : float
        As in `lemma5_change`.
    layer_changes : sequence of float
        The spectral norm of the change to each weight matrix.
    """
    n_layers = len(layer_changes)
    if max(layer_changes) > T / n_layers:
        raise ValueError(
            f"Lemma 6 needs every layer's change to be at most T / l = {T / n_layers:g}. Raise T."
        )
    total = transform_change + weight_change + sum(layer_changes)
    return _logs.exp(1 + _logs.log(M * total) + (n_layers + 1) * math.log(T))


def lemma7_kl(*, w_sq: float, sigma: float) -> float:
    """Return the divergence of N(w, sigma**2 I) from N(0, sigma**2 I).

    Parameters
    ----------
    w_sq : float
        The sum of all squared parameters.
    sigma : float
        The standard deviation of the prior and of the posterior.
    """
    return w_sq / (2 * sigma**2)


def lemma9_sigma(*, n_layers: int, width: int, M: float, beta_hat: float, eps: float, gamma: float) -> float:
    """Return the noise scale that moves the logits by at most ``gamma / 4``, half of the time or more.

    It is for ``|beta - beta_hat| <= eps beta``, and has ``(1 - eps)**(l + 1)`` where the paper
    prints the exponent l. The proof does not cover a weight with many parameters.

    Parameters
    ----------
    n_layers, width, M, gamma
        As in `theorem1_log_gap`.
    beta_hat : float
        The guess at ``beta`` for which the prior is made.
    eps : float
        Its relative error, below 1.
    """
    shrink = (1 - check_real("eps", eps, 0, 1)) / beta_hat
    spread = math.sqrt(2 * width * math.log(4 * (n_layers * width + 2)))
    return gamma * shrink ** (n_layers + 1) / (100 * M * (n_layers + 2) * spread)


def _log_gap(
    n_layers: int,
    width: int,
    M: float,
    w_sq: float,
    log_growth: float,
    m: int,
    gamma: float,
    confidence: float,
) -> float:
    if n_layers * width < 2:
        raise ValueError("With n_layers * width < 2 the complexity term vanishes. Use at least two logits.")
    size = 2 * math.log(n_layers * M) + math.log(width * math.log(n_layers * width)) + _logs.log(w_sq)
    return (
        _logs.add(size + log_growth, _logs.log(max(confidence, 0))) - 2 * math.log(gamma) - math.log(m)
    ) / 2


def lemma10_log_gap(
    *,
    n_layers: int,
    width: int,
    M: float,
    w_sq: float,
    beta: float,
    eps: float,
    m: int,
    gamma: float,
    delta: float,
) -> float:
    """Return the logarithm of the gap for one ``beta_hat``.

    It has ``beta**(2 (l + 1))`` as in the proof, where the paper prints the exponent 2l + 1.

    Parameters
    ----------
    n_layers, width, M, w_sq, beta, m, gamma, delta
        As in `theorem1_log_gap`.
    eps : float
        As in `lemma9_sigma`.
    """
    slack = (1 + eps) / (1 - check_real("eps", eps, 0, 1))
    growth = 2 * (n_layers + 1) * math.log(beta) + 2 * n_layers * math.log(slack)
    return _log_gap(n_layers, width, M, w_sq, growth, m, gamma, math.log(m / delta))


def beta_range(*, n_layers: int, M: float, m: int, gamma: float) -> tuple[float, float]:
    """Return the limits of ``beta``: below, the margin loss is 1 (Lemma 11); above, the gap (Lemma 12).

    Parameters
    ----------
    n_layers, M, m, gamma
        As in `theorem1_log_gap`.
    """
    root = 1 / (n_layers + 2)
    return (gamma / (2 * M)) ** root, (gamma * math.sqrt(m)) ** root * (M**-root + 1)


def beta_cover(*, n_layers: int, M: float, m: int, gamma: float) -> Array:
    """Return values of ``beta_hat`` such that each ``beta`` in `beta_range` is within ``eps beta`` of one.

    Here ``eps = 1 / (l M**(1 / (l + 2)))``. There are of the order of ``l (M**2 sqrt(m))**(1 / (l + 2))``.

    Parameters
    ----------
    n_layers, M, m, gamma
        As in `theorem1_log_gap`.
    """
    low, high = beta_range(n_layers=n_layers, M=M, m=m, gamma=gamma)
    radius = low / (n_layers * M ** (1 / (n_layers + 2)))
    return low + radius * (1 + 2 * np.arange(math.ceil((high - low) / (2 * radius))))


def theorem1_log_gap(
    *, n_layers: int, width: int, M: float, w_sq: float, beta: float, m: int, gamma: float, delta: float
) -> float:
    """Return the logarithm of Theorem 1's gap, with its hidden constant taken as 1. It is no guarantee.

    ``gap**2 = (l**2 M**2 h ln(l h) |w|**2 beta**(2 (l + 1)) + ln(l M m / delta)) / (gamma**2 m)``

    Parameters
    ----------
    n_layers : int
        The weight matrices, l.
    width : int
        The widest layer, h, with the input and the output.
    M : float
        From `paper_constants`.
    w_sq : float
        The sum of all squared parameters.
    beta : float
        The largest of the matrices' spectral norms and ``|W_phi| + 1``, where W_phi holds the point
        transform's parameters.
    m : int
        The training samples.
    gamma : float
        The margin.
    delta : float
        The chance that the bound may fail.
    """
    growth = 2 * (n_layers + 1) * math.log(beta)
    return _log_gap(n_layers, width, M, w_sq, growth, m, gamma, math.log(n_layers * M * m / delta))


def spectral_norm(matrix: Array) -> float:
    """Return the largest singular value, from the smaller Gram matrix."""
    gram = matrix @ matrix.T if len(matrix) <= matrix.shape[1] else matrix.T @ matrix
    return math.sqrt(max(np.linalg.eigvalsh(gram).max(initial=0), 0))


def theorem1(
    network: Network, *, loss: float, m: int, gamma: float, delta: float
) -> tuple[float, dict[str, Any]]:
    """Return ``ln(loss + gap)`` and its terms, with the fixed scaling folded into the first layer."""
    weights = [network.weights[0] * network.scale, *network.weights[1:]]
    biases = [np.zeros(len(w)) if bias is None else bias for w, bias in zip(weights, network.biases)]
    biases[0] = biases[0] - weights[0] @ network.shift
    norms = [spectral_norm(weight) for weight in weights]
    per_channel = [paper_constants(c.transform, c.weight, c.pooling).M for c in network.channels]
    terms: dict[str, Any] = {
        "n_layers": len(weights),
        "width": max(max(weight.shape) for weight in weights),
        "M": max(1.0, math.hypot(*per_channel)),  # Below 1 only where there are no points at all.
        "w_sq": network.transform_sq + network.weight_sq + sum(float((x**2).sum()) for x in weights + biases),
        "beta": max(*norms, math.sqrt(network.transform_sq) + 1),
        "gamma": gamma,
    }
    log_gap = theorem1_log_gap(**terms, m=m, delta=delta)
    return _logs.add(_logs.log(loss), log_gap), {**terms, "log_gap": log_gap, "spectral_norms": norms}
