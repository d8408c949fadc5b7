"""The process, given its training samples: exactly, or with some of them seen through a basis."""

from functools import cached_property
from typing import TypeVar

import torch
from torch import Tensor

from .._core.arrays import Array

# With n samples, a noise of n times this share of their variance is more than all rounding can take away.
_ROUNDING = {torch.float64: 1e-13, torch.float32: 1e-6}
_LARGE = 2048
_BAND = 1024

Values = TypeVar("Values", Array, Tensor)


def least_noise(variances: Values, n_samples: int) -> Values:
    """Return the noise with which a factorisation in float64 cannot fail, even where samples are equal."""
    return _ROUNDING[torch.float64] * n_samples * variances


def precision_for(size: int, signal_to_noise: float, device: str) -> torch.dtype:
    """Choose float32, which is twice as fast, where there is much work and the noise hides its rounding.

    ``signal_to_noise`` is the sum of all samples' variances, over the least noise.
    """
    if size <= _LARGE or signal_to_noise * _ROUNDING[torch.float32] > 1:
        return torch.float64
    # torch can be told to round the products of float32 far more coarsely.
    probe = torch.full((64, 64), 1 + 2**-14, dtype=torch.float32, device=device)
    return torch.float32 if (probe @ probe)[0, 0] > 64 else torch.float64


def factorise(gram: Tensor, noise: Tensor | float) -> Tensor:
    """Return the Cholesky factor of ``gram + diag(noise)``, in the memory of ``gram``.

    Only the upper triangle of ``gram`` is read.
    """
    gram.diagonal().add_(noise)
    return torch.linalg.cholesky(gram.T, out=gram.T)


def _whitened(factor: Tensor, columns: Tensor) -> Tensor:
    return torch.linalg.solve_triangular(factor, columns.to(factor.dtype), upper=False)


def _add_products(out: Tensor, left: Tensor, right: Tensor, alpha: float = 1) -> None:
    """Add ``alpha * left.T @ right``, which is symmetric, to the upper triangle of ``out``."""
    for start in range(0, len(out), _BAND):
        out[start : start + _BAND, start:].addmm_(
            left[:, start : start + _BAND].T, right[:, start:], alpha=alpha
        )


class Exact:
    """The posterior given the support. It overwrites their matrix of similarities."""

    def __init__(self, gram: Tensor, noise: Tensor) -> None:
        self._factor = factorise(gram, noise.to(gram.dtype))

    def prior_mean(self) -> Tensor | float:
        """Return what other samples say of the support."""
        return 0.0

    def dual(self, y: Tensor) -> Tensor:
        y = (y - self.prior_mean()).to(self._factor.dtype)
        return torch.linalg.solve_triangular(self._factor.T, _whitened(self._factor, y), upper=True)

    def coefficients(self, dual: Tensor) -> Tensor:
        """Return the factors of a new sample's similarities in its mean."""
        return dual

    def explained(self, similarities: Tensor) -> Tensor:
        """Return by how much the training samples lower the variance of new ones."""
        return _whitened(self._factor, similarities.T).square().sum(0, dtype=torch.float64)

    def inverse(self) -> Tensor:
        """Return the inverse of the support's covariance. This uses up the posterior."""
        return torch.cholesky_inverse(self._factor, out=self._factor).T


class Basis:
    """What the samples beyond the support say of the process at the first samples of the support.

    They come in runs, so memory does not grow with their number. Each is projected on the span of
    the basis, and what that misses of its variance counts as noise.
    """

    def __init__(self, gram: Tensor, noise: Tensor, shrinkage: Tensor | None = None) -> None:
        # A little noise keeps the coordinates of nearly equal samples in proportion.
        small = torch.maximum(noise / 16, least_noise(gram.diagonal().double(), len(gram)))
        self._factor = factorise(gram.clone(), small.to(gram.dtype))
        if shrinkage is not None:
            self.shrinkage = shrinkage
        self._normal = torch.zeros_like(gram)
        self._right = noise.new_zeros(())

    def __len__(self) -> int:
        return len(self._factor)

    def coordinates(self, similarities: Tensor) -> Tensor:
        return _whitened(self._factor, similarities[:, : len(self)].T)

    def add(self, similarities: Tensor, variances: Tensor, y: Tensor, noise: Tensor) -> None:
        coordinates = self.coordinates(similarities)
        scale = (noise + (variances - coordinates.square().sum(0)).clamp(min=0)).rsqrt()
        coordinates *= scale.to(coordinates.dtype)
        _add_products(self._normal, coordinates.T, coordinates.T)
        self._right = self._right + coordinates.double() @ (y * scale[:, None])

    @cached_property
    def _covariance(self) -> Tensor:
        return torch.cholesky_inverse(factorise(self._normal, 1.0))

    @cached_property
    def shrinkage(self) -> Tensor:
        """By how much the covariance of the coordinates falls."""
        shrinkage = -self._covariance
        shrinkage.diagonal().add_(1)
        return shrinkage

    @cached_property
    def mean(self) -> Tensor:
        return self._covariance.double() @ self._right

    def coefficients(self, coordinates: Tensor) -> Tensor:
        return torch.linalg.solve_triangular(self._factor.double().T, coordinates, upper=True)


class OnLandmarks(Exact):
    """The exact posterior given the support, under the prior that all other samples leave.

    With no other samples it is `Exact`, so a fit never gets worse where the support is full.
    """

    def __init__(self, gram: Tensor, noise: Tensor, basis: Basis) -> None:
        self._basis, self._coordinates = basis, basis.coordinates(gram)
        _add_products(gram, self._coordinates, basis.shrinkage @ self._coordinates, alpha=-1)
        super().__init__(gram, noise)

    def prior_mean(self) -> Tensor:
        return (self._coordinates.T @ self._basis.mean.to(self._coordinates.dtype)).double()

    def coefficients(self, dual: Tensor) -> Tensor:
        pull = self._basis.shrinkage @ (self._coordinates @ dual.to(self._coordinates.dtype))
        coefficients = dual.clone()
        coefficients[: len(self._basis)] += self._basis.coefficients(self._basis.mean - pull)
        return coefficients

    def explained(self, similarities: Tensor) -> Tensor:
        coordinates = self._basis.coordinates(similarities)
        shrunk = self._basis.shrinkage @ coordinates
        by_others = (coordinates * shrunk).sum(0, dtype=torch.float64)
        return by_others + super().explained(similarities - shrunk.T @ self._coordinates)
