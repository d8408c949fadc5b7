"""Sums of minima between sparse rows of counts.

A count c is c set bits, so the minimum of two counts is the number of bits that they share. The
bits that many held rows have are packed into words, which AND and a population count compare 64 at
a time. What a count has beyond them is matched through an inverted index.
"""

from concurrent.futures import ThreadPoolExecutor
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from numba.extending import intrinsic

from .._core.arrays import Array, to_offsets
from .._core.jit import lean_kernel

# A bit is packed if over this share of the held rows have it. A column packs at most one word's worth.
_COMMON = 1 / 32
_MOST_BITS = 64
# Words come in runs that fill whole vector registers, and held rows in tiles that stay in the cache.
_WORD_RUN = 16
_TILE = 32
_THREAD_ROWS = 32

Entries = tuple[Array, Array, Array]


@intrinsic
def _count_bits(typing: Any, word: Any) -> Any:
    """LLVM uses the processor's vector or scalar instruction, or plain arithmetic where it has neither."""
    return word(word), lambda context, builder, signature, args: builder.ctpop(args[0])


@lean_kernel
def _pack(rows: Entries, first_bits: Array, words: Array, beyond: Array) -> None:
    """Set each row's bits, and write what its counts have beyond them."""
    starts, columns, values = rows
    for row in range(len(words)):
        for entry in range(starts[row], starts[row + 1]):
            first = first_bits[columns[entry]]
            packed = int(min(values[entry], first_bits[columns[entry] + 1] - first))
            for bit in range(first, first + packed):
                words[row, bit >> 6] |= np.uint64(1) << np.uint64(bit & 63)
            beyond[entry] = values[entry] - packed


@lean_kernel
def _sum_minima(words: Array, rows: Entries, held_words: Array, index: Entries, out: Array) -> None:
    (starts, columns, values), (index_starts, others, other_values) = rows, index
    size = out.shape[1]
    for tile in range(0, size, _TILE):
        for row in range(len(out)):
            for other in range(tile, min(tile + _TILE, size)):
                shared = np.uint64(0)
                for word in range(words.shape[1]):
                    shared += _count_bits(words[row, word] & held_words[other, word])
                out[row, other] = shared
    for row in range(len(out)):
        for entry in range(starts[row], starts[row + 1]):
            value, column = values[entry], columns[entry]
            if value:
                for match in range(index_starts[column], index_starts[column + 1]):
                    if others[match] >= size:
                        break
                    out[row, others[match]] += min(value, other_values[match])


def _entries(matrix: sp.csr_array | sp.csc_array) -> Entries:
    """Return new arrays of fixed types, so that the kernels are compiled once."""
    return matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32), matrix.data.astype(np.float64)


def _common_bits(held: sp.csr_array) -> Array:
    """Return how many bits each column packs: none, if it holds a fraction."""
    n_bits = np.zeros(held.shape[1], np.int64)
    columns, values = held.indices, held.data
    common = np.bincount(columns, minlength=held.shape[1]) > _COMMON * held.shape[0]
    common[columns[values != np.floor(values)]] = False
    kept = common[columns]
    cells = (np.cumsum(common) - 1)[columns[kept]] * (_MOST_BITS + 1) + values[kept].clip(
        max=_MOST_BITS
    ).astype(int)
    counts = np.bincount(cells, minlength=common.sum() * (_MOST_BITS + 1)).reshape(-1, _MOST_BITS + 1)
    n_bits[common] = (counts[:, :0:-1].cumsum(1) > _COMMON * held.shape[0]).sum(1)
    return n_bits


class Minima:
    """Rows of numbers that are not negative, with which others are compared. The sums are exact."""

    def __init__(self, held: sp.csr_array, *, pack: bool = True) -> None:
        self._held = held
        self._n_bits = _common_bits(held) if pack else np.zeros(held.shape[1], np.int64)
        self._first_bits = to_offsets(self._n_bits)
        self._words, (_, _, beyond) = self._packed(held)
        rest = sp.csr_array((beyond, held.indices.copy(), held.indptr.copy()), shape=held.shape)
        rest.eliminate_zeros()
        self._index = _entries(rest.tocsc())

    @cached_property
    def _unpacked(self) -> "Minima":
        return Minima(self._held, pack=False)

    def _packed(self, rows: sp.csr_array) -> tuple[Array, Entries]:
        starts, columns, values = _entries(rows)
        n_words = -(-self._first_bits[-1] // (64 * _WORD_RUN)) * _WORD_RUN
        words = np.zeros((rows.shape[0], n_words), np.uint64)
        _pack((starts, columns, values), self._first_bits, words, values)
        return words, (starts, columns, values)

    def __call__(self, rows: sp.csr_array, size: int, n_threads: int = 1) -> Array:
        """Return the sums of minima of ``rows`` with the first ``size`` held rows."""
        if self._n_bits[rows.indices[rows.data != np.floor(rows.data)]].any():
            return self._unpacked(rows, size, n_threads)
        words, (starts, columns, values) = self._packed(rows)
        out = np.empty((len(words), size))
        step = max(-(-len(words) // n_threads), _THREAD_ROWS)

        def run(first: int) -> None:
            part = slice(first, first + step)
            _sum_minima(words[part], (starts[first:], columns, values), self._words, self._index, out[part])

        with ThreadPoolExecutor(n_threads) as pool:  # joblib would take too long to start.
            list((pool.map if len(out) > step else map)(run, range(0, len(out), step)))
        return out
