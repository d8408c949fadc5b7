"""What the kernel head is fitted to, and the steps from there to a fitted process."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.stats import rankdata

from .._core.arrays import Array
from ..gaussian_process import (
    Deviations,
    Findings,
    Probabilities,
    Process,
    are_hits,
    even_order,
    missing_codes,
)
from ._task import Classification, Task, read_groups, read_sample_weight

# The steps and the scaling of the columns are fitted on this many samples, or on all of the support.
_FIRST = 8192
_REFITS = 3
_NAMED = 50

Result = tuple[Process, Array, list[Findings]]


@dataclass(frozen=True)
class TrainingSet:
    """The encoded targets of the ``rows`` that count, in the order in which the head wants their samples.

    The ``first`` rows draw evenly from the classes. They come at once, and the ``rest`` in any runs.
    """

    task: Task
    first: Array
    rest: Array
    targets: Array
    weights: Array
    groups: Array | None
    seed: int

    @classmethod
    def read(
        cls,
        task: Task,
        targets: Array,
        n_samples: int,
        sample_weight: Any,
        groups: Any,
        n_landmarks: int,
        seed: int,
    ) -> Self:
        if len(targets) != n_samples:
            raise ValueError(
                f"X has {n_samples} samples and y has {len(targets)}. Give one row of y for each."
            )
        weights, groups = (
            task.weights(targets, read_sample_weight(sample_weight, n_samples)),
            read_groups(groups, n_samples),
        )
        if not weights.any(0).all():
            raise ValueError(
                "The weights of all samples of a target are zero. At least one must be non-zero."
            )
        strata = np.where(weights > 0, targets if isinstance(task, Classification) else 0, -1)
        size = max(_FIRST, n_landmarks)
        order = even_order(strata, np.random.default_rng(seed), groups, size // 32)
        first, rest = np.sort(order[:size]), np.sort(order[size:])
        rows = np.r_[first, rest]
        groups = None if groups is None else np.unique(groups[rows], return_inverse=True)[1]
        return cls(task, first, rest, targets[rows], weights[rows], groups, seed)

    @property
    def rows(self) -> Array:
        return np.r_[self.first, self.rest]

    @property
    def columns(self) -> list[Array]:
        """Each target's columns, with NaN where it is unknown or has no weight."""
        parts = self.task.split(self.task.columns(self.targets))
        return [np.where(weights[:, None] > 0, part, np.nan) for part, weights in zip(parts, self.weights.T)]

    def for_selection(self) -> tuple[Array, Array]:
        """Return outputs of the first rows that no outlier distorts, and those rows' groups."""
        if isinstance(self.task, Classification):
            parts = [part[:, 1:] if part.shape[1] == 2 else part for part in self.columns]
        else:
            parts = [rankdata(part, axis=0, nan_policy="omit") for part in self.columns]
        groups = np.arange(len(self.targets)) if self.groups is None else self.groups
        return np.hstack(parts)[: len(self.first)], groups[: len(self.first)]

    def without_outliers(self, fit: Callable[[Array], Result]) -> tuple[Result, list[Array]]:
        """Fit with the weights, and again while gross outliers turn up. Return their rows too, and warn."""
        if isinstance(self.task, Classification):
            return fit(self.weights), []
        uncoded = self.weights * ~np.column_stack([missing_codes(column[:, 0]) for column in self.columns])
        weights, result = uncoded.copy(), fit(uncoded)
        for _ in range(_REFITS):
            if not any(len(found.outliers) for found in result[2]):
                break
            for column, found in zip(weights.T, result[2]):
                column[found.outliers] = 0
            result = fit(weights)
        hits = [
            are_hits(values[before != after], values[after > 0], found.left_out.error)
            for values, before, after, found in zip(self.targets.T, uncoded.T, weights.T, result[2])
        ]
        if any(hits):
            weights[:, hits] = uncoded[:, hits]
            result = fit(weights)
        for target, dropped in enumerate((weights != self.weights).T):
            self._warn_of_outliers(target, dropped)
        return result, [np.sort(self.rows[dropped]) for dropped in (weights != self.weights).T]

    def _warn_of_outliers(self, target: int, dropped: Array) -> None:
        if pairs := sorted(zip(self.rows[dropped], self.targets[dropped, target])):
            listed = ", ".join(f"row {row} ({value:g})" for row, value in pairs[:_NAMED])
            name = self.task.names[target] if self.task.names else target
            warnings.warn(
                f"{'y' if self.task.flat else f'Column {name!r} of y'} has {len(pairs)} gross "
                f"outlier(s), which the fit leaves out: {listed}{', ...' * (len(pairs) > _NAMED)}. Rows "
                "count from 0. Correct such a value, or drop its row if it stands for a missing one.",
                stacklevel=2,
            )

    def calibrations(self, process: Process, findings: list[Findings], class_weight: Any) -> list[Any]:
        if not isinstance(self.task, Classification):
            return [Deviations.fit(found.left_out) for found in findings]
        once = np.column_stack([found.left_out.row_weights for found in findings])
        weights, shares = (
            self.task.weights(self.targets, once, class_weight),
            self.task.split(process.mean[None]),
        )
        parts = zip(findings, shares, self.targets.T, weights.T)
        return [Probabilities.fit(found.left_out, share[0], *pair) for found, share, *pair in parts]
