"""How a group of columns says that two samples are alike."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
import torch
from scipy.spatial.distance import pdist
from torch import Tensor

from .._core.arrays import Array
from .._core.jit import lean_kernel
from ..containers._features import Matrix, dense

KINDS = ("distance", "overlap", "linear")
# Added under the root of a squared distance, whose infinite slope at 0 would magnify rounding.
_SMOOTHING = 1e-4
_FAR = 1e6
_CHUNK_VALUES = 2**20
_THREAD_ROWS = 32


def _spread(low: Array, high: Array, tolerance: float) -> Array:
    """Return ``high - low``, or 0 where that is only rounding noise."""
    return np.where(high - low > tolerance * np.maximum(np.abs(low), np.abs(high)), high - low, 0.0)


@dataclass
class Scaling:
    """Turns the columns of a group into the vectors that its similarity compares.

    A column is centred on its median and divided by its central range, so its unit plays no part.
    For a distance it then passes through asinh, which tames outliers. PersLay vectors share one
    unit and skip both steps, so a centre that few points come near stays unimportant.
    """

    kind: str
    varies: bool
    columns: Array
    median: Array | None = None
    span: Array | None = None
    mean: Array | None = None
    deviation: Array | None = None

    @classmethod
    def fit(cls, kind: str, matrix: Matrix, *, perslay: bool) -> Self:
        if kind == "overlap":
            rows = sp.csr_array(matrix)
            return cls(kind, bool((rows[1:] != rows[:-1]).nnz), np.empty(0, np.int64))
        values = dense(matrix)
        whole = _spread(values.min(0), values.max(0), 1e-5 if perslay else 1e-12)
        new = cls(kind, bool(whole.any()), np.flatnonzero(whole))
        if not new.varies:
            return new
        if not perslay:
            low, new.median, high = np.quantile(values[:, new.columns], (0.05, 0.5, 0.95), axis=0)
            central = _spread(low, high, 1e-12)
            new.span = np.where(central > 0, central, whole[new.columns])
        values = new._tamed(values)
        new.mean = values.mean(0)
        if kind == "linear":
            new.deviation = values.std(0) * np.sqrt(len(new.columns))
            return new
        variance = (values if perslay else values.clip(-2, 2)).var(0)
        # Without the floor, a column that is almost always the same would count as much as any other.
        deviation = np.sqrt(variance + 0.1 * variance.mean())
        distances = pdist(values[:: 1 + len(values) // 256] / deviation)
        apart = distances[distances > 1e-3]
        new.deviation = deviation * (np.median(apart) if len(apart) else np.sqrt(len(new.columns)))
        return new

    def _tamed(self, values: Array) -> Array:
        values = values[:, self.columns]
        if self.median is None:
            return values
        values = (values - self.median) / self.span
        return np.arcsinh(values) if self.kind == "distance" else values.clip(-_FAR, _FAR)

    def transform(self, matrix: Matrix) -> Matrix:
        if self.kind == "overlap":
            rows = sp.csr_array(matrix)
            # The negative part of a column is a column of its own.
            index = np.int32 if 2 * rows.shape[1] < 2**31 else np.int64
            columns = 2 * rows.indices.astype(index) + (rows.data < 0)
            values = np.abs(rows.data).clip(max=1e30).astype(np.float32)
            return sp.csr_array((values, columns, rows.indptr), shape=(rows.shape[0], 2 * rows.shape[1]))
        if not self.varies:
            return np.empty((matrix.shape[0], 0), np.float32)
        values = (self._tamed(dense(matrix)) - self.mean) / self.deviation
        return values.clip(-_FAR, _FAR).astype(np.float32)


@lean_kernel
def _add_minima(rows: tuple[Array, Array, Array], columns: tuple[Array, Array, Array], out: Array) -> None:
    """Add the sum of minima of each row of a CSR matrix with each row of a CSC matrix."""
    (starts, places, values), (other_starts, others, other_values) = rows, columns
    for row in range(len(out)):
        for entry in range(starts[row], starts[row + 1]):
            value, place = values[entry], places[entry]
            for match in range(other_starts[place], other_starts[place + 1]):
                out[row, others[match]] += min(value, other_values[match])


def _parts(matrix: sp.csr_array | sp.csc_array) -> tuple[Array, Array, Array]:
    """Return new arrays of fixed types, so that the kernel is compiled once."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data.astype(np.float64)


def _minima(matrix: Matrix, columns: tuple[Array, Array, Array], size: int) -> Array:
    """Return the sums of minima, on as many threads as torch has. joblib would take too long to start."""
    (starts, *entries), out = _parts(matrix), np.zeros((matrix.shape[0], size))

    def add(first: int) -> None:
        _add_minima((starts[first:], *entries), columns, out[first : first + _THREAD_ROWS])

    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        list((pool.map if len(out) > _THREAD_ROWS else map)(add, range(0, len(out), _THREAD_ROWS)))
    return out


class Reference:
    """Samples with which others are compared, as one matrix of vectors for each group."""

    def __init__(self, kinds: list[str], vectors: list[Matrix], device: str) -> None:
        self.kinds, self.device, self.size = kinds, device, vectors[0].shape[0]
        self._held = [
            _parts(sp.csc_array(part)) if kind == "overlap" else self.tensor(part)
            for kind, part in zip(kinds, vectors)
        ]
        self._norms = [self._norm(part) for part in vectors]

    def tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float64, device=self.device)

    def _norm(self, part: Matrix) -> Tensor:
        if isinstance(part, np.ndarray):
            return self.tensor(np.einsum("ij,ij->i", part, part, dtype=np.float64))
        return self.tensor(part.astype(np.float64).sum(1))

    def chunks(self, vectors: list[Matrix]) -> Iterator[Tensor]:
        """Yield `compare` for runs of the samples, in bounded memory."""
        widths = [part.shape[1] for part in vectors if isinstance(part, np.ndarray)]
        step = max(_CHUNK_VALUES // max([self.size, *widths]), 16)
        for start in range(0, vectors[0].shape[0], step):
            yield self.compare([part[start : start + step] for part in vectors])

    def compare(self, vectors: list[Matrix]) -> Tensor:
        """Return the similarities, of shape (n_groups + 1, n_samples, size).

        The last is the square of the mean of those that lie between 0 and 1. It holds the product
        of any two, and so lets the effect of one group depend on another.
        """
        shape = (vectors[0].shape[0], self.size)
        out = torch.zeros((len(vectors) + 1, *shape), dtype=torch.float64, device=self.device)
        for kind, part, held, norms, result in zip(self.kinds, vectors, self._held, self._norms, out):
            if kind == "overlap":
                result.copy_(torch.from_numpy(_minima(part, held, self.size)))  # type: ignore[arg-type]
                maxima = (self._norm(part)[:, None] + norms).sub_(result)
                result.div_(maxima).nan_to_num_(1.0)  # Two empty rows are equal.
            else:
                torch.mm(self.tensor(part), held.T, out=result)  # type: ignore[union-attr]
            if kind == "distance":
                result.mul_(-2).add_(norms + _SMOOTHING).add_(self._norm(part)[:, None])
                result.clamp_(min=_SMOOTHING).sqrt_().neg_().exp_()
            if kind != "linear":
                out[-1].add_(result, alpha=1 / (len(self.kinds) - self.kinds.count("linear")))
        out[-1].square_()
        return out
