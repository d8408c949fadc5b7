"""The weights of the similarities and the penalty, from the marginal likelihood.

With similarities K_g, weights a_g, the penalty l and precisions w, the model is the Gaussian
process whose covariance is proportional to ``sum(a_g * K_g) + diag(l / w)``. Where rows have groups,
samples of one group share a further amount, which no new sample does.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch

from .._core.arrays import Array
from ._posterior import factorise, least_noise
from ._reference import Reference, as_array
from ._samples import Target

_ROUNDS = 12
_MOST_ROUNDS = 60
# Further rounds are taken while each adds this much to the log likelihood of a sample.
_WORTHWHILE = 0.004
_LOST = 0.5
_FIRST_PENALTY = 0.3
_LEAST_PENALTY = 1e-10
_LEAST_WEIGHT = 1e-12


class Hyperparameters(NamedTuple):
    """``weights`` sum to 1. ``likelihoods`` has the log likelihood of a sample for each block."""

    weights: Array
    in_group: float
    penalty: float
    amplitude: float
    likelihoods: Array

    @classmethod
    def of(cls, amounts: Array, n_kinds: int, amplitude: float, likelihoods: Array) -> Self:
        return cls(
            amounts[:n_kinds], float(amounts[n_kinds:-1].sum()), float(amounts[-1]), amplitude, likelihoods
        )


@dataclass
class Block:
    """Some samples of one target, with all their similarities."""

    target: Target
    samples: Array
    reference: Reference

    def __post_init__(self) -> None:
        kinds = np.eye(len(self.reference.similarities) + 1)
        self.n_kinds, matrices = len(kinds), self.reference.grams(kinds)
        if (groups := self.target.samples.groups) is not None:
            matrices.append(self.reference.tensor(groups[self.samples, None] == groups[self.samples]))
        self.matrices = torch.stack(matrices)
        values = self.target.values[self.samples]
        self.y = self.reference.tensor(values - values.mean(0))

    def terms(self, amounts: Array, noise: float) -> tuple[Array, Array, float, float]:
        """Return two positive terms whose difference is the likelihood's derivative in each amount.

        Then come the likeliest amplitude, and the likelihood. The mean of y is integrated out.
        """
        y, tensor = self.y, self.reference.tensor
        shape = 1 / tensor(self.target.precisions(self.target.averaging(noise))[self.samples])
        gram = torch.tensordot(tensor(amounts[:-1]), self.matrices, 1)
        factor = factorise(gram, torch.maximum(amounts[-1] * shape, least_noise(gram.diagonal(), len(y))))
        volume = factor.diagonal().log().sum()
        inverse = torch.cholesky_inverse(factor, out=factor).T
        sums = inverse.sum(1)
        inverse.addr_(sums, sums / -sums.sum())
        dual, freedom = inverse @ y, max(len(y) - 1, 1)
        amplitude = max(float((dual * y).mean(1).sum()) / freedom, 1e-300)
        found = (dual.T @ self.matrices * dual.T).sum(2).mean(1)
        found = np.append(as_array(found), float(shape @ dual.square().mean(1)))
        expected = self.matrices.flatten(1) @ inverse.flatten()
        expected = np.append(as_array(expected), float(shape @ inverse.diagonal()))
        likelihood = -float(volume + sums.sum().log() / 2) / freedom - np.log(amplitude) / 2
        return found / amplitude, expected, amplitude, likelihood

    def errors_alone(self, size: int) -> Array:
        """Return each similarity's squared leave-one-out error on the first samples, over a constant's."""
        weights = self.reference.tensor(self.target.precisions(0)[self.samples[:size]])
        y = self.y[:size] - weights @ self.y[:size] / weights.sum()
        total, errors = float(weights @ y.square().sum(1)), np.ones((self.n_kinds, 3))
        grouped = len(self.matrices) > self.n_kinds
        for kind, strength in np.ndindex(errors.shape) if total else ():
            gram = self.matrices[kind, :size, :size].clone()
            noise = 0.02 * 10**strength / weights + least_noise(gram.diagonal(), size)
            inverse = torch.cholesky_inverse(factorise(gram, noise))
            if grouped:
                residuals = torch.linalg.solve(inverse * self.matrices[-1, :size, :size], inverse @ y)
            else:
                residuals = inverse @ y / inverse.diagonal()[:, None]
            errors[kind, strength] = float(weights @ residuals.square().sum(1)) / total
        return errors.min(1)


def learn(blocks: Sequence[Block]) -> Hyperparameters:
    """Raise the likelihood of the blocks, taken as independent.

    A round multiplies each amount by the ratio of the two terms of its derivative. Starting from
    equal weights and stopping early keeps a small or noisy sample from going far. A target
    without noise goes on gaining, and so goes on.
    """
    n_kinds = blocks[0].n_kinds
    amounts = np.r_[np.full(len(blocks[0].matrices), 1 / n_kinds), _FIRST_PENALTY]
    amplitude, before, telling = 1.0, None, None
    for done in range(1, _MOST_ROUNDS + 1):
        terms = [block.terms(amounts, amplitude * amounts[-1]) for block in blocks]
        found, expected, amplitudes, likelihoods = map(np.array, zip(*terms))
        gain = np.inf if before is None else (likelihoods - before.likelihoods).mean()
        if before is not None and not gain > -_LOST:  # Rounding has taken over.
            return before
        found, expected, amplitude = found.sum(0), expected.sum(0), amplitudes.mean()
        before = Hyperparameters.of(amounts, n_kinds, amplitude, likelihoods)
        if telling is None:  # A similarity that is the same for all samples has no say.
            telling = expected > 1e-9 * expected[-1]
        ratios = np.divide(found.clip(0), expected, out=1.0 * telling, where=telling & (expected > 0))
        if not (total := amounts[:n_kinds] @ ratios[:n_kinds]) > _LEAST_WEIGHT * amounts[-1] * ratios[-1]:
            break
        amounts, amplitude = (amounts * ratios / total).clip(_LEAST_WEIGHT), amplitude * total
        amounts[-1] = max(amounts[-1], _LEAST_PENALTY)
        if done >= _ROUNDS and gain < _WORTHWHILE:
            break
    return Hyperparameters.of(amounts, n_kinds, amplitude, likelihoods)
