"""Remember which samples a fit saw, in 17 bytes each, so that a certificate can recognise them."""

import warnings
import zlib
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array
from .._core.hashing import hash_rows
from .._core.recipe import recipe_of
from ._diagrams import Diagram, Diagrams, as_diagrams
from ._filtrations import Filtrations
from ._graph_input import as_graphs
from ._graphs import Graphs

Seen = dict[str, Any]
_CHUNK = 8192


def seen_in(X: Any, before: Seen | None = None) -> Seen:
    """Return a record of the samples in ``X``, from which they cannot be rebuilt.

    Parameters
    ----------
    X : a container, a list of graphs or diagrams, a table with a column of graphs, or a matrix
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
    if (ids := getattr(getattr(samples, "graphs", samples), "ids", None)) is not None:
        texts = np.array([str(value).removesuffix(".0") for value in ids.tolist()], dtype=str)
        seen.update(ids=hash_rows(texts[:, None]), named=~np.char.isdigit(texts))
    if before is not None:
        again = np.isin(contents + seen["ids"], before["contents"] + before["ids"]).all()
        seen = {key: before[key] if again else np.append(before[key], new) for key, new in seen.items()}
    return {**seen, "recipe": recipe_of(X)}


def _recognised(X: Any) -> Any:
    """Return ``X`` as one of our containers or a matrix of numbers, or None."""
    if isinstance(X, Graphs | Filtrations | Diagrams) or sp.issparse(X):
        return X
    table = nw.from_native(X, eager_only=True, pass_through=True)
    candidates = list(table.iter_columns()) if isinstance(table, nw.DataFrame) else [X]
    if isinstance(X, np.ndarray) and X.ndim == 2 and X.dtype == object:
        candidates = list(X.T)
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
    if isinstance(samples, Diagrams) and len(samples) > _CHUNK:  # Sparse features are copied to be hashed.
        return np.concatenate([_contents(samples[i : i + _CHUNK]) for i in range(0, len(samples), _CHUNK)])
    if isinstance(samples, Graphs):
        nodes = (samples.node_labels, samples.node_attributes)
        edges = (samples.edges, samples.edge_labels, samples.edge_weights, samples.edge_attributes)
        fields = [(values, samples.node_offsets) for values in nodes if values is not None]
        fields += [(values, samples.edge_offsets) for values in edges if values is not None]
        return _hashed([*fields, *_rows(samples.n_nodes)])
    if isinstance(samples, Filtrations):
        graphs = samples.graphs
        values = [(samples.values, graphs.node_offsets), (samples.edge_values, graphs.edge_offsets)]
        return _contents(graphs) + _hashed(values)
    if isinstance(samples, Diagrams):
        points = [(samples.points, samples.offsets[:: len(samples.channels)])] if samples.channels else []
        return _hashed([*points, *_rows(samples.n_points), *_rows(samples._feature_matrix)])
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
        sums = [zlib.crc32(flat[start:stop].data) for start, stop in pairwise(offsets.tolist())]
        total = total * np.uint64(0x100000001B3) + np.array(sums, dtype=np.uint64)
    return total
