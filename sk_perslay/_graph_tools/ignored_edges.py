"""Notice when graphs differ only in edge data that no step has read."""

import warnings

import numpy as np

from .._core.arrays import Array, owners
from .._core.hashing import hash_rows
from ..containers import Diagrams, Graphs
from .chunks import chunks
from .colours import refine_nodes

# Any large collection has a few such pairs.
_SHARE = 0.1


def _groups(diagrams: Diagrams) -> Array:
    """Give samples with the same features and points, up to rounding, the same number."""
    matrix, bounds = diagrams._feature_matrix, diagrams.offsets[:: len(diagrams.channels) or 1]
    # Unrelated weights, so that different samples get different sums.
    summary = matrix @ (2 + np.sin(np.arange(matrix.shape[1]) ** 2.0))
    if len(diagrams.points):
        filled = np.diff(bounds) > 0
        summary[filled] += np.add.reduceat(diagrams.points, bounds[:-1][filled]) @ [1.0, np.pi]
    order = np.argsort(summary)
    groups = np.zeros(len(order), np.int64)
    groups[order[1:]] = np.cumsum(np.diff(summary[order]) > 1e-12 * np.abs(summary[order[1:]]))
    return groups


def _edge_hashes(graphs: Graphs) -> Array:
    """Hash each graph with its edge data, whatever the order of its nodes."""
    out = np.zeros(len(graphs), np.uint64)
    for chunk in chunks(graphs):
        edges, colours = chunk.ends(), np.zeros(chunk.node_offsets[-1], np.uint64)
        edge_colours = np.zeros(len(edges), np.uint64)
        if graphs.node_labels is not None:
            colours = hash_rows(graphs.node_labels[chunk.nodes])
        if graphs.edge_labels is not None:
            edge_colours = hash_rows(graphs.edge_labels[chunk.edges])
        for numbers in (graphs.edge_weights, graphs.edge_attributes):
            for column in () if numbers is None else np.atleast_2d(numbers[chunk.edges].T):
                # The last 20 bits may be rounding.
                bits = ((column + 0.0).view(np.uint64) + np.uint64(2**19)) >> np.uint64(20)
                edge_colours = edge_colours * np.uint64(0x100000001B3) + bits
        for _ in range(3):
            colours, before = np.empty_like(colours), colours
            refine_nodes(edges, edge_colours, before, colours)
        np.add.at(out[chunk.graphs], owners(chunk.node_offsets), colours)
    return out


def warn_of_ignored_edges(graphs: Graphs, diagrams: Diagrams, y: object) -> None:
    """Warn if many graphs got the same output as another from which their edge data tells them apart.

    Data that was not even converted cannot be compared. Then a difference in ``y`` stands for it.
    """
    fields = ("edge_weights", "edge_labels", "edge_attributes")
    held = [field.replace("_", " ") for field in fields if getattr(graphs, field) is not None]
    unread = list(graphs._unread_edge_keys) if y is not None else []
    if len(graphs) < 2 or not (held or unread):
        return
    groups = _groups(diagrams)
    rows = np.flatnonzero(np.bincount(groups)[groups] > 1)
    if len(rows) < _SHARE * len(graphs):
        return
    marks = _edge_hashes(graphs._take(rows))
    if unread:
        marks += hash_rows(np.asarray(y, dtype=object).reshape(len(graphs), -1)[rows])
        held.append(f"the edges' data under {unread}")
    _, first, group = np.unique(groups[rows], return_index=True, return_inverse=True)
    differs = marks != marks[first[group]]
    if (count := np.isin(group, group[differs]).sum()) >= _SHARE * len(graphs):
        one, other = rows[first[group[differs.argmax()]]], rows[differs.argmax()]
        warnings.warn(
            f"{count} of the {len(graphs)} graphs, such as {graphs._name(one)} and {graphs._name(other)}, "
            f"look alike to this model, which ignores all that could tell them apart: {', '.join(held)}. "
            "GraphClassifier reads edge data.",
            stacklevel=1,
        )
