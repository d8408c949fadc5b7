"""An explicit PAC-Bayes margin bound for the deterministic network. docs/proofs.md has the proof."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _logs
from ._certificate import kl_inverse
from ._paper import spectral_norm
from ._records import Network


def propagation(network: Network) -> Callable[[float], tuple[list[float], list[float]]]:
    """Return the map from ``ln sigma`` to ``ln B_i`` and ``ln e_i`` for the layers 0 to l.

    ``B_i`` bounds the norm of layer i's output, and ``e_i`` its change under any perturbation
    whose groups are no larger than Gaussian noise of scale sigma is on average.
    """
    reach, change_sq, start = [], 0.0, 0
    for channel in network.channels:
        phi, omega, A = channel.transform, channel.weight, channel.pooling.A1
        stop = start + len(phi.ranges)
        reach.append(A * omega.sup * phi.ranges + np.abs(network.shift[start:stop]))
        by_transform = omega.sup * phi.lipschitz * math.sqrt(channel.n_transform_parameters)
        by_weight = (
            float(np.linalg.norm(phi.ranges)) * omega.lipschitz * math.sqrt(channel.n_weight_parameters)
        )
        change_sq += (np.abs(network.scale[start:stop]).max() * A * (by_transform + by_weight)) ** 2
        start = stop
    centre = network.shift[start:]
    reach.append(np.maximum(np.abs(network.feature_low - centre), np.abs(network.feature_high - centre)))
    log_norms = [_logs.log(spectral_norm(weight)) for weight in network.weights]
    sizes = [_logs.log(float(np.linalg.norm(network.scale * np.concatenate(reach))))]
    for log_norm, bias in zip(log_norms, network.biases):
        sizes.append(
            _logs.add(log_norm + sizes[-1], _logs.log(0 if bias is None else float(np.linalg.norm(bias))))
        )

    def propagate(log_sigma: float) -> tuple[list[float], list[float]]:
        changes = [log_sigma + _logs.log(change_sq) / 2]
        for weight, bias, log_norm, size in zip(network.weights, network.biases, log_norms, sizes):
            extra = int(bias is not None)
            noise = log_sigma + math.log(math.sqrt(weight.shape[1] + extra) + math.sqrt(weight.shape[0]))
            perturbed_input = _logs.add(2 * _logs.add(size, changes[-1]), _logs.log(extra)) / 2
            changes.append(_logs.add(log_norm + changes[-1], noise + perturbed_input))
        return sizes, changes

    return propagate


def rigorous(
    network: Network, *, dist_sq: float, loss: float, m: int, gamma: float, delta: float
) -> tuple[float, float, dict[str, Any]]:
    """Return the bound, the logarithm of its Pinsker relaxation, and the terms."""
    propagate = propagation(network)
    step, allowed = -math.log(2) / 8, math.log(gamma / (2 * math.sqrt(2)))
    if not propagate(step)[1][-1] < math.inf:
        return 1.0, math.inf, {}
    # The change falls at least in proportion to sigma, so the doubling ends.
    low, k = 0, 1
    while propagate(k * step)[1][-1] > allowed:
        low, k = k, 2 * k
    while k - low > 1:
        middle = (low + k) // 2
        low, k = (middle, k) if propagate(middle * step)[1][-1] > allowed else (low, middle)
    n_groups = len(network.weights) + sum(
        (channel.n_transform_parameters > 0) + (channel.n_weight_parameters > 0)
        for channel in network.channels
    )
    log_kl = _logs.add(_logs.log(dist_sq / 2) - 2 * k * step, math.log(n_groups * math.log(2)))
    log_budget = _logs.add(log_kl, math.log(math.log(2 * math.sqrt(m) * k * (k + 1) / delta))) - math.log(m)
    sizes, changes = propagate(k * step)
    terms = {
        "gamma": gamma,
        "dist_sq": dist_sq,
        "J": n_groups,
        "k": k,
        "sigma": math.exp(k * step),
        "KL": _logs.exp(log_kl),
        "C": _logs.exp(log_budget),
        "B": [_logs.exp(size) for size in sizes],
        "e": [_logs.exp(change) for change in changes],
    }
    log_raw = _logs.add(_logs.log(loss), (log_budget - math.log(2)) / 2)
    return kl_inverse(loss, _logs.exp(log_budget)), log_raw, terms
