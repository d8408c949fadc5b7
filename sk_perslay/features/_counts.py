"""The base of the steps whose matrix has many columns, most of them zero for any one graph."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array
from .._core.checks import check_flag
from ..containers import GraphStep, Matrix, Runs, count_names, spelled_out, stacked

# The rows, columns and values of the entries of a run of graphs. Repeats add up.
Entries = tuple[Array, Array, Array]


def distinct(values: Array) -> Array:
    # Asking for the counts makes numpy sort, which is many times faster here than its hash table.
    return np.unique(values, return_counts=True)[0]


def places(known: Array, values: Array) -> Array:
    """Return the position of each value in a sorted array, or its length for one that is not there."""
    place = np.searchsorted(known, values)
    if len(known):
        place[known.take(place, mode="clip") != values] = len(known)
    return place


def tally(rows: Array, columns: Array, width: int) -> Entries:
    """Return the distinct pairs (row, column), sorted, and how often each occurs."""
    # Sorting takes most of the time, and half as long in 32 bits.
    index = np.int32 if (int(rows.max(initial=0)) + 1) * width < 2**31 else np.int64
    cells, counts = np.unique(
        np.add(rows * width, columns, dtype=index, casting="unsafe"), return_counts=True
    )
    rows = cells // width
    return rows, cells - rows * width, counts.astype(np.float64)


class CountStep(GraphStep):
    sparse_output: bool

    def name_runs(self) -> Runs:
        """Return the columns' names, with (stem, count) for a run of numbered ones."""
        raise NotImplementedError

    def _matrix(self, n_graphs: int, parts: Iterable[tuple[slice, Entries]]) -> Matrix:
        width = count_names(self.name_runs())
        if not check_flag("sparse_output", self.sparse_output):
            out = np.zeros((n_graphs, width))
            for run, (rows, columns, values) in parts:
                np.add.at(out[run].reshape(-1), rows * width + columns, values)
            return out
        index, blocks = np.int32 if width < 2**31 else np.int64, []
        for run, (rows, columns, values) in parts:
            cells = (rows.astype(index, copy=False), columns.astype(index, copy=False))
            blocks.append(sp.csr_array((values, cells), shape=(run.stop - run.start, width)))
        return stacked(blocks, 0) if blocks else sp.csr_array((n_graphs, width))

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the name of each column."""
        return np.array(spelled_out(self.name_runs()), dtype=object)
