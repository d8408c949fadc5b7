"""Fit a process: choose the support, learn the weights, solve, and leave samples out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from tqdm.auto import tqdm

from .._core.arrays import Array, to_offsets
from ._evidence import Hyperparameters
from ._left_out import Inverse, LeftOut, Neighbours, leave_out
from ._outliers import gross_outliers
from ._posterior import Basis, Exact, Noise, OnLandmarks, least_noise, precision_for
from ._process import Process, Solution
from ._reference import Reference, Vectors, as_array, take
from ._samples import Samples, Target
from ._weighing import Weighing
from .similarities import Similarity

# Targets with at most this share unknown are solved through the inverse for all samples.
_MOST_GAPS = 1 / 3
_GRAM_BYTES = 2**31
_RUN = 2048
# The support holds this share of the real targets, the most extreme, in any case: outliers are found there.
_EXTREME = 0.01


class Findings(NamedTuple):
    """What a fit found for one target. ``row_weights`` count copies for what they say."""

    left_out: LeftOut
    row_weights: Array
    error: float
    group_errors: Array
    outliers: Array


@dataclass(eq=False)
class _Task:
    """Some targets with one factorisation, on the ``samples`` of the support that any of them knows."""

    numbers: list[int]
    learnt: Hyperparameters
    averaging: float
    noise: Array
    samples: Array
    basis: Basis | None = None


def _extremes(values: Array, known: Array) -> Array:
    away = np.abs(values[:, 0] - np.median(values[known]))
    return away > np.quantile(away[known], 1 - _EXTREME)


@dataclass(eq=False)
class Fit:
    """The fit of targets on ``vectors``.

    ``columns`` has a matrix for each target, with one column if it is real and else one for each
    class. ``weights`` has a column for each target, with 0 where it is unknown.
    """

    similarities: list[Similarity]
    vectors: Vectors
    columns: Sequence[Array]
    weights: Array
    groups: Array | None
    real: bool
    n_landmarks: int
    seed: int
    verbose: bool = False

    def run(self, device: str) -> tuple[Process, Array, list[Findings]]:
        """Return the process, the rows of its support, and the findings for each target."""
        self._device = device
        rng, known = np.random.default_rng(self.seed), self.weights > 0
        classes = [
            _extremes(*pair) if self.real else pair[0].argmax(1) for pair in zip(self.columns, known.T)
        ]
        strata = np.where(known, np.column_stack(classes), -1)
        samples = self._samples = Samples.of(self.vectors, strata, self.groups, self.n_landmarks, rng)
        self._targets = [Target(samples, *parts) for parts in zip(self.columns, self.weights.T, strata.T)]
        self._support = self._reference(np.arange(samples.n_support))
        solutions, findings = [], {}
        self._weighing = Weighing(self._targets, self._reference, rng)
        tasks = [task for pair in self._shown(self._weighing, "fitting") for task in self._tasks(*pair)]
        for task, gram in self._shown(self._grams(tasks), "solving", total=len(tasks)):
            solution, found = self._solve(task, gram)
            del gram
            solutions.append(solution)
            findings.update(zip(task.numbers, found))
        groups = None if samples.groups is None else samples.groups[: samples.n_support]
        mean = np.hstack([target.mean for target in self._targets])
        held, of_support = list(self._support.vectors), samples.of_rows[samples.support]
        process = Process(self.similarities, held, of_support, groups, mean, solutions, device)
        return process, samples.support, [findings[number] for number in range(len(findings))]

    def _shown(self, items: Iterable[Any], description: str, **options: Any) -> Iterable[Any]:
        return tqdm(items, description, unit="part", **options) if self.verbose else items

    def _reference(self, samples: Array) -> Reference:
        return Reference(
            self.similarities, take(self.vectors, self._samples.first_rows[samples]), self._device
        )

    def _tasks(self, numbers: list[int], learnt: Hyperparameters) -> Iterator[_Task]:
        """Split the targets by their gaps. Beyond the support, a factorisation serves one pattern only."""
        n_support, sets = self._samples.n_support, dict[bytes, list[int]]()
        for number in numbers:
            known = self._targets[number].known
            alike = not self._samples.n_basis and 1 - known.mean() <= _MOST_GAPS
            sets.setdefault(b"" if alike else known.tobytes(), []).append(number)
        for chosen in sets.values():
            targets = [self._targets[number] for number in chosen]
            averaging = np.mean([target.averaging(learnt.amplitude * learnt.penalty) for target in targets])
            counts = sum(target.known for target in targets)
            precisions = sum(target.precisions(averaging) for target in targets)
            noise = np.divide(
                learnt.penalty * counts, precisions, out=np.full(len(counts), np.inf), where=counts > 0
            )
            yield _Task(chosen, learnt, float(averaging), noise, np.flatnonzero(counts[:n_support]))

    def _grams(self, tasks: list[_Task]) -> Iterator[tuple[_Task, Tensor]]:
        """Yield each task's similarities. As many tasks as memory allows share one computation of them."""
        support, dtypes = self._support, set()
        for task in tasks:
            variances = support.tensor(task.learnt.weights @ support.own + task.learnt.in_group)
            noise = support.tensor(task.noise[: support.size])
            noise = torch.maximum(noise, least_noise(variances, len(self._samples)))
            task.noise[: support.size] = as_array(noise)
            dtypes.add(precision_for(variances * len(self._samples) / support.size, noise))
        dtype = torch.float64 if torch.float64 in dtypes else torch.float32
        step = max(_GRAM_BYTES // (support.size**2 * dtype.itemsize), 1)
        for batch in (tasks[start : start + step] for start in range(0, len(tasks), step)):
            grams = support.grams(np.array([task.learnt.weights for task in batch]), dtype)
            for place, task in enumerate(batch):
                if len(task.samples) < support.size:
                    index = support.index(task.samples)
                    grams[place] = grams[place][index[:, None], index]
            if self._samples.n_basis:
                self._project_rest(batch, grams)
            yield from ((task, grams.pop(0)) for task in batch)

    def _values(self, task: _Task, samples: Array) -> Tensor:
        return self._support.tensor(
            np.hstack([self._targets[number].values[samples] for number in task.numbers])
        )

    def _project_rest(self, tasks: list[_Task], grams: list[Tensor]) -> None:
        """Give each task the basis through which it sees the samples beyond the support."""
        reference = self._reference(np.arange(self._samples.n_basis))
        mixtures, tensor = np.array([task.learnt.weights for task in tasks]), reference.tensor
        members = [task.samples[task.samples < reference.size] for task in tasks]
        for task, gram, chosen in zip(tasks, grams, members):
            task.basis = Basis(gram[: len(chosen), : len(chosen)], tensor(task.noise[chosen]))
        rest = np.arange(self._samples.n_support, len(self._samples))
        for run in self._shown(np.array_split(rest, -(-len(rest) // _RUN)), "projecting"):
            vectors = take(self.vectors, self._samples.first_rows[run])
            mixed = torch.cat([part.to(grams[0].dtype) for _, part in reference.mixed(vectors, mixtures)], 1)
            for task, similarities, own, chosen in zip(
                tasks, mixed, mixtures @ reference.diagonal(vectors), members
            ):
                assert task.basis is not None
                known = np.flatnonzero(np.isfinite(task.noise[run]))
                variances = tensor(own[known] + task.learnt.in_group)
                noise = torch.maximum(
                    tensor(task.noise[run[known]]), least_noise(variances, len(self._samples))
                )
                similarities = similarities[reference.index(known)[:, None], reference.index(chosen)]
                task.basis.add(similarities, variances, self._values(task, run[known]), noise)

    def _solve(self, task: _Task, gram: Tensor) -> tuple[Solution, list[Findings]]:
        samples, learnt, n_support = task.samples, task.learnt, self._samples.n_support
        groups = None if self._samples.groups is None else self._samples.groups[samples]
        # A single group cannot be left out.
        neighbours = Neighbours.of(
            gram, np.arange(len(samples)) if groups is None or not np.ptp(groups) else groups
        )
        noise = Noise(self._support.tensor(task.noise[samples]), groups, learnt.in_group)
        posterior = Exact(gram, noise) if task.basis is None else OnLandmarks(gram, noise, task.basis)
        whole, duals, findings, first = posterior.inverse(), [], [], 0
        for number in task.numbers:
            target = self._targets[number]
            outputs, inverse = slice(first, first + len(target.mean)), Inverse(whole, target.known[samples])
            dual = inverse.solution(
                self._support.tensor(target.values[samples]) - posterior.prior_mean(outputs)
            )
            duals.append(as_array(posterior.coefficients(dual, outputs)) * target.scale)
            findings.append(self._findings(task, number, inverse, dual, neighbours))
            first = outputs.stop
        starts = to_offsets([len(target.mean) for target in self._targets])
        known = np.column_stack([self._targets[number].known for number in task.numbers])
        solution = Solution(
            targets=task.numbers,
            outputs=np.concatenate([np.arange(*starts[number : number + 2]) for number in task.numbers]),
            weights=learnt.weights,
            penalty=learnt.penalty,
            dual=np.zeros((n_support, first)),
            in_group=learnt.in_group,
            noise=np.where(known, task.noise[:, None], np.inf)[:n_support],
            nearest=np.sort(neighbours.distances[:, 0]),
            shrinkage=as_array(task.basis.shrinkage) if task.basis is not None and self.real else None,
        )
        solution.dual[samples], task.basis = np.hstack(duals), None
        return solution, findings

    def _findings(
        self, task: _Task, number: int, inverse: Inverse, dual: Tensor, neighbours: Neighbours
    ) -> Findings:
        target, samples = self._targets[number], task.samples
        found, known = leave_out(inverse, dual, neighbours), target.known[samples]
        # The other samples say more of the basis than of a new sample, so it is not rated.
        rated = known & (samples >= self._samples.n_basis)
        rated = rated if rated.any() else known
        parts = (found[0][:, rated], found[1][:, rated], found[2][:, rated])
        left_out, error = LeftOut.of(target, samples[rated], parts, task.learnt.penalty, task.averaging)
        outliers = np.empty(0, int)
        if self.real:
            y, residuals = target.values[samples, 0], found[0][0, :, 0]
            for place in gross_outliers(inverse, as_array(dual)[:, 0], y, residuals, known):
                # Of a sample's copies, only those that miss by far.
                rows = np.flatnonzero((self._samples.of_rows == samples[place]) & (target.weights > 0))
                misses = np.abs(target.rows[rows, 0] - y[place] + residuals[place])
                outliers = np.r_[outliers, rows[misses > misses.max() / 2]]
        group_errors = self._weighing.group_errors[number]
        return Findings(left_out, target.row_weights(task.averaging), error, group_errors, np.sort(outliers))
