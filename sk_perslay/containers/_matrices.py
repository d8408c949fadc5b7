"""Graphs from arrays: adjacency matrices, and the edge indices of PyTorch Geometric."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array
from .._core.checks import check_int
from ._assemble import assemble
from ._graph_input import graph_items
from ._graphs import Graphs


def _numpy(value: Any) -> Array:
    return value.detach().cpu().numpy() if hasattr(value, "detach") else np.asarray(value)


def _entries(index: int, matrix: Any) -> tuple[int, Array, Array]:
    """Return the size of a symmetric matrix, and the positions and values in its upper triangle."""
    if not sp.issparse(matrix):
        try:
            matrix = _numpy(matrix)
        except ValueError:
            raise ValueError(
                f"X[{index}] has rows of unequal length. An adjacency matrix is square."
            ) from None
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"X[{index}] is neither a networkx graph nor an adjacency matrix of real numbers.")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"X[{index}] has the shape {matrix.shape}, but an adjacency matrix is square. "
            "Pass a list with one matrix per graph."
        )
    if sp.issparse(matrix):
        matrix = sp.csr_array(matrix, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        row, column = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr)), matrix.indices
        values = matrix.data.astype(np.float64)
    else:
        row, column = np.nonzero(matrix)
        values = matrix[row, column].astype(np.float64)
    if not np.isfinite(values).all():
        raise ValueError(f"X[{index}] holds NaN or an infinity. Use 0 where there is no edge.")
    mirror = np.lexsort((row, column))
    tolerance = 1e-6 if matrix.dtype == np.float32 else 1e-12
    if (
        (row != column[mirror]).any()
        or (column != row[mirror]).any()
        or (np.abs(values - values[mirror]) > tolerance * np.abs(values)).any()
    ):
        raise ValueError(f"X[{index}] is not symmetric. Pass A + A.T if direction does not matter.")
    upper = row <= column
    return matrix.shape[0], np.column_stack([row[upper], column[upper]]), values[upper]


def _assemble(n_nodes: Any, ends: list[Array], **fields: Any) -> Graphs:
    edge_graph = np.repeat(np.arange(len(ends)), [len(part) for part in ends])
    return assemble(n_nodes, edge_graph, np.concatenate([np.empty((0, 2), np.int64), *ends]), **fields)


def read_matrices(X: Any) -> Graphs:
    parts = [_entries(index, matrix) for index, matrix in enumerate(graph_items(X))]
    weights = np.concatenate([np.empty(0), *(part[2] for part in parts)])
    return _assemble([part[0] for part in parts], [part[1] for part in parts], edge_weights=weights)


def _stack(items: list[Any], key: str, sizes: list[int]) -> Array | None:
    found = {i: getattr(item, key, None) for i, item in enumerate(items) if sizes[i]}
    if all(value is None for value in found.values()):
        return None
    columns: list[Array] = []
    for index, value in found.items():
        if value is None or len(value) != sizes[index]:
            raise ValueError(f"X[{index}].{key} needs {sizes[index]} rows, since other graphs have {key}.")
        columns.append(_numpy(value).reshape(sizes[index], -1))
        if columns[-1].shape[1] != columns[0].shape[1]:
            raise ValueError(
                f"X[{index}].{key} has other columns than the graphs before it. Make them agree."
            )
    return np.concatenate(columns)


def read_pyg(X: Any, one_hot_labels: int = 0) -> Graphs:
    n_hot = check_int("one_hot_labels", one_hot_labels, 0)
    items = graph_items(X)
    n_nodes = [int(item.num_nodes or 0) for item in items]
    ends = []
    for index, item in enumerate(items):
        pairs = np.empty((2, 0), np.int64) if item.edge_index is None else _numpy(item.edge_index)
        if pairs.ndim != 2 or len(pairs) != 2 or pairs.dtype.kind not in "iu":
            raise ValueError(f"X[{index}].edge_index must be integers of shape (2, n_edges).")
        if pairs.size and (pairs.min() < 0 or pairs.max() >= n_nodes[index]):
            raise ValueError(
                f"X[{index}].edge_index names a node outside its {n_nodes[index]}. Fix num_nodes."
            )
        ends.append(pairs.T.astype(np.int64))
        if not np.array_equal(
            np.unique(ends[-1] @ [n_nodes[index], 1]), np.unique(ends[-1] @ [1, n_nodes[index]])
        ):
            raise ValueError(f"X[{index}] is directed. Apply ToUndirected if direction does not matter.")
    x = _stack(items, "x", n_nodes)
    labels, attributes = None, x
    if n_hot:
        hot = np.zeros((1, 0)) if x is None else x[:, -n_hot:]
        if x is None or hot.shape[1] < n_hot or not ((hot == 1).sum(1) == 1).all() or (hot.sum(1) != 1).any():
            raise ValueError(f"The last {n_hot} columns of x are not one-hot. Correct one_hot_labels.")
        labels, attributes = hot.argmax(1)[:, None], x[:, :-n_hot] if x.shape[1] > n_hot else None
    elif x is not None and x.dtype.kind in "biu":
        labels, attributes = x.astype(np.int64), None
    weights = _stack(items, "edge_weight", [len(part) for part in ends])
    weights = None if weights is None else weights.ravel()
    return _assemble(n_nodes, ends, node_labels=labels, node_attributes=attributes, edge_weights=weights)
