"""A Gaussian posterior over the last layers of a network, and the Gibbs predictor that it defines.

A layer is a matrix of means and one of deviations, whose last column is the bias. For a linear
layer, drawing each output from its Gaussian is exactly drawing fresh weights for that sample.
"""

import math

import numpy as np
import torch
from torch import Tensor

from .._core.arrays import Array

Layers = list[tuple[Array, Array]]

PRIOR_SCALES = (0.003, 0.01, 0.03, 0.1)
N_PASSES = 500
_STEPS = 200
_BATCH = 512


def _extended(x: Array, width: int) -> Array:
    return x if x.shape[1] == width else np.column_stack([x, np.ones(len(x))])


def draw_classes(layers: Layers, inputs: Array, rng: np.random.Generator, n_passes: int = 1) -> Array:
    """Return predictions of shape (n_passes, n_samples), each from its own draw of the weights."""

    def moments(x: Array, layer: tuple[Array, Array]) -> tuple[Array, Array]:
        x = _extended(x, layer[0].shape[1])
        return x @ layer[0].T, np.sqrt(x**2 @ layer[1].T ** 2)

    first, predictions = moments(inputs, layers[0]), np.empty((n_passes, len(inputs)), dtype=np.int64)
    for row in predictions:
        x = first[0] + first[1] * rng.standard_normal(first[0].shape)
        for layer in layers[1:]:
            mean, deviation = moments(np.maximum(x, 0), layer)
            x = mean + deviation * rng.standard_normal(mean.shape)
        row[:] = x.argmax(1)
    return predictions


def divergence(layers: Layers, prior: list[Array], scale: float) -> float:
    """Return the KL divergence of the posterior from N(prior, scale**2 I)."""
    terms = (
        np.log(scale / deviation) + (deviation**2 + (mean - centre) ** 2) / (2 * scale**2) - 0.5
        for (mean, deviation), centre in zip(layers, prior)
    )
    return max(0.0, sum(float(term.sum()) for term in terms))


def train_posterior(
    prior: list[Array], scale: float, inputs: Array, codes: Array, n_bound: int, confidence: float, seed: int
) -> Layers:
    """Minimise a smooth error plus ``sqrt((KL + confidence) / (2 n_bound))``, starting from the prior."""
    generator = torch.Generator().manual_seed(seed)
    centres = [torch.tensor(centre, dtype=torch.float32) for centre in prior]
    # In units of the prior's scale, so that one learning rate serves every prior.
    moves = [torch.zeros_like(centre, requires_grad=True) for centre in centres]
    stretches = [torch.zeros_like(centre, requires_grad=True) for centre in centres]
    data, targets = torch.tensor(inputs, dtype=torch.float32), torch.tensor(codes)
    optimizer = torch.optim.Adam([*moves, *stretches], fused=True)

    def smooth_error(rows: Tensor) -> Tensor:
        x = data[rows]
        for index, (centre, move, stretch) in enumerate(zip(centres, moves, stretches)):
            x = torch.nn.functional.pad(x, (0, centre.shape[1] - x.shape[1]), value=1.0)
            mean, variance = x @ (centre + scale * move).T, x**2 @ (scale * stretch.exp()).T ** 2 + 1e-12
            if index + 1 < len(centres):
                x = (mean + variance.sqrt() * torch.randn(mean.shape, generator=generator)).relu()
        # The chance that the strongest rival wins, with the last layer's noise integrated out.
        own = targets[rows, None]
        lead = (mean.gather(1, own) - mean) / (variance.gather(1, own) + variance + 0.01).sqrt()
        return torch.special.ndtr(-lead.scatter(1, own, torch.inf).amin(1)).mean()

    with torch.enable_grad():
        for step in range(_STEPS):
            optimizer.param_groups[0]["lr"] = 0.02 * (1 - step / _STEPS)
            optimizer.zero_grad()
            kl = sum(((m**2 + (2 * s).exp() - 1) / 2 - s).sum() for m, s in zip(moves, stretches))
            rows = torch.randperm(len(data), generator=generator)[:_BATCH]
            (smooth_error(rows) + ((kl + confidence) / (2 * n_bound)) ** 0.5).backward()
            optimizer.step()
    return [
        (centre + scale * move.detach().double().numpy(), scale * np.exp(stretch.detach().double().numpy()))
        for centre, move, stretch in zip(prior, moves, stretches)
    ]


def confidence_term(n_bound: int, n_priors: int, delta: float) -> float:
    return math.log(2 * math.sqrt(n_bound) * n_priors / delta)
