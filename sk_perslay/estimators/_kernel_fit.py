"""Fit the kernel head's targets, one after the other, on the vectors of the training samples."""

from collections.abc import Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from .._core.arrays import Array
from ..containers._features import Matrix
from . import _ridge
from ._similarities import Reference

# The weights are learned on at most two blocks of this many samples, and each group is rated on fewer.
_BLOCK = 900
_RATED = 500
_LANDMARK_CHUNK = 1024


def even_order(strata: Array, rng: np.random.Generator) -> Array:
    """Shuffle the rows so that any first part draws evenly from the classes of all targets.

    ``strata`` has a column of class numbers for each target. Rows with only -1 are left out.
    """
    rows = rng.permutation(np.flatnonzero((strata >= 0).any(1)))
    turn = np.full(len(rows), len(rows))
    for column in strata[rows].T:
        for stratum in np.unique(column[column >= 0]):
            members = np.flatnonzero(column == stratum)
            turn[members] = np.minimum(turn[members], np.arange(len(members)))
    return rows[turn.argsort(kind="stable")]


class TargetFit(NamedTuple):
    """``scores`` are the leave-one-out predictions for ``rows``, each of which stands for ``counts`` rows."""

    group_weights: Array
    group_errors: Array
    penalty: float
    mean: Array
    dual: Array
    rows: Array
    counts: Array
    scores: Array
    error: float


class KernelFit:
    """The training samples as vectors, of which the first ``reference.size`` are the reference."""

    def __init__(
        self, reference: Reference, vectors: list[Matrix], rng: np.random.Generator, verbose: bool
    ) -> None:
        self.reference, self.vectors, self.rng, self.verbose = reference, vectors, rng, verbose
        self.exact = reference.size == vectors[0].shape[0]
        self._tensor = reference.tensor

    def _of(self, rows: Array | slice) -> list[Matrix]:
        return [part[rows] for part in self.vectors]

    def _combined(self, rows: Array, weights: Tensor) -> Tensor:
        out, start = weights.new_empty((len(rows), self.reference.size)), 0
        for chunk in self.reference.chunks(self._of(rows)):
            out[start : (start := start + chunk.shape[1])] = _ridge.combine(chunk, weights)
        return out

    @cached_property
    def _all_similarities(self) -> list[Tensor]:
        return [chunk.float() for chunk in self.reference.chunks(self.vectors)]

    def _block(self, rows: Array, y: Array, weight: Array) -> tuple[Tensor, Tensor, Tensor]:
        vectors = self._of(rows)
        similarities = Reference(self.reference.kinds, vectors, self.reference.device).compare(vectors)
        centred = y[rows] - np.average(y[rows], 0, weight[rows])
        return similarities, self._tensor(centred), self._tensor(weight[rows])

    def fit(self, y: Array, weight: Array, strata: Array, *, alone: bool) -> TargetFit:
        """Fit one target. A sample of weight 0 is left out. Unless ``alone``, work is kept for the next."""
        rows = np.flatnonzero(weight)
        weight, counts = weight / weight[rows].mean(), np.ones(len(rows))
        mean = np.average(y[rows], 0, weight[rows])
        y = y - mean
        drawn = even_order(np.where(weight > 0, strata, -1)[:, None], self.rng)[: 2 * _BLOCK]
        parts = np.array_split(self.rng.permutation(drawn), -(-len(drawn) // _BLOCK))
        weights, penalty = _ridge.learn_weights([self._block(part, y, weight) for part in parts])
        similarities, *rated = self._block(drawn[:_RATED], y, weight)
        errors = np.array([_ridge.error_alone(similarity, *rated) for similarity in similarities])
        if self.exact:
            dual, scores = self._exactly(rows, y, penalty / weight[rows], weights, alone)
        else:
            dual, rows, counts, scores = self._on_landmarks(rows, y, weight / penalty, weights)
        error = _ridge.relative_error(scores, self._tensor(y[rows]), self._tensor(counts * weight[rows]))
        group_weights, solution, left_out = (tensor.cpu().numpy() for tensor in (weights, dual, scores))
        return TargetFit(group_weights, errors, penalty, mean, solution, rows, counts, left_out, error)

    def _exactly(
        self, rows: Array, y: Array, noise: Array, weights: Tensor, alone: bool
    ) -> tuple[Tensor, Tensor]:
        index = torch.tensor(rows, device=weights.device)
        if alone:
            gram = self._combined(rows, weights)
        else:
            gram = torch.cat([_ridge.combine(chunk, weights) for chunk in self._all_similarities])
            gram = gram.index_select(0, index).index_select(1, index).double()
        dual = weights.new_zeros(y.shape)
        dual[index], scores = _ridge.solve_exactly(gram, self._tensor(y[rows]), self._tensor(noise))
        return dual, scores

    def _on_landmarks(
        self, rows: Array, y: Array, precision: Array, weights: Tensor
    ) -> tuple[Tensor, Array, Array, Tensor]:
        def parts(chosen: Array, description: str) -> Iterable[Array]:
            runs = np.array_split(chosen, -(-len(chosen) // _LANDMARK_CHUNK))
            return tqdm(runs, description, unit="part", leave=False, disable=not self.verbose)

        def read(part: Array) -> tuple[Tensor, Tensor, Tensor]:
            return self._combined(part, weights), self._tensor(y[part]), 1 / self._tensor(precision[part])

        size = self.reference.size
        ridge = _ridge.LandmarkRidge(
            self._combined(np.arange(size), weights), map(read, parts(rows, "solving"))
        )
        # The landmarks hold the rare classes. As many of the other samples stand for all of those.
        landmarks, others = rows[rows < size], rows[rows >= size]
        some = self.rng.permutation(others)[:size]
        counts = np.r_[np.ones(len(landmarks)), np.full(len(some), len(others) / max(len(some), 1))]
        rows = np.r_[landmarks, some]
        scores = [
            ridge.leave_one_out(*read(part), torch.tensor(part, device=weights.device))
            for part in parts(rows, "leaving one out")
        ]
        return ridge.dual, rows, counts, torch.cat(scores)
