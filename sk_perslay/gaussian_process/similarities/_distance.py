"""The similarity of measurements: exp(-distance / median distance)."""

import numpy as np
import torch
from scipy.spatial.distance import pdist
from torch import Tensor

from ..._core.arrays import Array
from ._base import Comparison, Matrix, Standardised, secant

# Added under the root of a squared distance, whose infinite slope at 0 would magnify rounding.
_SMOOTHING = 1e-4


class Distance(Standardised):
    """Columns pass through asinh, which tames outliers."""

    name = "distance"

    def _tamed(self, values: Array) -> Array:
        return np.arcsinh(values)

    def _untamed(self, values: Array) -> Array:
        return np.sinh(values)

    def _learn_sizes(self, values: Array) -> None:
        variance = (values if self.median is None else values.clip(-2, 2)).var(0)
        # Without the floor, a column that is almost always the same would count as much as any other.
        deviation = np.sqrt(variance + 0.1 * variance.mean())
        distances = pdist(values[:: 1 + len(values) // 256] / deviation)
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

    def credit(self, held: Matrix, ends: Array, similarities: Array, weights: Array, width: int) -> Array:
        # The similarity is a function of the squared distance, which is a sum over the columns.
        (start, end), (before, after) = ends, similarities
        squares = np.log(similarities.clip(1e-300)) ** 2
        rates = weights * secant(after - before, squares[1] - squares[0], -after / np.sqrt(4 * squares[1]))
        return self._placed((rates.sum() * (start + end) - 2 * rates @ held) * (end - start), width)
