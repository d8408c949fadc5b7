"""Graphs from adjacency matrices."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from ..._core.arrays import Array, header_of
from .._fields import Fields
from .._forms import shape_advice
from .._regions import is_numbered, places_among
from .._values import as_numpy, id_array, label_text
from ._assemble import assemble_parts, differ


def _square(index: int, matrix: Any) -> Any:
    if not sp.issparse(matrix):
        try:
            matrix = as_numpy(matrix.filled(0) if np.ma.isMaskedArray(matrix) else matrix)
        except ValueError:
            raise ValueError(
                f"X[{index}] has rows of unequal length. An adjacency matrix is square."
            ) from None
    if matrix.dtype.kind not in "biuf":
        raise TypeError(f"X[{index}] is neither a networkx graph nor an adjacency matrix of real numbers.")
    if matrix.ndim != 2 or matrix.shape[0] != matrix.shape[1]:
        raise ValueError(
            f"X[{index}] has the shape {matrix.shape}, but an adjacency matrix is square. "
            f"Pass a list with one matrix per graph.{shape_advice(matrix.shape)}"
        )
    return matrix


def _named(index: int, item: Any) -> tuple[Any, list[Any]]:
    """Return a matrix and the names of its nodes. The rows of a data frame are put in its columns' order."""
    if not hasattr(item, "columns"):
        matrix = _square(index, item)
        return matrix, list(range(matrix.shape[0]))
    names, values = header_of(item), np.asarray(item)
    row_names = list(getattr(item, "index", names))
    if len(names) == len(values) + 1 and {*map(label_text, values[:, 0])} == {*map(label_text, names[1:])}:
        names, row_names, values = names[1:], list(values[:, 0]), values[:, 1:]
    if values.dtype == object:  # Of pandas' nullable types.
        try:
            values = values.astype(np.float64)
        except (TypeError, ValueError):
            raise ValueError(
                f"X[{index}] holds text or missing values. Name the rows as the columns are named, in the "
                "index or the first column, and use 0 where there is no edge."
            ) from None
    matrix = _square(index, values)
    columns, rows = [*map(label_text, names)], [*map(label_text, row_names)]
    words = {name for name in row_names if isinstance(name, str) and not name.isdecimal()}
    if is_numbered(columns) and len(words) == len(columns):  # Only the rows have names.
        return matrix, row_names
    if rows != columns and len(set(columns)) == len(columns) and set(rows) & set(columns):
        places = places_among(columns, rows, f"The index of X[{index}]", "its header")
        matrix = matrix[np.argsort(places)]
    return matrix, names


def _region_names(index: int, names: list[Any]) -> list[str]:
    texts = [str(name) if type(name) is int else label_text(name) for name in names]
    if len(set(texts)) < len(texts):
        twice = next(text for text in texts if texts.count(text) > 1)
        raise ValueError(
            f"X[{index}] has several regions called {twice!r}. Give each a name of its own, or pass arrays."
        )
    return texts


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
    """Return the arcs of a matrix, or the edges of a symmetric one, and their weights."""
    row, column, upper, lower = _pairs(matrix)
    if len(wrong := np.flatnonzero(~np.isfinite(upper) | ~np.isfinite(lower))):
        raise ValueError(
            f"X[{index}] holds NaN or an infinity between the nodes {row[wrong[0]]} and {column[wrong[0]]}. "
            "Use 0 or a mask where there is no edge."
        )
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
    n_nodes, ends, weights, ids = [], [], [np.empty(0)], []
    regions: list[str] = []
    for index, item in enumerate(items):
        matrix, names = _named(index, item)
        edges, values = _entries(index, matrix, directed)
        if aligned and not index:
            regions, first_names = _region_names(0, names), names
        elif aligned and names != first_names:
            texts = _region_names(index, names)
            edges = np.array(places_among(regions, texts, f"X[{index}]", "X[0]"), dtype=np.int64)[edges]
            if is_numbered(regions) and set(texts) != set(regions):  # The first that has names gives them.
                regions, first_names = texts, names
        n_nodes.append(len(names))
        ends.append(edges)
        weights.append(values)
        ids.append(names)
    ids = [first_names] * len(ids) if aligned and ids else ids
    numbered = all(names == list(range(len(names))) for names in ids)
    # Only nodes with distinct names can be told apart by them, as to_networkx must.
    named = not numbered and all(len(set(names)) == len(names) for names in ids)
    labels = np.tile(np.arange(max(n_nodes, default=0)), len(items))[:, None] if aligned else None
    return assemble_parts(
        n_nodes,
        ends,
        edge_weights=np.concatenate(weights),
        node_labels=labels,
        node_ids=id_array([name for names in ids for name in names]) if named else None,
        aligned=aligned,
        directed=directed,
    )
