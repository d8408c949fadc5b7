"""Remember which samples a fit saw, in 16 bytes each, so that a certificate can recognise them."""

import warnings
import zlib
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array
from .._core.hashing import hash_rows
from ._diagrams import Diagram, Diagrams, as_diagrams
from ._graph_input import as_graphs
from ._graphs import Graphs

Seen = dict[str, Any]


def seen_in(X: Any, before: Seen | None = None) -> Seen:
    """Return a record of the samples in ``X``, from which they cannot be rebuilt.

    Parameters
    ----------
    X : Graphs, Diagrams, a list of their items, a table with a column of graphs, or a matrix
        Of anything else nothing is remembered.
    before : dict, optional
        The record of the earlier fits of a model that is trained on further.

    Returns
    -------
    dict
        "contents" has a hash of each sample, and "ids" one of its id, or 0 where it has none.
        "named" is True where that id is more than a number, which another table may use again.
        "recipe" describes the steps that made ``X``, where they left word of it.
    """
    samples = _recognised(X)
    contents = _contents(samples)
    seen = {"contents": contents, "ids": np.zeros_like(contents), "named": np.zeros(len(contents), bool)}
    if (ids := getattr(samples, "ids", None)) is not None:
        texts = np.array([str(value).removesuffix(".0") for value in ids.tolist()], dtype=str)
        seen.update(ids=hash_rows(texts[:, None]), named=~np.char.isdigit(texts))
    if before is not None:
        new = ~np.isin(contents + seen["ids"], before["contents"] + before["ids"])
        seen = {key: np.concatenate([before[key], values[new]]) for key, values in seen.items()}
    return {**seen, "recipe": list(getattr(X, "_recipe", ()))}


def _recognised(X: Any) -> Any:
    """Return ``X`` as Graphs, Diagrams or a matrix of numbers, or None."""
    if isinstance(X, Graphs | Diagrams) or sp.issparse(X):
        return X
    candidates = [X[name] for name in X.columns] if hasattr(X, "columns") else [X]
    # Whatever is wrong with X is for the model to say, which may well take what we cannot read.
    with warnings.catch_warnings(action="ignore"):
        for items in candidates:
            try:
                first = next(iter(items), 0)
                if isinstance(first, Diagram):
                    return as_diagrams(list(items))
                if not np.isscalar(first) and getattr(first, "ndim", None) != 1:
                    return as_graphs(list(items))
            except (TypeError, ValueError):
                continue
        for read in (lambda: np.asarray(X, dtype=np.float64), lambda: as_diagrams(X, essential="drop")):
            try:
                return read()
            except (TypeError, ValueError):
                continue
    return None


def _contents(samples: Any) -> Array:
    if isinstance(samples, Graphs):
        nodes = (samples.node_labels, samples.node_attributes)
        edges = (samples.edges, samples.edge_labels, samples.edge_weights, samples.edge_attributes)
        fields = [(values, samples.node_offsets) for values in nodes if values is not None]
        fields += [(values, samples.edge_offsets) for values in edges if values is not None]
        return _hashed([*fields, *_rows(samples.n_nodes)])
    if isinstance(samples, Diagrams):
        points = [(samples.points, samples.offsets[:: len(samples.channels)])] if samples.channels else []
        features = samples._feature_matrix if hasattr(samples, "_feature_matrix") else samples.features
        return _hashed([*points, *_rows(samples.n_points), *_rows(features)])
    return _hashed(_rows(samples)) if getattr(samples, "ndim", 0) else np.empty(0, np.uint64)


def _rows(matrix: Any) -> list[tuple[Array, Array]]:
    if sp.issparse(matrix):
        rows = sp.csr_array(matrix).sorted_indices()
        return [(rows.indices.astype(np.int64), rows.indptr), (rows.data.astype(np.float64), rows.indptr)]
    return [(matrix, np.arange(len(matrix) + 1))]


def _hashed(fields: Iterable[tuple[Array, Array]]) -> Array:
    """Hash each sample's rows of each field. Sample i has the rows ``offsets[i]:offsets[i + 1]``."""
    total: Any = np.uint64(0)
    for values, offsets in fields:
        flat = np.ascontiguousarray(values if values.dtype.kind in "fiub" else hash_rows(values))
        sums = [zlib.crc32(flat[start:stop]) for start, stop in pairwise(offsets.tolist())]
        total = total * np.uint64(0x100000001B3) + np.array(sums, dtype=np.uint64)
    return total
