"""Samples that are made on demand, run by run, so that they are never all in memory."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from .._core.arrays import Array, split_by_cost
from .._core.parallel import iterate_tasks
from ..containers import Diagrams

T = TypeVar("T")

_LEAST_RUN = 1 / 32


@dataclass(frozen=True)
class Parts:
    """A kernel estimator takes this as X. ``make`` gives the samples of some rows.

    A fit calls ``make_first`` once before, on a fair draw of the rows, from which the steps that make
    them may learn. ``costs`` has the share of a run that each sample fills.
    """

    make_first: Callable[[Array], Diagrams]
    make: Callable[[Array], Diagrams]
    costs: Array
    verbose: bool = False

    def map(
        self, function: Callable[[Diagrams], T], n_threads: int, rows: Array | None = None
    ) -> Iterator[T]:
        """Yield the function's value for each run of the rows, in order. Each thread takes whole runs."""
        rows = np.arange(len(self.costs)) if rows is None else rows
        total = self.costs[rows].sum()
        size = max(total / (n_threads * np.ceil(total / n_threads + 1e-9)), _LEAST_RUN)
        runs = [(rows[start:stop],) for start, stop in split_by_cost(self.costs[rows], size)]
        progress = "graphs" if self.verbose and len(runs) > 1 else None
        return iterate_tasks(lambda run: function(self.make(run)), runs, n_jobs=n_threads, progress=progress)
