"""Compare samples with held ones, in all groups at once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from .._core.arrays import Array
from .similarities import Matrix, Similarity

Vectors = Sequence[Matrix]

_CHUNK_ROWS = 128


def take(vectors: Vectors, rows: Array | slice) -> list[Matrix]:
    return [part[rows] for part in vectors]


def as_array(tensor: Tensor) -> Array:
    return tensor.cpu().numpy()


class Reference:
    """Samples with which others are compared, as one matrix of vectors for each group.

    After the groups' similarities comes one more, the square of the mean of the bounded ones. It
    holds the product of any two, and so lets the effect of one group depend on another.
    """

    def __init__(self, similarities: Sequence[Similarity], vectors: Vectors, device: str) -> None:
        self.similarities, self.vectors, self.device = similarities, vectors, device
        self.size: int = vectors[0].shape[0]
        self._comparisons = [kind.against(part, device) for kind, part in zip(similarities, vectors)]
        bounded = np.array([kind.bounded for kind in similarities])
        self.interacting = bounded / max(bounded.sum(), 1)

    def tensor(self, values: Array) -> Tensor:
        return torch.tensor(values, dtype=torch.float64, device=self.device)

    def index(self, rows: Array) -> Tensor:
        return torch.tensor(rows, dtype=torch.int64, device=self.device)

    def diagonal(self, vectors: Vectors) -> Array:
        """Return each sample's similarities to itself, of shape (n_groups + 1, n_samples)."""
        own = np.array([kind.diagonal(part) for kind, part in zip(self.similarities, vectors)])
        return np.vstack([own, (self.interacting @ own) ** 2])

    @cached_property
    def own(self) -> Array:
        return self.diagonal(self.vectors)

    def compare(self, vectors: Vectors, out: Tensor | None = None) -> Tensor:
        """Return the similarities, of shape (n_groups + 1, n_samples, size)."""
        if out is None:
            shape = (len(vectors) + 1, vectors[0].shape[0], self.size)
            out = torch.empty(shape, dtype=torch.float64, device=self.device)
        for comparison, part, result in zip(self._comparisons, vectors, out):
            comparison(part, result)
        torch.mm(self.tensor(self.interacting[None]), out[:-1].flatten(1), out=out[-1].view(1, -1))
        out[-1].square_()
        return out

    def _runs(self, vectors: Vectors, lower: bool) -> Iterator[tuple[slice, Tensor]]:
        """Yield `compare` for runs of the samples, each in the memory of the last.

        With ``lower`` the samples are the held ones, and a run is compared with none that come after it.
        """
        n_samples, n_kinds = vectors[0].shape[0], len(vectors) + 1
        length = n_kinds * min(_CHUNK_ROWS, n_samples) * self.size
        space = torch.empty(length, dtype=torch.float64, device=self.device)
        for start in range(0, n_samples, _CHUNK_ROWS):
            rows = slice(start, min(start + _CHUNK_ROWS, n_samples))
            shape = (n_kinds, rows.stop - start, rows.stop if lower else self.size)
            yield rows, self.compare(take(vectors, rows), space[: np.prod(shape)].view(shape))

    def mixed(self, vectors: Vectors, mixtures: Array, lower: bool = False) -> Iterator[tuple[slice, Tensor]]:
        """Yield runs of the samples, and their weighted sums of similarities for each row of ``mixtures``."""
        weights = self.tensor(mixtures)
        return ((rows, torch.tensordot(weights, part, 1)) for rows, part in self._runs(vectors, lower))

    def among_held(self) -> Tensor:
        """Return `compare` for the held samples, in half the time."""
        out = torch.empty(
            (len(self.vectors) + 1, self.size, self.size), dtype=torch.float64, device=self.device
        )
        _fill_symmetric(out, self._runs(self.vectors, lower=True))
        return out

    def grams(self, mixtures: Array, dtype: torch.dtype) -> list[Tensor]:
        """Return the held samples' matrix of similarities under each mixture."""
        grams = [torch.empty((self.size, self.size), dtype=dtype, device=self.device) for _ in mixtures]
        _fill_symmetric(grams, self.mixed(self.vectors, mixtures, lower=True))
        return grams


def _fill_symmetric(matrices: Iterable[Tensor], runs: Iterator[tuple[slice, Tensor]]) -> None:
    for rows, parts in runs:
        for matrix, part in zip(matrices, parts):
            matrix[rows, : rows.stop] = part
            matrix[: rows.start, rows] = matrix[rows, : rows.start].T
