"""Predictions for training samples, as if the fit had seen neither them nor their nearest neighbours.

A new sample may lie farther from the training set than its members lie from each other. Leaving out
more and more neighbours shows what the model is worth at each distance. Every such prediction
follows from a block of one inverse.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from .._core.arrays import Array
from ._reference import as_array
from ._samples import Target

_NEIGHBOURS_OUT = (0, 3, 15)
_CHUNK_ROWS = 256


def distances(similarities: Tensor, own: Tensor, others: Tensor) -> Tensor:
    """Turn similarities into distances, given each side's similarities to itself."""
    return torch.add(others, similarities, alpha=-2).add_(own[:, None]).clamp_(min=0).sqrt_()


class Neighbours(NamedTuple):
    """For each sample its nearest ones outside its group, nearest first."""

    places: Array
    distances: Array
    groups: Array

    @classmethod
    def of(cls, gram: Tensor, groups: Array) -> Self:
        # In a small set, leaving out many would leave too little.
        count = min(_NEIGHBOURS_OUT[-1], (len(gram) - int(np.bincount(groups).max())) // 8) + 1
        own, labels, found = gram.diagonal(), torch.tensor(groups, device=gram.device), []
        for start in range(0, len(gram), _CHUNK_ROWS):
            rows = slice(start, start + _CHUNK_ROWS)
            apart = distances(gram[rows], own[rows], own).masked_fill_(
                labels[rows, None] == labels, torch.inf
            )
            found.append([as_array(part) for part in apart.topk(count, largest=False)])
        lengths, places = map(np.vstack, zip(*found))
        return cls(places, lengths.astype(np.float64), groups)

    def redundancy(self, residuals: Array) -> float:
        """Return how many samples say as much as one independent one, since relatives err alike."""
        in_groups = sum((np.bincount(self.groups, column) ** 2).sum() for column in residuals.T)
        nearby = (residuals[:, None] * residuals[self.places[:, : _NEIGHBOURS_OUT[1]]]).sum()
        return max(float((in_groups + nearby) / max((residuals**2).sum(), 1e-300)), 1.0)

    def sets(self) -> Iterator[tuple[Array, Array]]:
        """Yield groups of one size, as rows of members, with the neighbours of each group."""
        order = self.groups.argsort(kind="stable")
        sizes = np.bincount(self.groups)[self.groups[order]]
        for size in np.unique(sizes):
            members = order[sizes == size].reshape(-1, size)
            for part in np.array_split(members, -(-len(members) // _CHUNK_ROWS)):
                yield part, self.places[part[:, 0], :-1]


class Inverse:
    """The inverse covariance of the samples where a target is known, from that of more samples.

    So several targets with different gaps share one factorisation.
    """

    def __init__(self, whole: Tensor, known: Array) -> None:
        self._whole, self._unknown = whole, whole.new_tensor(~known)
        self._gaps = np.flatnonzero(~known)
        rows = whole.index_select(0, self.index(self._gaps))
        self._factor = torch.linalg.cholesky(rows.index_select(1, self.index(self._gaps)))
        self._lost = torch.linalg.solve_triangular(self._factor, rows, upper=False).T.contiguous()

    def index(self, places: Array) -> Tensor:
        return torch.tensor(places, dtype=torch.int64, device=self._whole.device)

    def with_gaps(self, dual: Tensor) -> tuple[Tensor, Array]:
        """Correct dual coefficients for which the gaps were filled. Also return how far the fillings miss."""
        lost = torch.linalg.solve_triangular(self._factor, dual[self.index(self._gaps)], upper=False)
        missed = np.zeros(dual.shape)
        missed[self._gaps] = as_array(torch.linalg.solve_triangular(self._factor.T, lost, upper=True))
        return ((dual - self._lost @ lost) * (1 - self._unknown[:, None])).double(), missed

    def column(self, place: int) -> Array:
        return as_array((self._whole[place] - self._lost @ self._lost[place]).double())

    def blocks(self, places: Array) -> Tensor:
        """Return the block of each row of ``places``. A sample that is unknown stands alone in it."""
        index = self.index(places)
        lost = self._lost.index_select(0, index.flatten()).unflatten(0, index.shape)
        blocks = self._whole[index[:, :, None], index[:, None]] - lost @ lost.mT
        return (blocks + torch.diag_embed(self._unknown[index])).double()


def leave_out(inverse: Inverse, dual: Tensor, neighbours: Neighbours) -> tuple[Array, Array, Array]:
    """Return the residuals, their variances, and the distances to the nearest sample that stayed in.

    Each has a first axis for the number of neighbours that were left out beside a sample's group.
    """
    levels = sorted({min(count, neighbours.places.shape[1] - 1) for count in _NEIGHBOURS_OUT})
    residuals = np.empty((len(levels), *dual.shape))
    variances, apart = np.empty((2, len(levels), len(dual)))
    for members, others in neighbours.sets():
        places, size = np.hstack([members, others]), members.shape[1]
        blocks, duals = inverse.blocks(places), dual[inverse.index(places)]
        for level, count in enumerate(levels):
            covariances = torch.linalg.inv_ex(blocks[:, : size + count, : size + count]).inverse[:, :size]
            residuals[level, members] = as_array(covariances @ duals[:, : size + count])
            variances[level, members] = as_array(covariances.diagonal(dim1=1, dim2=2))
            gone = (neighbours.places[members][..., None] == others[:, None, None, :count]).any(3)
            apart[level, members] = np.where(gone, np.inf, neighbours.distances[members]).min(2)
    return residuals, variances, apart


@dataclass(frozen=True)
class LeftOut:
    """Predictions for training ``rows``, each of which may come several times, at different ``distances``.

    The first ``n_plain`` left out no neighbours. ``values`` and ``scores`` are centred, and ``variances``
    are those of their differences, up to a factor. A prediction stands for ``shares`` of its row, and
    ``row_weights`` has the weight of every training row, with copies counted for what they say.
    ``redundancy`` is that of `Neighbours`.
    """

    rows: Array
    shares: Array
    scores: Array
    variances: Array
    distances: Array
    values: Array
    n_plain: int
    row_weights: Array
    redundancy: float = 1.0

    @classmethod
    def of(
        cls,
        target: Target,
        samples: Array,
        scores: Array,
        variances: Array,
        distances: Array,
        penalty: float,
        averaging: float,
    ) -> Self:
        """Carry what `leave_out` found for some ``samples`` to their rows."""
        rows, places, shares = target.rows_of(samples, averaging)
        own, n_plain, once = samples[places], len(rows), target.row_weights(averaging)
        scores, apart = scores[:, places], distances[:, places]
        latent = (variances[:, places] - penalty / target.precisions(averaging)[own]).clip(0)
        levels = [(rows, shares / len(scores), *level) for level in zip(scores, latent, apart)]

        # A new sample can be a copy of a training sample. Each copy shows that, with the others kept.
        copied = target.counts[own] > 1
        rows, own, before, doubt = rows[copied], own[copied], scores[0, copied], latent[0, copied]
        weights, means = target.weights[rows], target.values[own]
        kept = (target.totals[own] - weights).clip(1e-12)
        others = means + (weights / kept)[:, None] * (means - target.rows[rows])
        gain = doubt / (doubt + penalty * (averaging + (1 - averaging) * (target.counts[own] - 1)) / kept)
        after = before + gain[:, None] * (others - before)
        levels.append((rows, weights / once[rows], after, doubt * (1 - gain), np.zeros(len(rows))))

        rows, shares, scores, latent, apart = map(np.concatenate, zip(*levels))
        scores, values = scores * target.scale, target.rows[rows] * target.scale
        return cls(
            rows, shares, scores, latent + penalty / target.weights[rows], apart, values, n_plain, once
        )

    @property
    def error(self) -> float:
        """The squared error with no neighbours left out, over that of the mean."""
        plain = slice(self.n_plain)
        weights, values = (self.shares * self.row_weights[self.rows])[plain], self.values[plain]
        error, total = (weights @ (part**2).sum(1) for part in (self.scores[plain] - values, values))
        return float(error / total) if total > 0 else 1.0
