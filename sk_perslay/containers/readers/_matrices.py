"""Graphs from adjacency matrices."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._core.arrays import Array
from .._fields import Fields
from .._values import as_numpy
from ._assemble import assemble_parts, differ


def _square(index: int, matrix: Any) -> Any:
    if not sp.issparse(matrix):
        try:
            matrix = as_numpy(matrix)
        except ValueError:
            raise ValueError(
                f"X[{index}] has rows of unequal length. An adjacency matrix is square."
            ) from None
    if matrix.dtype.kind not in "biuf":
        advice = (
            " Read SMILES with Graphs.from_smiles." if matrix.dtype.kind == "U" and not matrix.ndim else ""
        )
        raise TypeError(
            f"X[{index}] is neither a networkx graph nor an adjacency matrix of real numbers.{advice}"
        )
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"X[{index}] has the shape {matrix.shape}, but an adjacency matrix is square. "
            "Pass a list with one matrix per graph."
        )
    return matrix


def _pairs(matrix: Any) -> tuple[Array, Array, Array, Array]:
    """Return the positions above the diagonal where either direction is not 0, and both values."""
    if not sp.issparse(matrix):
        present = matrix != 0
        row, column = np.nonzero(np.triu(present | present.T, 1))
        return row, column, matrix[row, column].astype(np.float64), matrix[column, row].astype(np.float64)
    matrix, n = sp.csr_array(matrix, copy=True), matrix.shape[0]
    matrix.sum_duplicates()
    row, column = np.repeat(np.arange(n), np.diff(matrix.indptr)), matrix.indices
    kept = (matrix.data != 0) & (row != column)
    row, column, values = row[kept], column[kept], matrix.data[kept]
    keys, pair = np.unique(np.minimum(row, column) * n + np.maximum(row, column), return_inverse=True)
    both = np.zeros((2, len(keys)))
    both[(row > column).astype(np.intp), pair] = values
    return keys // n, keys % n, both[0], both[1]


def _entries(index: int, matrix: Any, directed: bool) -> tuple[Array, Array]:
    """Return the arcs of a matrix, or the edges of one that is symmetric up to rounding, and their weights."""
    row, column, upper, lower = _pairs(matrix)
    if not (np.isfinite(upper).all() and np.isfinite(lower).all()):
        raise ValueError(f"X[{index}] holds NaN or an infinity. Use 0 where there is no edge.")
    if directed:
        row, column, upper = np.append(row, column), np.append(column, row), np.append(upper, lower)
    elif len(wrong := np.flatnonzero(differ(upper, lower, np.zeros_like(row)))):
        u, v, first = row[wrong[0]], column[wrong[0]], wrong[0]
        raise ValueError(
            f"X[{index}] is not symmetric: [{u}, {v}] is {upper[first]} and [{v}, {u}] is {lower[first]}. "
            "For directed graphs, use Graphs.from_adjacency(X, directed=True). If direction does not "
            "matter, pass (A + A.T) / 2, or A + A.T if A holds each edge once."
        )
    diagonal = matrix.diagonal()
    # The ones on the diagonal of a correlation matrix say nothing. Any other entry is a loop to report.
    loops = np.flatnonzero(diagonal) if not (np.abs(diagonal - 1.0) < 1e-5).all() else row[:0]
    ends = np.vstack([np.column_stack([row, column])[upper != 0], np.column_stack([loops, loops])])
    return ends, np.concatenate([upper[upper != 0], diagonal[loops]])


def read_matrices(items: list[Any], aligned: bool = False, directed: bool = False) -> Fields:
    n_nodes, ends, weights = [], [], [np.empty(0)]
    for index, item in enumerate(items):
        matrix = _square(index, item)
        n_nodes.append(matrix.shape[0])
        if aligned and n_nodes[-1] != n_nodes[0]:
            raise ValueError(
                f"X[{index}] has {n_nodes[-1]} nodes and X[0] has {n_nodes[0]}, but aligned graphs share "
                "their nodes. Give an absent node a row and a column of zeros."
            )
        edges, values = _entries(index, matrix, directed)
        ends.append(edges)
        weights.append(values)
    labels = np.tile(np.arange(max(n_nodes, default=0)), len(items))[:, None] if aligned else None
    return assemble_parts(
        n_nodes,
        ends,
        edge_weights=np.concatenate(weights),
        node_labels=labels,
        aligned=aligned,
        directed=directed,
    )
