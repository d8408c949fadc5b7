"""The weights of the similarities and the penalty, from the marginal likelihood.

With similarities K_g, weights a_g, the penalty l and precisions w, the model is the Gaussian
process whose covariance is proportional to ``sum(a_g * K_g) + diag(l / w)``.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from .._core.arrays import Array
from ._posterior import factorise, least_noise, precision_for
from ._reference import Reference, as_array
from ._samples import Target

_ROUNDS = 12
_MOST_ROUNDS = 60
# Further rounds are taken while each adds this much to the log likelihood of a sample.
_WORTHWHILE = 0.004
_LOST = 0.5
_FIRST_PENALTY = 0.3
_PENALTIES = (0.02, 0.2, 2.0)
_LEAST_PENALTY = 1e-10
_LEAST_FOR_CLASSES = 1e-3
_LEAST_WEIGHT = 1e-12


class Hyperparameters(NamedTuple):
    """``weights`` sum to 1. ``likelihoods`` has the log likelihood of a sample for each block."""

    weights: Array
    penalty: float
    amplitude: float
    likelihoods: Array


@dataclass
class Block:
    """Some samples of one target, with all their similarities."""

    target: Target
    samples: Array
    reference: Reference

    def __post_init__(self) -> None:
        self.matrices = self.reference.among_held()
        values = self.target.values[self.samples]
        self.y = self.reference.tensor(values - values.mean(0))

    def _inverse(self, gram: Tensor, noise: Tensor) -> tuple[Tensor, float]:
        """Return the inverse of ``gram + diag(noise)``, and half the logarithm of its determinant."""
        noise = torch.maximum(noise, least_noise(gram.diagonal(), len(gram)))
        dtype = precision_for(
            len(self.target.samples), float(gram.trace() / noise.min()), self.reference.device
        )
        factor = factorise(gram.to(dtype), noise.to(dtype))
        volume = float(factor.diagonal().double().log().sum())
        return torch.cholesky_inverse(factor, out=factor).T.double(), volume

    def terms(self, amounts: Array, noise: float) -> tuple[Array, Array, float, float]:
        """Return two positive terms whose difference is the likelihood's derivative in each amount.

        Then come the likeliest amplitude, and the likelihood. The mean of y is integrated out.
        """
        y, tensor = self.y, self.reference.tensor
        shape = 1 / tensor(self.target.precisions(self.target.averaging(noise))[self.samples])
        gram = torch.tensordot(tensor(amounts[:-1]), self.matrices, 1)
        inverse, volume = self._inverse(gram, amounts[-1] * shape)
        sums = inverse.sum(1)
        inverse.addr_(sums, sums / -sums.sum())
        dual, freedom = inverse @ y, max(len(y) - 1, 1)
        amplitude = max(float((dual * y).mean(1).sum()) / freedom, 1e-300)
        found = as_array((dual.T @ self.matrices * dual.T).sum(2).mean(1))
        found = np.append(found, float(shape @ dual.square().mean(1)))
        expected = as_array(self.matrices.flatten(1) @ inverse.flatten())
        expected = np.append(expected, float(shape @ inverse.diagonal()))
        likelihood = -float(volume + sums.sum().log() / 2) / freedom - np.log(amplitude) / 2
        return found / amplitude, expected, amplitude, likelihood

    def error(self, mixture: Array, penalty: float, size: int | None = None) -> float:
        """Return the squared error on the first samples, each left out with its group, over a constant's."""
        tensor, samples, groups = self.reference.tensor, self.samples[:size], self.target.samples.groups
        weights = tensor(self.target.precisions(0)[samples])
        y = self.y[:size] - weights @ self.y[:size] / weights.sum()
        gram = sum(share * self.matrices[kind, :size, :size] for kind, share in enumerate(mixture) if share)
        assert isinstance(gram, Tensor)
        inverse = self._inverse(gram, penalty / weights)[0]
        if groups is None or not np.ptp(groups[samples]):
            residuals = inverse @ y / inverse.diagonal()[:, None]
        else:
            together = tensor(groups[samples, None] == groups[samples])
            residuals = torch.linalg.solve_ex(inverse * together, inverse @ y).result
        error, total = (float(weights @ part.square().sum(1)) for part in (residuals, y))
        return error / total if total > 0 else 1.0

    def errors_alone(self, size: int) -> Array:
        """Return the error of each similarity, at the best of three penalties."""
        kinds = np.eye(len(self.matrices))
        return np.min([[self.error(kind, penalty, size) for kind in kinds] for penalty in _PENALTIES], 0)


def _likeliest(blocks: Sequence[Block]) -> Hyperparameters:
    """Raise the likelihood of the blocks, taken as independent.

    A round multiplies each amount by the ratio of the two terms of its derivative. Starting from
    equal weights and stopping early keeps a small or noisy sample from going far. A real target
    without noise goes on gaining, and so goes on. Classes do not: to meet their codes exactly is to
    fit a coincidence.
    """
    n_kinds, real = len(blocks[0].matrices), blocks[0].target.real
    amounts = np.r_[np.full(n_kinds, 1 / n_kinds), _FIRST_PENALTY]
    amplitude, before, telling = 1.0, None, None
    for done in range(1, _MOST_ROUNDS + 1):
        terms = [block.terms(amounts, amplitude * amounts[-1]) for block in blocks]
        found, expected, amplitudes, likelihoods = map(np.array, zip(*terms))
        gain = np.inf if before is None else (likelihoods - before.likelihoods).mean()
        if before is not None and not gain > -_LOST:  # Rounding has taken over.
            return before
        found, expected, amplitude = found.sum(0), expected.sum(0), amplitudes.mean()
        before = Hyperparameters(amounts[:-1], amounts[-1], amplitude, likelihoods)
        if telling is None:  # A similarity that is the same for all samples has no say.
            telling = expected > 1e-9 * expected[-1]
        updated = amounts * np.divide(
            found.clip(0), expected, out=1.0 * telling, where=telling & (expected > 0)
        )
        if not (total := updated[:-1].sum()) > _LEAST_WEIGHT * updated[-1]:
            break
        amounts, amplitude = (updated / total).clip(_LEAST_WEIGHT), amplitude * total
        amounts[-1] = max(amounts[-1], _LEAST_PENALTY if real else _LEAST_FOR_CLASSES)
        if done >= _ROUNDS and (gain < _WORTHWHILE or not real):
            break
    return Hyperparameters(amounts[:-1], amounts[-1], amplitude, likelihoods)


def learn(blocks: Sequence[Block]) -> Hyperparameters:
    """Return the likeliest weights and penalty.

    The likelihood credits a sample for what its own group says of it. So with groups, a larger
    penalty is taken where it clearly predicts whole groups better.
    """
    learnt = _likeliest(blocks)
    if blocks[0].target.samples.groups is None:
        return learnt
    penalties = [learnt.penalty, *(penalty for penalty in _PENALTIES if penalty > 2 * learnt.penalty)]
    errors = np.mean([[block.error(learnt.weights, penalty) for penalty in penalties] for block in blocks], 0)
    return learnt._replace(penalty=penalties[np.argmax(errors <= 1.02 * np.nanmin(errors))])
