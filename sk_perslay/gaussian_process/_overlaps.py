"""The sum of minima over the sum of maxima, between sparse rows of counts.

A column that many held rows have is kept densely, a byte for each row, so that one vector
instruction takes the minima of a count with dozens of rows. Rare columns, columns with fractions,
and what a count has beyond a byte are matched through an inverted index.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .._core.arrays import Array, owners
from .._core.jit import lean_kernel
from .._core.parallel import run_tasks

_COMMON = 1 / 64
_BYTE = 255
# Held rows come in tiles whose sums fill a few registers. So many bytes add up within 16 bits.
_TILE = 128
_RUN = 256
_THREAD_ROWS = 32

Entries = tuple[Array, Array, Array]


@intrinsic
def _add_tile(typing: Any, tile: Any, places: Any, counts: Any, sums: Any) -> Any:
    """Write ``sum(minimum(count, tile[place]) for place, count in zip(places, counts))`` into ``sums``.

    These are LLVM's generic vectors, which it maps to whatever the processor has.
    """

    def build(context: Any, builder: Any, signature: Any, args: Any) -> None:
        arrays = [context.make_array(kind)(context, builder, arg) for kind, arg in zip(signature.args, args)]
        narrow, wide = ir.VectorType(ir.IntType(8), _TILE), ir.VectorType(ir.IntType(16), _TILE // 2)
        rows, eight = builder.bitcast(arrays[0].data, narrow.as_pointer()), wide([8] * wide.count)
        # Widening bytes is slow. So pairs of them are added as they are, and their high ones apart.
        both, high = (cgutils.alloca_once_value(builder, wide(None)) for _ in range(2))
        with cgutils.for_range(builder, arrays[1].nitems) as loop:
            place, count = (builder.load(builder.gep(array.data, [loop.index])) for array in arrays[1:3])
            held = builder.load(builder.gep(rows, [place]), align=1)
            first = builder.insert_element(narrow(None), count, ir.IntType(32)(0))
            own = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), _TILE)(None))
            least = builder.bitcast(builder.select(builder.icmp_unsigned("<", held, own), held, own), wide)
            builder.store(builder.add(builder.load(both), least), both)
            builder.store(builder.add(builder.load(high), builder.lshr(least, eight)), high)
        low = builder.sub(builder.load(both), builder.shl(builder.load(high), eight))
        order = [lane // 2 + lane % 2 * wide.count for lane in range(_TILE)]
        total = builder.shuffle_vector(low, builder.load(high), ir.VectorType(ir.IntType(32), _TILE)(order))
        builder.store(total, builder.bitcast(arrays[3].data, total.type.as_pointer()), align=2)

    return types.void(tile, places, counts, sums), build


@lean_kernel
def _sum_common(rows: Entries, table: Array, sums: Array, out: Array) -> None:
    starts, places, counts = rows
    for first in range(0, out.shape[1], _TILE):
        for row in range(len(out)):
            part = out[row, first : first + _TILE]
            for other in range(len(part)):
                part[other] = 0
            for start in range(starts[row], starts[row + 1], _RUN):
                stop = min(start + _RUN, starts[row + 1])
                _add_tile(table[first // _TILE], places[start:stop], counts[start:stop], sums)
                for other in range(len(part)):
                    part[other] += sums[other]


@lean_kernel
def _finish(rows: Entries, index: Entries, totals: Array, held_totals: Array, out: Array) -> None:
    """Add the rare minima, and divide. Two empty rows are equal."""
    (starts, columns, values), (index_starts, others, other_values) = rows, index
    for row in range(len(out)):
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], columns[entry]
            for match in range(index_starts[column], index_starts[column + 1]):
                if others[match] >= out.shape[1]:
                    break
                out[row, others[match]] += min(value, other_values[match])
        for other in range(out.shape[1]):
            maxima = totals[row] + held_totals[other] - out[row, other]
            out[row, other] = out[row, other] / maxima if maxima > 0 else 1.0


def _totals(rows: sp.csr_array) -> Array:
    return np.bincount(owners(rows.indptr), rows.data, rows.shape[0]).astype(np.float64)


class Overlaps:
    """Rows of numbers that are not negative, with which others are compared. The sums are exact."""

    def __init__(self, held: sp.csr_array, *, dense: bool = True) -> None:
        self._held, self._totals = held, _totals(held)
        self._plain: Overlaps | None = None
        common = np.bincount(held.indices, minlength=held.shape[1]) > (
            _COMMON * held.shape[0] if dense else np.inf
        )
        common[held.indices[held.data != np.floor(held.data)]] = False
        self._places = np.where(common, np.cumsum(common) - 1, -1).astype(np.int32)
        (starts, places, counts), (rare_starts, columns, values) = self._split(held)
        self._table = np.zeros((-(-held.shape[0] // _TILE), common.sum(), _TILE), np.uint8)
        tiles, lanes = (
            np.repeat(part, np.diff(starts)) for part in np.divmod(np.arange(held.shape[0]), _TILE)
        )
        self._table[tiles, places, lanes] = counts
        index = sp.csr_array((values, columns.astype(np.int64), rare_starts), shape=held.shape).tocsc()
        self._index = index.indptr.astype(np.uint64), index.indices.astype(np.uint32), index.data

    def _split(self, rows: sp.csr_array) -> tuple[Entries, Entries]:
        """Return the bytes of the common columns, and all else, in fixed types for the kernels."""
        places = self._places[rows.indices]
        counts = np.minimum(rows.data, _BYTE) * (places >= 0)
        common, rare = np.flatnonzero(counts), np.flatnonzero(rows.data > counts)
        beyond = rows.data[rare].astype(np.float64) - counts[rare]
        return (
            (common.searchsorted(rows.indptr), places[common], counts[common].astype(np.uint8)),
            (rare.searchsorted(rows.indptr), rows.indices[rare].astype(np.uint32), beyond),
        )

    def write(self, rows: sp.csr_array, out: Array, n_threads: int = 1) -> None:
        """Write the overlaps of ``rows`` with as many of the first held rows as ``out`` has columns."""
        if (self._places[rows.indices[rows.data != np.floor(rows.data)]] >= 0).any():
            self._plain = self._plain or Overlaps(self._held, dense=False)
            return self._plain.write(rows, out, n_threads)
        (common, rare), totals = self._split(rows), _totals(rows)
        step = max(-(-len(out) // n_threads), _THREAD_ROWS)

        def run(first: int) -> None:
            part = out[first : first + step]
            _sum_common((common[0][first:], *common[1:]), self._table, np.empty(_TILE, np.uint16), part)
            _finish((rare[0][first:], *rare[1:]), self._index, totals[first:], self._totals, part)

        run_tasks(run, [(first,) for first in range(0, len(out), step)], n_jobs=n_threads)
