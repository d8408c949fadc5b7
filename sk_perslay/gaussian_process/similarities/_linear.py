"""Inner products, which extrapolate."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
import torch
from torch import Tensor

from ..._core.arrays import Array
from ._base import Comparison, Matrix, Standardised

# A column counts up to this many times as far from its mean as it went in fit.
_REACH = 5


@dataclass
class Linear(Standardised):
    """The inner product of standardised columns, plus 1 for an intercept.

    One column alone cannot carry a prediction without limit. The limit widens for a sample in
    which a second column lies far out too.

    With more columns than samples the group is ``wide``, and some columns of every new sample lie far
    out, for so few samples misjudge their scatter. A column then stops where it did in fit, unless one
    in twenty lie beyond that.
    """

    name = "linear"
    bounded = False
    adds_up: ClassVar[bool] = False

    extent: Array | None = None
    intercept: float = 0.0
    wide: bool = False

    def _learn_sizes(self, values: Array) -> None:
        self.deviation, self.intercept = self._deviation(values.var(0)), 1.0
        self.extent = np.abs(values - self.mean).max(0) / self.deviation
        self.wide = not self.adds_up and values.shape[1] > len(values)

    def _deviation(self, variances: Array) -> Array:
        return np.sqrt(variances * len(variances))

    def _growth(self, excursions: Array) -> Array:
        """Return how far each sample, as a whole, lies beyond the training samples."""
        if excursions.shape[1] < 2:
            return np.ones(len(excursions))
        rank = max(2, self.wide * excursions.shape[1] // 20)
        return np.partition(excursions, -rank)[:, -rank]

    def scale(self, matrix: Matrix) -> Array:
        vectors = super().scale(matrix)
        if self.extent is None:
            return vectors
        growth = self._growth(np.abs(vectors) / self.extent).clip(1)
        limits = np.outer(growth * (1 if self.wide else _REACH), self.extent)
        return vectors.clip(-limits, limits).astype(np.float32)

    def against(self, held: Matrix, device: str) -> Comparison:
        others = torch.tensor(held, dtype=torch.float64, device=device)

        def compare(vectors: Matrix, out: Tensor) -> None:
            torch.mm(others.new_tensor(vectors), others[: out.shape[1]].T, out=out).add_(self.intercept)

        return compare

    def diagonal(self, vectors: Matrix) -> Array:
        return np.einsum("ij,ij->i", vectors, vectors, dtype=np.float64) + self.intercept

    def credit(self, held: Matrix, ends: Array, similarities: Array, weights: Array, row: Array) -> Array:
        return self._placed(weights @ held * (ends[1] - ends[0]), len(row))


class Sums(Linear):
    """For totals, of which the first two count nodes and edges. The limit widens with those alone."""

    name = "sums"
    adds_up = True

    def _growth(self, excursions: Array) -> Array:
        return excursions[:, self.columns < 2].max(1, initial=1)


class Inner(Linear):
    """The inner product of centred columns under one common scale, as random features need it."""

    name = "inner"
    adds_up = True

    @classmethod
    def fit(cls, matrix: Matrix, *, one_unit: bool = False) -> Self:
        return super().fit(matrix, one_unit=True)

    def _deviation(self, variances: Array) -> Array:
        return np.full(len(variances), np.sqrt(variances.sum()))
