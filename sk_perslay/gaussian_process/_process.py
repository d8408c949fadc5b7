"""The record of a fitted process, which predictions, intervals, neighbours and explanations ask."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
import torch
from torch import Tensor

from .._core.arrays import Array
from ._left_out import distances
from ._posterior import Basis, Exact, OnLandmarks, precision_for
from ._reference import Reference, Vectors, as_array, take
from .similarities import Matrix, Similarity


@dataclass(eq=False)
class Solution:
    """The targets that share their weights and penalty.

    A score is the mixed similarities to the support times ``dual``, plus ``offsets``, for each of
    ``outputs``. ``noise`` has a column for each of ``targets``, and is infinite where one is unknown.
    ``nearest`` has each sample's distance to its nearest other one, in order.
    """

    targets: list[int]
    outputs: Array
    weights: Array
    penalty: float
    dual: Array
    offsets: Array | float = 0.0
    noise: Array | None = None
    nearest: Array | None = None
    shrinkage: Array | None = None


def _packed(part: Matrix) -> Any:
    """Counts are small, and so are the gaps between their columns: they compress well."""
    if isinstance(part, np.ndarray):
        return part
    gaps = np.diff(part.indices, prepend=0).astype(np.int32)
    planes = np.r_[gaps, part.data.view(np.int32)].astype("<i4").view(np.uint8).reshape(-1, 4).T
    entries = np.frombuffer(zlib.compress(planes.tobytes(), 1), np.uint8)
    return {"entries": entries, "starts": part.indptr, "shape": list(map(int, part.shape))}


def _unpacked(part: Any) -> Matrix:
    if not isinstance(part, dict):
        return part
    planes = np.frombuffer(zlib.decompress(part["entries"].tobytes()), np.uint8).reshape(4, -1)
    gaps, values = planes.T.copy().view("<i4").astype(np.int32).reshape(2, -1)
    arrays = (values.view(np.float32).copy(), gaps.cumsum(dtype=np.int32), np.array(part["starts"]))
    matrix = sp.csr_array(arrays, shape=tuple(part["shape"]))
    matrix.check_format()
    return matrix


@dataclass(eq=False)
class Process:
    """A Gaussian process, fitted to some targets. Its methods take one matrix of vectors for each group.

    ``vectors`` are those of the distinct samples of the support, and ``of_support`` says which of
    them each row of the support is. No matrix of samples by samples is stored: the first question
    for variances factorises it again.
    """

    similarities: list[Similarity]
    vectors: list[Matrix]
    of_support: Array
    mean: Array
    solutions: list[Solution]
    device: str = "cpu"
    _kept: dict[Any, Any] = field(default_factory=dict, repr=False)

    def move(self, device: str) -> None:
        self.device, self._kept = device, {}

    @property
    def reference(self) -> Reference:
        if "reference" not in self._kept:
            self._kept["reference"] = Reference(self.similarities, self.vectors, self.device)
        return self._kept["reference"]

    @property
    def n_targets(self) -> int:
        return sum(len(solution.targets) for solution in self.solutions)

    def of_targets(self, name: str) -> Array:
        """Return a field of each target's solution."""
        found = {target: getattr(part, name) for part in self.solutions for target in part.targets}
        return np.array([found[target] for target in range(len(found))])

    def _mixed(self, vectors: Vectors, mixtures: Array) -> Iterator[tuple[slice, Tensor, Tensor, Tensor]]:
        """Yield runs of samples, their similarities to the support, and both sides' to themselves."""
        reference = self.reference
        own, held = mixtures @ reference.diagonal(vectors), reference.tensor(mixtures @ reference.own)
        for rows, mixed in reference.mixed(vectors, mixtures):
            yield rows, mixed, reference.tensor(own[:, rows]), held

    def scores(self, vectors: Vectors, *, variances: bool = False) -> tuple[Array, ...]:
        """Return the centred mean of each output, and for each target the distance to the nearest sample.

        With ``variances``, a third array has each target's for a new measurement, up to a factor.
        """
        n_samples, tensor = vectors[0].shape[0], self.reference.tensor
        scores, (nearest, doubts) = (
            np.empty((n_samples, len(self.mean))),
            np.empty((2, n_samples, self.n_targets)),
        )
        for rows, *parts in self._mixed(vectors, np.array([part.weights for part in self.solutions])):
            for solution, mixed, own, held in zip(self.solutions, *parts):
                scores[rows, solution.outputs] = as_array(mixed @ tensor(solution.dual)) + solution.offsets
                if solution.noise is not None:
                    held = held + tensor(np.where(np.isinf(solution.noise).all(1), np.inf, 0))
                squares = torch.add(held, mixed, alpha=-2).amin(1) + own
                nearest[rows, solution.targets] = as_array(squares.clamp_(min=0).sqrt_())[:, None]
                if variances:
                    doubts[rows, solution.targets] = self._variances(solution, mixed, own)
        return (scores, nearest, doubts) if variances else (scores, nearest)

    def familiarity(self, nearest: Array) -> Array:
        """Return the share of the samples that lie at least as far from their nearest other one."""
        shares = [
            1 - np.searchsorted(solution.nearest, nearest[:, target] - 1e-6) / len(solution.nearest)
            for solution in self.solutions
            for target in solution.targets
            if solution.nearest is not None
        ]
        return np.mean(shares, 0)

    def neighbours(self, vectors: Vectors, count: int) -> tuple[Array, Array]:
        """Return the distances to the nearest rows of the support, and their places in it."""
        found, columns = [], self.reference.index(self.of_support)
        for _, mixed, own, held in self._mixed(vectors, self.of_targets("weights").mean(0)[None]):
            apart = distances(mixed[0], own[0], held[0]).index_select(1, columns)
            found.append([as_array(part) for part in apart.topk(count, largest=False)])
        lengths, places = map(np.vstack, zip(*found))
        return lengths, places

    def _posterior(self, solution: Solution, known: Array, own: Array) -> Exact:
        """Factorise again the covariance of the ``known`` samples, which have the noise ``own``."""
        reference = Reference(self.similarities, take(self.vectors, known), self.device)
        noise = reference.tensor(own)
        if solution.shrinkage is None:
            total = (solution.weights @ reference.own).sum() / own.min()
            (gram,) = reference.grams(solution.weights[None], precision_for(len(own), total, self.device))
            return Exact(gram, noise)
        shrinkage = torch.tensor(solution.shrinkage, device=self.device)
        (gram,), size = reference.grams(solution.weights[None], shrinkage.dtype), len(shrinkage)
        return OnLandmarks(gram, noise, Basis(gram[:size, :size], noise[:size], shrinkage))

    def _posteriors(self, solution: Solution) -> list[tuple[Array, Array, Exact]]:
        """Return, for each pattern of gaps, its targets, its known samples and their posterior."""
        if solution not in self._kept:
            assert solution.noise is not None
            patterns, kinds = np.unique(np.isfinite(solution.noise.T), axis=0, return_inverse=True)
            self._kept[solution] = [
                (targets, known, self._posterior(solution, known, solution.noise[known, targets[0]]))
                for kind, known in enumerate(map(np.flatnonzero, patterns))
                for targets in [np.flatnonzero(kinds == kind)]
            ]
        return self._kept[solution]

    def prepare(self, *, variances: bool) -> None:
        """Make now what the questions would make on first use, so that threads can ask them at once."""
        self._kept["reference"] = self.reference
        for solution in self.solutions if variances else ():
            self._posteriors(solution)

    def _variances(self, solution: Solution, similarities: Tensor, own: Tensor) -> Array:
        variances = np.empty((len(own), len(solution.targets)))
        for targets, known, posterior in self._posteriors(solution):
            explained = posterior.explained(similarities.index_select(1, self.reference.index(known)))
            variances[:, targets] = as_array((own - explained).clamp_(min=0))[:, None]
        return variances + solution.penalty

    def credit(self, ends: list[Array], slopes: Array, rows: list[Array]) -> list[Array]:
        """Split the change of ``scores @ slopes`` from a first sample to a second among each group's columns.

        ``ends`` has the two samples' vectors, and ``rows`` the second's columns. It is the chain
        rule with secants in place of derivatives, and so exact.
        """
        similarities = as_array(self.reference.compare(self.as_vectors(ends)))
        weights = np.sum(
            [np.outer(part.weights, part.dual @ slopes[part.outputs]) for part in self.solutions], 0
        )
        through_square = weights[-1] * np.sqrt(similarities[-1]).sum(0)
        weights = weights[:-1] + np.outer(self.reference.interacting, through_square)
        parts = zip(self.similarities, self.vectors, ends, similarities, weights, rows)
        return [kind.credit(*arguments) for kind, *arguments in parts]

    def as_vectors(self, parts: list[Array]) -> list[Matrix]:
        """Return dense rows in the form of each group's vectors."""
        return [sp.csr_array(part) if sp.issparse(held) else part for part, held in zip(parts, self.vectors)]

    def to_state(self) -> dict[str, Any]:
        """Return arrays and builtins, for all but the similarities."""
        return {
            "vectors": list(map(_packed, self.vectors)),
            "solutions": [dict(vars(solution)) for solution in self.solutions],
            **{name: getattr(self, name) for name in ("of_support", "mean")},
        }

    @classmethod
    def from_state(cls, state: dict[str, Any], similarities: list[Similarity]) -> Self:
        vectors = list(map(_unpacked, state["vectors"]))
        solutions = [Solution(**solution) for solution in state["solutions"]]
        return cls(similarities, vectors, state["of_support"], state["mean"], solutions)
