"""Distances between the positions of nodes.

All here is a continuous function of the positions, and never asks which of two equally near
points is the nearer. So neither rounding nor the nodes' numbers play a part, even on a grid.
"""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from .._core.arrays import Array
from .._core.checks import as_list, check_int, check_option, check_real
from ..containers import Graphs, SeenColumns, columns_seen, label_text
from .labels import read_labels

MAX_POINTS = 500_000
# Points that are closer than this share of their sample's extent are one point, rounded in two ways.
_SAME = 1e-6
_SAMPLED_POINTS = 100_000
_FEW = 256


def positions_of(graphs: Graphs) -> Array:
    """Return the positions of all nodes. Raise if there are none, or too many in one sample."""
    if graphs.positions is None:
        if not graphs.node_offsets[-1]:
            return np.empty((0, 2))
        raise ValueError(
            "This step needs the positions of the nodes, and the graphs have none. Read them with "
            "Graphs.from_points or from_swc, with positions= in another reader, or as pos in PyG."
        )
    if graphs.n_nodes.max(initial=0) > MAX_POINTS:
        index = int(graphs.n_nodes.argmax())
        raise ValueError(
            f"{graphs._name(index)} has {graphs.n_nodes[index]:,} points, and the limit for one sample is "
            f"{MAX_POINTS:,}. Cut it into tiles, or thin all samples alike."
        )
    return graphs.positions


def by_sample(graphs: Graphs, values: Array) -> list[Array]:
    """Cut an array with a row for each node into one for each graph."""
    return np.split(values, graphs.node_offsets[1:-1])[: len(graphs)]


def some_samples(graphs: Graphs, n_points: int) -> Graphs:
    """Return evenly spaced graphs, which hold about this many nodes together."""
    return graphs[:: 1 + int(graphs.node_offsets[-1]) // n_points]


def lengths(vectors: Array) -> Array:
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def centred(points: Array) -> Array:
    return points - points.mean(0) if len(points) else points


def nearest(points: Array, queries: Array, k: int, reach: float = np.inf) -> tuple[Array, Array]:
    """Return the distances from each query to its k nearest points, and their rows.

    Where there are fewer within ``reach``, the distance is infinite and the row is 0.
    """
    rows = np.arange(len(points))
    if len(points) > max(k, _FEW):  # A tree cannot divide the copies of one point, and would scan them all.
        rows = np.lexsort(points.T)
        rows = rows[np.r_[np.ones(k, bool), (points[rows[k:]] != points[rows[:-k]]).any(1)]]
    distances, found = KDTree(points[rows]).query(queries, np.arange(1, k + 1), distance_upper_bound=reach)
    return distances, np.append(rows, 0)[found]


def spacings(graphs: Graphs) -> Array:
    """Return the distance from each distinct point to the next, in some of the samples."""
    positions_of(graphs)
    sample, found = some_samples(graphs, _SAMPLED_POINTS), [np.empty(0)]
    for points in by_sample(sample, positions_of(sample)):
        if len(points := np.unique(centred(points), axis=0)) > 1:
            distances = nearest(points, points, 2)[0][:, 1]
            found.append(distances[distances > _SAME * lengths(points).max()])
    return np.concatenate(found)


def unit_of(graphs: Graphs, unit: float | str = "auto") -> float:
    """Read the argument ``unit``. "auto" is the median distance from a point to the next."""
    if not isinstance(unit, str):
        return check_real("unit", unit, ends="()")
    check_option("unit", unit, ("auto",))
    return float(np.median(distances)) if len(distances := spacings(graphs)) else 1.0


def root_distances(points: Array, edges: Array, roots: Array) -> tuple[Array, Array]:
    """Return each node's distance from the root of its component, straight and along the edges.

    Of several roots, the first counts from their centre and the second from the nearest. In a
    component without one, both are the straight distance from its own centre.
    """
    if not (n_nodes := len(points)):
        return np.empty(0), np.empty(0)
    # A length of 0 would be no edge.
    steps = lengths(points[edges[:, 0]] - points[edges[:, 1]]) + np.finfo(float).tiny
    matrix = sp.csr_array((steps, tuple(edges.T.astype(np.int32))), shape=(n_nodes, n_nodes))
    component = connected_components(matrix, directed=False)[1]
    rooted = np.bincount(component, roots)[component] > 0
    sources = roots | ~rooted
    sums = np.column_stack([np.bincount(component, column * sources) for column in points.T])
    straight = lengths(points - (sums / np.bincount(component, sources)[:, None])[component])
    if not roots.any():
        return straight, straight
    along = dijkstra(matrix, directed=False, indices=np.flatnonzero(roots), min_only=True)
    return straight, np.where(rooted, along, straight)


def choose_kinds(
    graphs: Graphs, labels: int | Sequence[Any], required: bool
) -> tuple[SeenColumns, list[str]]:
    """Read the argument ``labels``: a list, or how many of the most frequent ones to take.

    A point's kind is its first label, such as an atom's element.
    """
    seen = columns_seen(graphs, "node_labels", required=required)
    if not np.isscalar(labels):
        kinds = [label_text(label) for label in as_list("labels", labels)]
        counts = np.bincount(kinds_of(graphs, seen, kinds), minlength=len(kinds))
        if absent := [kind for kind, count in zip(kinds, counts) if not count]:
            warnings.warn(f"No training point has the labels {absent}. Check their spelling.", stacklevel=1)
        return seen, kinds
    held = read_labels(graphs, "node_labels", seen)
    first = replace(held, rows=held.rows[:, :1])
    return seen, [label for _, label in first.frequent(check_int("labels", labels))]


def kinds_of(graphs: Graphs, seen: SeenColumns, kinds: Sequence[str]) -> Array:
    """Return the place of each node's kind among ``kinds``, or their number for any other."""
    flags = read_labels(graphs, "node_labels", seen).flags([(0, kind) for kind in kinds])
    return np.column_stack([flags, np.ones(len(flags), bool)]).argmax(1)
