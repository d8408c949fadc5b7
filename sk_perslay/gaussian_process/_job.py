"""Solve for the targets that share one factorisation, and predict their training samples left out."""

from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from .._core.arrays import Array
from ._evidence import Hyperparameters
from ._left_out import Inverse, LeftOut, Neighbours, leave_out
from ._outliers import gross_outliers
from ._posterior import Basis, Exact, OnLandmarks, least_noise
from ._process import Solution
from ._reference import Reference, Vectors, as_array, take
from ._samples import Target

# The expected squares of the factors by which a dozen or more targets correct one, added up.
_SHARING = 0.27
# A smaller support holds too few of a common class to calibrate on, so as many other samples help.
_FEW = 2048


@dataclass(eq=False)
class Job:
    """Targets with the same weights. They are solved on the ``members`` of the support that any knows."""

    numbers: list[int]
    targets: list[Target]
    learnt: Hyperparameters
    support: Reference

    def __post_init__(self) -> None:
        self.samples, learnt, size = self.targets[0].samples, self.learnt, self.support.size
        self.averaging = float(
            np.mean([part.averaging(learnt.amplitude * learnt.penalty) for part in self.targets])
        )
        counts = np.sum([target.known for target in self.targets], 0)
        precisions = np.sum([target.precisions(self.averaging) for target in self.targets], 0)
        self.noise = np.divide(
            learnt.penalty * counts, precisions, out=np.full(len(counts), np.inf), where=counts > 0
        )
        self.variances = learnt.weights @ self.support.own
        self.noise[:size] = np.maximum(self.noise[:size], least_noise(self.variances, len(self.samples)))
        self.members = np.flatnonzero(counts[:size])
        self.values = np.hstack([target.values for target in self.targets])
        self.outputs = np.split(
            np.arange(self.values.shape[1]), np.cumsum([len(t.mean) for t in self.targets])[:-1]
        )
        self.basis: Basis | None = None

    def project(self, gram: Tensor, run: Array, similarities: Tensor, variances: Array) -> None:
        """Take in a run of the samples beyond the support, with their similarities to the basis."""
        tensor, index = self.support.tensor, self.support.index
        chosen, known = self.members[self.members < self.samples.n_basis], np.isfinite(self.noise[run])
        if self.basis is None:
            self.basis = Basis(gram[: len(chosen), : len(chosen)], tensor(self.noise[chosen]))
        if not known.all() or len(chosen) < similarities.shape[1]:
            similarities = similarities[index(np.flatnonzero(known))[:, None], index(chosen)]
        variances, run = variances[known], run[known]
        noise = np.maximum(self.noise[run], least_noise(variances, len(self.samples)))
        self.basis.add(similarities, tensor(variances), tensor(self.values[run]), tensor(noise))

    def solve(
        self, gram: Tensor, vectors: Vectors, outputs: Array
    ) -> tuple[Solution, list[LeftOut], list[Array]]:
        """Use up ``gram``. Return the solution, and each target's left-out predictions and outliers."""
        members, learnt, real = self.members, self.learnt, self.targets[0].real
        groups = np.arange(len(members))
        if self.samples.groups is not None and np.ptp(self.samples.groups[members]):
            groups = self.samples.groups[members]  # A single group could not be left out.
        neighbours = Neighbours.of(gram, groups)
        noise = self.support.tensor(self.noise[members])
        posterior = Exact(gram, noise) if self.basis is None else OnLandmarks(gram, noise, self.basis)
        without_gaps = posterior.dual(self.support.tensor(self.values[members]))
        whole = posterior.inverse()
        duals, scores, variances, redundancies, outliers = [], [], [], [], []
        for target, own in zip(self.targets, self.outputs):
            inverse = Inverse(whole, target.known[members])
            dual, missed = inverse.with_gaps(without_gaps[:, own[0] : own[-1] + 1])
            residuals, doubts, distances = leave_out(inverse, dual, neighbours)
            duals.append(dual)
            scores.append(target.values[members] - residuals - missed)
            variances.append(doubts)
            redundancies.append(neighbours.redundancy(residuals[-1]))
            outliers.append(
                gross_outliers(target, members, inverse, dual, residuals[0]) if real else np.empty(0, int)
            )
        coefficients = np.zeros((self.support.size, self.values.shape[1]))
        coefficients[members] = as_array(posterior.coefficients(torch.hstack(duals)))

        # The other samples say more of the basis than of a new sample, so it is not rated.
        rated = members >= min(self.samples.n_basis, members[-1])
        samples, found = members[rated], [np.dstack(scores), np.dstack(variances), distances]
        found = [part[:, rated] for part in found]
        if self.basis is not None and not real and self.support.size < _FEW:
            samples, found = self._with_others(samples, found, vectors, coefficients)
        mixing, offsets = self._mixing(samples, found[0][0])
        left_out = []
        for place, (target, own) in enumerate(zip(self.targets, self.outputs)):
            parts = (found[0] @ mixing[:, own] + offsets[own], found[1][..., place], found[2])
            predictions = LeftOut.of(target, samples, *parts, learnt.penalty, self.averaging)
            left_out.append(replace(predictions, redundancy=redundancies[place]))
        scales = np.concatenate([np.full(len(target.mean), target.scale) for target in self.targets])
        known = np.column_stack([target.known for target in self.targets])
        solution = Solution(
            targets=self.numbers,
            outputs=outputs,
            weights=learnt.weights,
            penalty=learnt.penalty,
            dual=coefficients @ mixing * scales,
            offsets=offsets * scales,
            noise=np.where(known, self.noise[:, None], np.inf)[: self.support.size],
            nearest=np.sort(np.nan_to_num(neighbours.distances[:, 0], posinf=0)),
            shrinkage=as_array(self.basis.shrinkage) if self.basis is not None and real else None,
        )
        self.basis = None
        return solution, left_out, outliers

    def _with_others(
        self, samples: Array, found: list[Array], vectors: Vectors, dual: Array
    ) -> tuple[Array, list[Array]]:
        """Add samples beyond the support, which barely move their own scores. No neighbours are left out."""
        others = self.support.size + np.flatnonzero(np.isfinite(self.noise[self.support.size :]))[:_FEW]
        if not len(others):
            return samples, found
        vectors, weights = take(vectors, self.samples.first_rows[others]), self.learnt.weights
        mixed = np.vstack([as_array(part[0]) for _, part in self.support.mixed(vectors, weights[None])])
        squares = (weights @ self.support.own - 2 * mixed)[:, self.members].min(1)
        squares += weights @ self.support.diagonal(vectors)
        added = (mixed @ dual, np.ones((len(others), len(self.targets))), np.sqrt(squares.clip(0)))
        return np.r_[samples, others], [np.concatenate([old[0], new])[None] for old, new in zip(found, added)]

    def _mixing(self, samples: Array, scores: Array) -> tuple[Array, Array]:
        """Return the matrix and the offsets by which the left-out scores fit the targets best.

        Related targets correct each other's scores. And a support that favours a rare class favours
        it in the scores too, which this undoes.
        """
        mixing, offsets = np.eye(scores.shape[1]), np.zeros(scores.shape[1])
        if len(self.targets) == 1 and (self.basis is None or self.targets[0].real):
            return mixing, offsets
        prior = _SHARING / max(len(self.targets), 12)
        for target, own in zip(self.targets, self.outputs):
            if (weights := target.standing(samples, self.averaging)).any():
                errors = target.values[samples] - scores[:, own]
                centred = scores - np.average(scores, 0, weights)
                ridge = np.average((errors**2).mean(1), weights=weights) / prior + 1e-12
                normal = centred.T * weights @ centred + ridge * np.eye(len(mixing))
                change = np.linalg.solve(normal, centred.T * weights @ errors)
                mixing[:, own] += change
                offsets[own] = np.average(errors - scores @ change, 0, weights)
        return mixing, offsets
