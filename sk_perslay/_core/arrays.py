"""Flat arrays with offsets: sample ``i`` owns the rows ``offsets[i]:offsets[i + 1]``."""

from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike, DTypeLike, NDArray

Array = NDArray[Any]
Matrix: TypeAlias = Array | sp.csr_array


def dense(matrix: Matrix) -> Array:
    return matrix if isinstance(matrix, np.ndarray) else matrix.toarray()


def header_of(table: Any) -> list[Any]:
    """Return the names of a data frame's columns. pyarrow's ``columns`` are the data."""
    return list(getattr(table, "column_names", table.columns))


def frozen(values: ArrayLike, dtype: DTypeLike | None = None) -> Array:
    """Return a contiguous read-only view, so that a kernel is compiled for one kind of array only."""
    array = np.ascontiguousarray(values, dtype=dtype)
    view = array.ravel().reshape(array.shape)  # This also resets the strides, which joblib hashes.
    view.flags.writeable = False
    return view


def some_rows(n_rows: int, count: int) -> Array:
    """Return at most ``count`` rows, always the same. Every k-th row could miss a class that alternates."""
    return np.sort(np.random.default_rng(0).choice(n_rows, min(count, n_rows), replace=False))


def to_offsets(counts: ArrayLike) -> Array:
    flat = np.asarray(counts, dtype=np.int64).ravel()
    offsets = np.zeros(len(flat) + 1, dtype=np.int64)
    np.cumsum(flat, out=offsets[1:])
    return offsets


def owners(offsets: Array) -> Array:
    """Return the sample that owns each row."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def owner_of(offsets: Array, row: Any) -> int:
    return int(np.searchsorted(offsets, row, side="right")) - 1


def gather(offsets: Array, samples: Array) -> tuple[Array, Array]:
    """Return the rows that ``samples`` own, in that order, and the offsets of the result."""
    starts = offsets[samples]
    counts = offsets[samples + 1] - starts
    new_offsets = to_offsets(counts)
    return np.arange(new_offsets[-1]) + np.repeat(starts - new_offsets[:-1], counts), new_offsets


def segments_of(samples: Array, n_channels: int) -> Array:
    """Return the (sample, channel) slots of ``samples`` in a layout with the channel running fastest."""
    return (samples[:, None] * n_channels + np.arange(n_channels)).ravel()


def split_by_cost(costs: Array, target: float) -> list[tuple[int, int]]:
    """Cut ``range(len(costs))`` into runs that cost about ``target`` each."""
    if costs.sum() <= target:
        return [(0, len(costs))] if len(costs) else []
    run = (np.cumsum(costs) - costs) // target
    cuts = [0, *(np.flatnonzero(np.diff(run)) + 1).tolist(), len(costs)]
    return list(zip(cuts[:-1], cuts[1:], strict=True))  # noqa: RUF007


def split_around(costs: Array, target: float, excluded: list[int]) -> list[tuple[int, int]]:
    """Cut as `split_by_cost` does, and leave out some positions, which are sorted."""
    stretches = zip([0, *(index + 1 for index in excluded)], [*excluded, len(costs)])
    return [
        (start + first, start + last)
        for start, stop in stretches
        for first, last in split_by_cost(costs[start:stop], target)
    ]


def appended(parts: Iterator[Sequence[Array]]) -> Sequence[Array]:
    """Join the first arrays of all parts, the second ones, and so on. The first part must own its memory.

    It grows in place, so that the parts are never all held beside their concatenation.
    """
    whole = next(parts)
    filled = [len(array) for array in whole]
    for part in parts:
        for i, (array, rows) in enumerate(zip(whole, part, strict=True)):
            start, filled[i] = filled[i], filled[i] + len(rows)
            if filled[i] > len(array):
                array.resize((filled[i] * 9 // 8, *array.shape[1:]), refcheck=False)
            array[start : filled[i]] = rows
    for array, length in zip(whole, filled, strict=True):
        array.resize((length, *array.shape[1:]), refcheck=False)
    return whole


def check_offsets(name: str, offsets: Array, n_rows: int) -> None:
    if (
        offsets.ndim != 1
        or not len(offsets)
        or offsets[0] != 0
        or offsets[-1] != n_rows
        or (np.diff(offsets) < 0).any()
    ):
        raise ValueError(f"{name} must rise from 0 to {n_rows}, the number of rows that it divides.")


def first_nonfinite(values: Array) -> int | None:
    """Return the first row that holds NaN or an infinity."""
    finite = np.isfinite(values)
    return None if finite.all() else int(np.argwhere(~finite)[0, 0])
