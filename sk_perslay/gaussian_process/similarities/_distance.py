"""The similarity of measurements: exp(-distance / median distance)."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from scipy.spatial.distance import pdist
from torch import Tensor

from ..._core.arrays import Array, some_rows
from ._base import Comparison, Matrix, Standardised, secant

# Added under the root of a squared distance, whose infinite slope at 0 would magnify rounding.
_SMOOTHING = 1e-4
# With over this many samples, so many axes are kept if they hold this share of the variance.
_MANY, _AXES, _KEPT = 2048, 256, 0.95


@dataclass
class Distance(Standardised):
    """Columns pass through asinh, which tames outliers.

    PersLay vectors are long and redundant. Where there are many, they are turned to their main ``axes``.
    """

    name = "distance"

    axes: Array | None = None

    @classmethod
    def fit(cls, matrix: Matrix, *, one_unit: bool = False) -> Self:
        new = super().fit(matrix, one_unit=one_unit)
        if one_unit and matrix.shape[0] > _MANY and len(new.columns) > 2 * _AXES:
            vectors = new.scale(matrix[some_rows(matrix.shape[0], _MANY)])
            axes = vectors[some_rows(len(vectors), _AXES)].T
            axes = np.linalg.qr(vectors.T @ (vectors @ np.linalg.qr(axes).Q)).Q
            if np.square(vectors @ axes).sum() > _KEPT * np.square(vectors).sum():
                new.axes = axes
        return new

    def scale(self, matrix: Matrix) -> Array:
        vectors = super().scale(matrix)
        return vectors if self.axes is None else (vectors @ self.axes.astype(np.float64)).astype(np.float32)

    def unscale(self, vector: Array, width: int) -> Array:
        return super().unscale(vector if self.axes is None else self.axes @ vector, width)

    def _tamed(self, values: Array) -> Array:
        return np.arcsinh(values)

    def _untamed(self, values: Array) -> Array:
        return np.sinh(values)

    def _learn_sizes(self, values: Array) -> None:
        variance = (values if self.median is None else values.clip(-2, 2)).var(0)
        # Without the floor, a column that is almost always the same would count as much as any other.
        deviation = np.sqrt(variance + 0.1 * variance.mean())
        distances = pdist(values[some_rows(len(values), 256)] / deviation)
        apart = distances[distances > 1e-3]
        self.deviation = deviation * (np.median(apart) if len(apart) else np.sqrt(len(self.columns)))

    def against(self, held: Matrix, device: str) -> Comparison:
        others = torch.tensor(held, dtype=torch.float64, device=device)
        norms = others.square().sum(1) + _SMOOTHING

        def compare(vectors: Matrix, out: Tensor) -> None:
            own = others.new_tensor(vectors)
            torch.add(own.square().sum(1, keepdim=True), norms[: out.shape[1]], out=out)
            out.addmm_(own, others[: out.shape[1]].T, alpha=-2)
            out.clamp_(min=_SMOOTHING).sqrt_().neg_().exp_()

        return compare

    def diagonal(self, vectors: Matrix) -> Array:
        return np.full(vectors.shape[0], np.exp(-np.sqrt(_SMOOTHING)))

    def credit(self, held: Matrix, ends: Array, similarities: Array, weights: Array, row: Array) -> Array:
        # The similarity is a function of the squared distance, which is a sum over the columns.
        (start, end), (before, after) = ends, similarities
        squares = np.log(similarities.clip(1e-300)) ** 2
        rates = weights * secant(after - before, squares[1] - squares[0], -after / np.sqrt(4 * squares[1]))
        slopes, change = rates.sum() * (start + end) - 2 * rates @ held, end - start
        if self.axes is not None:
            slopes, change = self.axes @ slopes, super().scale(row[None])[0] - self.axes @ start
        return self._placed(slopes * change, len(row))
