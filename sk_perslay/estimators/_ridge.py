"""Kernel ridge regression: the weights of the similarities, the solution, and its leave-one-out fit.

With similarities K_g, weights a_g, the penalty l and sample weights w, the model is the Gaussian
process whose covariance is ``sum(a_g * K_g) + diag(l / w)``. Targets come centred, one column an output.
"""

from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn.functional import one_hot

_ROUNDS = 12
_FIRST_PENALTY = 0.3
_LEAST_PENALTY = 1e-3
# On the diagonal, so that rounding cannot spoil a factorisation where two samples are equal.
_JITTER = 1e-4


def combine(similarities: Tensor, weights: Tensor) -> Tensor:
    return torch.tensordot(weights.to(similarities.dtype), similarities, 1)


def _factor(gram: Tensor, noise: Tensor | float) -> Tensor:
    """Return the Cholesky factor of ``gram + diag(noise)``, in the memory of ``gram``."""
    gram.diagonal().add_(noise).add_(_JITTER)
    return torch.linalg.cholesky(gram.T, out=gram.T)


def learn_weights(blocks: list[tuple[Tensor, Tensor, Tensor]]) -> tuple[Tensor, float]:
    """Return the weights, which sum to 1, and the penalty, from blocks of (similarities, y, w).

    They raise the marginal likelihood of the blocks, taken as independent. Its derivative in a
    weight is the difference of two positive terms, and a round multiplies the weight by their
    ratio. Starting from equal weights and stopping early keeps a small sample from going far.
    """
    first = blocks[0][0]
    weights = first.new_full((len(first) + 1,), 1 / len(first))
    weights[-1] = _FIRST_PENALTY
    for _ in range(_ROUNDS):
        found, expected = torch.zeros_like(weights), torch.zeros_like(weights)
        for similarities, y, w in blocks:
            inverse = torch.cholesky_inverse(_factor(combine(similarities, weights[:-1]), weights[-1] / w))
            dual = inverse @ y
            found[:-1] += (similarities @ dual * dual).sum((1, 2))
            found[-1] += (dual.square().sum(1) / w).sum()
            expected[:-1] += similarities.flatten(1) @ inverse.T.flatten()
            expected[-1] += (inverse.diagonal() / w).sum()
        updated = weights * (found.clamp(min=0) / expected).nan_to_num(0.0, 0.0, 0.0)
        if not updated[:-1].sum() > 1e-12 * updated[-1]:  # Nothing varies.
            break
        weights = updated / updated[:-1].sum()
        weights[-1].clamp_(min=_LEAST_PENALTY)
    return weights[:-1], float(weights[-1])


def solve_exactly(gram: Tensor, y: Tensor, noise: Tensor) -> tuple[Tensor, Tensor]:
    """Return the dual coefficients and the leave-one-out predictions. This overwrites ``gram``."""
    factor = _factor(gram, noise)
    dual = torch.cholesky_solve(y, factor)
    return dual, y - dual / torch.cholesky_inverse(factor, out=factor).diagonal()[:, None]


def relative_error(predictions: Tensor, y: Tensor, w: Tensor) -> float:
    """Return the squared error over that of predicting 0, which is the mean."""
    error, total = (float(w @ part.square().sum(1)) for part in (predictions - y, y))
    return error / total if total > 0 else 1.0


def error_alone(similarity: Tensor, y: Tensor, w: Tensor) -> float:
    """Return the relative leave-one-out error of one similarity, at the best of three penalties."""
    fits = (solve_exactly(similarity.clone(), y, penalty / w)[1] for penalty in (0.02, 0.2, 2.0))
    return min(relative_error(fit, y, w) for fit in fits)


class LandmarkRidge:
    """Ridge regression within the span of the landmarks' similarities (Nystrom's method).

    Samples come as chunks of (similarities to the landmarks, y, noise), so memory does not grow
    with their number. The two large products run in float32, on coordinates in an orthonormal
    basis, where its rounding is harmless.
    """

    def __init__(self, gram: Tensor, chunks: Iterable[tuple[Tensor, Tensor, Tensor]]) -> None:
        self._basis = _factor(gram, 0.0).float()
        normal, right = torch.zeros_like(gram), gram.new_zeros(())
        for similarities, y, noise in chunks:
            scale = noise.rsqrt()
            coordinates = self._coordinates(similarities).mul_(scale)
            normal += coordinates @ coordinates.T
            right = right + coordinates.double() @ (y * scale[:, None])
        factor = _factor(normal, 1.0)
        self._solution, self._normal = torch.cholesky_solve(right, factor), factor.float()
        self.dual = torch.linalg.solve_triangular(self._basis.double().T, self._solution, upper=True)

    def _coordinates(self, similarities: Tensor) -> Tensor:
        return torch.linalg.solve_triangular(self._basis, similarities.float().T, upper=False)

    def leave_one_out(self, similarities: Tensor, y: Tensor, noise: Tensor, rows: Tensor) -> Tensor:
        """Predict training samples as if fit had never seen them. The landmarks have the first row numbers.

        A landmark leaves the basis too, by fixing its dual coefficient at 0. If it stayed, that
        coefficient would serve its neighbours alone, and give it a score that no new sample gets.
        """
        coordinates = self._coordinates(similarities)
        whitened = torch.linalg.solve_triangular(self._normal, coordinates, upper=False)
        fitted, variance = coordinates.double().T @ self._solution, whitened.square().sum(0).double()
        own = rows < len(self.dual)
        picks = self._coordinates(one_hot(rows[own], len(self.dual)))
        picks = torch.linalg.solve_triangular(self._normal, picks, upper=False)
        covariance = (picks * whitened[:, own]).sum(0).double()
        slope = covariance / picks.square().sum(0)
        fitted[own] -= slope[:, None] * self.dual[rows[own]]
        variance[own] -= slope * covariance
        return y - (y - fitted) / (1 - (variance / noise).clamp(max=1 - 1e-4)[:, None])
