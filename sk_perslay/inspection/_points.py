"""Give the credit of the diagrams' points to the shapes that they stand for."""

import copy
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from .._core.arrays import Array, owners
from ..containers import Diagrams, as_filtrations
from ..estimators._attribution import Attribution
from ..persistence import CliquePersistence, GraphPersistence
from ._shapes import Landscape, Shape, TooCostly
from ._sources import Source

# The searches for one graph look at this many edges, and those for one point at a quarter of them.
_ALLOWANCE = 4e6


def share_among_points(shares: Attribution) -> tuple[Array, Array]:
    """Return the credit of each point, and of each channel.

    A point gets the credit for what it adds to the pooled columns. The typical graph's points are
    taken away in exchange, and the points of each channel bear that cost equally.
    """
    pooled, counts = shares.columns.part(slice(shares.n_pooled)), shares.diagrams.n_points[0]
    of_channels = pooled.credit.reshape(len(counts), -1).sum(1) if len(counts) else np.empty(0)
    points, channel = shares.among_points(pooled.slopes * pooled.values), owners(shares.diagrams.offsets)
    left = of_channels - np.bincount(channel, points, len(counts))
    read = shares.points_read()
    left /= np.bincount(channel, read, len(counts)).clip(1)
    return points + read * left[channel], of_channels


class _Bundle(NamedTuple):
    """The points of one kind between the same two levels. Nothing tells them apart."""

    rows: list[int]
    landscape: Landscape
    kind: str
    low: int
    high: int | None


def _bundles(source: Source, first_row: int, n_nodes: int) -> Iterator[_Bundle]:
    step, filtrations = copy.copy(source.step), as_filtrations(source.X)
    if filtrations.graphs.n_nodes[0] != n_nodes:  # An earlier step made another graph of it.
        return
    step.merge = False  # The same points in the same order, with their kinds.
    diagrams = step.transform(filtrations)
    n_kinds = len(diagrams.channels) // max(len(filtrations.names), 1)
    for index in range(len(filtrations.names)):
        landscape = Landscape(filtrations, index)
        endless = len(landscape.starts)
        for channel in range(index * n_kinds, (index + 1) * n_kinds):
            kind = diagrams.channels[channel].rpartition("/")[2]
            kind = f"clique {kind}" if isinstance(step, CliquePersistence) and kind != "H0" else kind
            rows = np.arange(*diagrams.offsets[channel : channel + 2])
            levels = np.where(diagrams.nodes[rows] < 0, endless, landscape.levels_of(diagrams.points[rows]))
            members = defaultdict(list)
            for row, (low, high) in zip(rows.tolist(), np.sort(levels).tolist()):
                members[low, high].append(first_row + row)
            for (low, high), found in sorted(members.items()):
                yield _Bundle(found, landscape, kind, low, None if high == endless else high)


def _searched(bundles: list[_Bundle], credit: Array) -> Iterator[tuple[list[int], Shape]]:
    """Search for the strongest points' shapes first. In a large graph the weakest get the tied nodes."""
    left = _ALLOWANCE
    for rows, landscape, kind, low, high in sorted(bundles, key=lambda b: -abs(credit[b.rows].sum())):
        landscape.allowance = allowed = min(left, _ALLOWANCE / 4)
        try:
            shape = landscape.shape(kind, low, high) if left else None
        except TooCostly:
            shape = None
        left -= allowed - max(landscape.allowance, 0)
        yield rows, shape or landscape.ties(low, high)


def _shapes(
    sources: list[Source], diagrams: Diagrams, credit: Array, n_nodes: int
) -> Iterator[tuple[list[int], Shape]]:
    bundles: list[_Bundle] = []
    for source in sources:
        rows = source.rows(diagrams)
        if type(source.step) in (GraphPersistence, CliquePersistence):
            bundles += _bundles(source, rows.start, n_nodes)
        elif diagrams.nodes is not None:  # Of a user's step we know only the nodes that it passes on.
            for row, pair in enumerate(diagrams.nodes[rows], rows.start):
                if 0 <= pair.max() < n_nodes:
                    yield [row], Shape.of("other", [pair[pair >= 0].tolist()])
    yield from _searched(bundles, credit)


def trace_points(
    sources: list[Source], diagrams: Diagrams, credit: Array, n_nodes: int
) -> tuple[Array, list[dict[str, Any]], Array]:
    """Return the nodes' credit, the distinct shapes, and the mask of the points that have a shape."""
    nodes, placed, channel = np.zeros(n_nodes), np.zeros(len(credit), bool), owners(diagrams.offsets)
    merged: dict[tuple[str, bytes, bytes], dict[str, Any]] = {}
    for rows, shape in _shapes(sources, diagrams, credit, n_nodes):
        amount, placed[rows] = float(credit[rows].sum()), True
        nodes[shape.nodes] += amount * shape.weights
        entry = merged.setdefault(
            (shape.kind, shape.nodes.tobytes(), shape.edges.tobytes()),
            {
                "kind": shape.kind,
                "nodes": shape.nodes,
                "edges": shape.edges,
                "channels": [],
                "contribution": 0.0,
            },
        )
        entry["contribution"] += amount
        if (name := diagrams.channels[channel[rows[0]]]) not in entry["channels"]:
            entry["channels"].append(name)
    return nodes, sorted(merged.values(), key=lambda entry: -abs(entry["contribution"])), placed
