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
from ._job import Job
from ._left_out import LeftOut
from ._posterior import precision_for
from ._process import Process
from ._reference import Reference, Vectors, take
from ._samples import Samples, Target
from ._weighing import Weighing
from .similarities import Similarity

# Targets with at most this share unknown are solved through the inverse for all samples, if their
# penalty keeps that accurate.
_MOST_GAPS = 1 / 3
_NOISY = 1e-4
_GRAM_BYTES = 2**31
_RUN = 2048
# The support holds this share of the real targets, the most extreme, in any case: outliers are found there.
_EXTREME = 0.01


class Findings(NamedTuple):
    """What a fit found for one target."""

    left_out: LeftOut
    group_errors: Array
    outliers: Array


def _extremes(values: Array, known: Array) -> Array:
    away = np.abs(values[:, 0] - np.median(values[known]))
    return away > np.quantile(away[known], 1 - _EXTREME)


@dataclass(eq=False)
class Fit:
    """The fit of targets on ``vectors``.

    ``columns`` has a matrix for each target, with one column if it is real and else one for each
    class. ``weights`` has a column for each target, with 0 where it is unknown.

    The support is drawn from the ``n_first`` rows, on which the vectors' columns were learnt. All other
    samples, and new ones, share a column for what those lack, and must not look alike by it.
    """

    similarities: list[Similarity]
    vectors: Vectors
    columns: Sequence[Array]
    weights: Array
    groups: Array | None
    real: bool
    n_landmarks: int
    n_first: int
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
        samples = self._samples = Samples.of(
            self.vectors, strata, self.groups, self.n_landmarks, self.n_first, rng
        )
        self._targets = [
            Target(samples, *parts, self.real) for parts in zip(self.columns, self.weights.T, strata.T)
        ]
        self._support = self._reference(np.arange(samples.n_support))
        weighing = Weighing(self._targets, self._reference, rng)
        jobs = [job for pair in self._shown(weighing, "fitting") for job in self._jobs(*pair)]
        starts = to_offsets([len(target.mean) for target in self._targets])
        solutions, findings = [], {}
        for job, grams in self._shown(self._grams(jobs), "solving", total=len(jobs)):
            outputs = np.concatenate(
                [np.arange(starts[number], starts[number + 1]) for number in job.numbers]
            )
            solution, *found = job.solve(grams.pop(0), self.vectors, outputs)
            solutions.append(solution)
            for number, left_out, outliers in zip(job.numbers, *found):
                findings[number] = Findings(left_out, weighing.group_errors[number], outliers)
        mean = np.hstack([target.mean for target in self._targets])
        held, of_support = list(self._support.vectors), samples.of_rows[samples.support]
        process = Process(self.similarities, held, of_support, mean, solutions, device)
        return process, samples.support, [findings[number] for number in range(len(findings))]

    def _shown(self, items: Iterable[Any], description: str, **options: Any) -> Iterable[Any]:
        return tqdm(items, description, unit="part", **options) if self.verbose else items

    def _reference(self, samples: Array) -> Reference:
        return Reference(
            self.similarities, take(self.vectors, self._samples.first_rows[samples]), self._device
        )

    def _jobs(self, numbers: list[int], learnt: Hyperparameters) -> list[Job]:
        """Split the targets by their gaps. Beyond the support, a factorisation serves one pattern only."""
        sets: dict[bytes, list[int]] = {}
        for number in numbers:
            known = self._targets[number].known
            alike = 1 - known.mean() <= _MOST_GAPS and learnt.penalty > _NOISY and not self._samples.n_basis
            sets.setdefault(b"" if alike else known.tobytes(), []).append(number)
        return [Job(part, [self._targets[n] for n in part], learnt, self._support) for part in sets.values()]

    def _grams(self, jobs: list[Job]) -> Iterator[tuple[Job, list[Tensor]]]:
        """Yield each job, and a list from which it takes its similarities.

        As many jobs as memory allows share one computation of them.
        """
        support = self._support
        total = max(job.variances.mean() / job.noise.min() for job in jobs) * len(self._samples)
        dtype = precision_for(support.size, total, self._device)
        step = max(_GRAM_BYTES // (support.size**2 * dtype.itemsize), 1)
        for batch in (jobs[start : start + step] for start in range(0, len(jobs), step)):
            mixtures = np.array([job.learnt.weights for job in batch])
            grams = support.grams(mixtures, dtype)
            for place, job in enumerate(batch):
                if len(job.members) < support.size:
                    index = support.index(job.members)
                    grams[place] = grams[place][index[:, None], index]
            if self._samples.n_basis:
                self._project_rest(batch, mixtures, grams)
            yield from ((job, grams) for job in batch)

    def _project_rest(self, jobs: list[Job], mixtures: Array, grams: list[Tensor]) -> None:
        basis = self._reference(np.arange(self._samples.n_basis))
        rest = np.arange(self._samples.n_support, len(self._samples))
        for run in self._shown(np.array_split(rest, -(-len(rest) // _RUN)), "projecting"):
            vectors = take(self.vectors, self._samples.first_rows[run])
            mixed = torch.cat([part.to(grams[0].dtype) for _, part in basis.mixed(vectors, mixtures)], 1)
            for job, gram, *parts in zip(jobs, grams, mixed, mixtures @ basis.diagonal(vectors)):
                job.project(gram, run, *parts)
