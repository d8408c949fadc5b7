"""The hashes by which a stored model of format 2 knows its training samples."""

import zlib
from itertools import pairwise
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._core.arrays import Array
from .._core.hashing import hash_rows
from ._diagrams import Diagrams
from ._filtrations import Filtrations
from ._graphs import Graphs


def byte_hashes(samples: Any) -> Array:
    """Hash the bytes of each sample."""
    if isinstance(samples, Graphs):
        nodes = (samples.node_labels, samples.node_attributes)
        edges = (samples.edges, samples.edge_labels, samples.edge_weights, samples.edge_attributes)
        fields = [(values, samples.node_offsets) for values in nodes if values is not None]
        fields += [(values, samples.edge_offsets) for values in edges if values is not None]
        return _checksums([*fields, *_rows(samples.n_nodes)])
    if isinstance(samples, Filtrations):
        graphs = samples.graphs
        values = [(samples.values, graphs.node_offsets), (samples.edge_values, graphs.edge_offsets)]
        return byte_hashes(graphs) + _checksums(values)
    if isinstance(samples, Diagrams):
        points = [(samples.points, samples.offsets[:: len(samples.channels)])] if samples.channels else []
        return _checksums([*points, *_rows(samples.n_points), *_rows(samples._feature_matrix)])
    return _checksums(_rows(samples))


def _rows(matrix: Any) -> list[tuple[Array, Array]]:
    if sp.issparse(matrix):
        rows = sp.csr_array(matrix).sorted_indices()
        return [(rows.indices.astype(np.int64), rows.indptr), (rows.data.astype(np.float64), rows.indptr)]
    return [(matrix, np.arange(len(matrix) + 1))]


def _checksums(fields: list[tuple[Array, Array]]) -> Array:
    total: Any = np.uint64(0)
    for values, offsets in fields:
        flat = np.ascontiguousarray(values if values.dtype.kind in "fiub" else hash_rows(values))
        sums = [zlib.crc32(flat[start:stop].data) for start, stop in pairwise(offsets.tolist())]
        total = total * np.uint64(0x100000001B3) + np.array(sums, dtype=np.uint64)
    return total
