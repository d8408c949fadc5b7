"""The similarity of counts: the sum of minima over the sum of maxima."""

from typing import Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from ..._core.arrays import Array, owners
from .._overlaps import Overlaps
from ._base import Comparison, Matrix, Similarity


class Overlap(Similarity):
    """The negative part of a column is a column of its own. Two empty rows are equal."""

    name = "overlap"

    @classmethod
    def fit(cls, matrix: Matrix, *, one_unit: bool = False) -> Self:
        rows = sp.csr_array(matrix)
        return cls(bool(np.ptp(np.diff(rows.indptr)) or (rows[1:] != rows[:-1]).nnz))

    def scale(self, matrix: Matrix) -> Matrix:
        rows = sp.csr_array(matrix)
        index = np.int32 if max(2 * rows.shape[1], rows.nnz) < 2**31 else np.int64
        columns = 2 * rows.indices.astype(index) + (rows.data < 0)
        values = np.abs(rows.data).clip(max=1e30).astype(np.float32)
        shape = (rows.shape[0], 2 * rows.shape[1])
        return sp.csr_array((values, columns, rows.indptr.astype(index)), shape=shape)

    def unscale(self, vector: Array, width: int) -> Array:
        return vector[::2] - vector[1::2]

    def against(self, held: Matrix, device: str) -> Comparison:
        overlaps = Overlaps(held)

        def compare(vectors: Matrix, out: Tensor) -> None:
            found = out if device == "cpu" else torch.empty(out.shape, dtype=out.dtype, device="cpu")
            overlaps.write(vectors, found.numpy(), torch.get_num_threads())
            if found is not out:
                out.copy_(found.to(device=device))

        return compare

    def credit(self, held: Matrix, ends: Array, similarities: Array, weights: Array, row: Array) -> Array:
        # The similarity is minima / maxima, where maxima = both totals - minima.
        (start, end), rows = ends, sp.csr_array(held, dtype=np.float64)
        maxima = (ends.sum(1)[:, None] + rows.sum(1)) / (1 + similarities)
        # Two empty rows have no maxima. They count as equal, and the other end as wholly unlike.
        inverse = 1 / np.where(maxima > 0, maxima, maxima[::-1]).clip(1e-300)
        by_total = (similarities * inverse[::-1]).mean(0)
        by_total = np.where(maxima.all(0), by_total, 2 * by_total)
        by_minima = weights * (inverse.mean(0) + by_total)
        gained = np.minimum(end[rows.indices], rows.data) - np.minimum(start[rows.indices], rows.data)
        gained = np.bincount(rows.indices, by_minima[owners(rows.indptr)] * gained, len(end))
        credit = gained - weights @ by_total * (end - start)
        return credit[::2] + credit[1::2]
