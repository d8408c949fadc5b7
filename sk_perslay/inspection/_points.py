"""Give the credit of the diagrams' points to the shapes that they stand for."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from .._core.arrays import Array, owners
from .._graph_tools.credit import Shape
from ..containers import Diagrams
from ..estimators import Attribution
from ._sources import Source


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


def _shapes(
    sources: list[Source], diagrams: Diagrams, credit: Array, n_nodes: int
) -> Iterator[tuple[list[int], Shape]]:
    for source in sources:
        rows = source.rows(diagrams)
        if hasattr(source.step, "find_shapes"):
            if source.has_nodes(n_nodes):
                for found, shape in source.step.find_shapes(source.X, credit[rows]):
                    yield [rows.start + row for row in found], shape
        elif diagrams.nodes is not None:  # Of any other step we know only the nodes that it passes on.
            for row, pair in enumerate(diagrams.nodes[rows], rows.start):
                if 0 <= pair.max() < n_nodes:
                    yield [row], Shape.of("other", [pair[pair >= 0].tolist()])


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
