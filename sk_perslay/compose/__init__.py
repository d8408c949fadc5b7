"""Unions of steps, and the ready-made pipelines."""

from ._ready_made import (
    directed_diagrams,
    edge_diagrams,
    make_graph_classifier,
    make_paper_classifier,
    node_filtrations,
    persistence_of,
)
from ._union import ChannelUnion, output_of

__all__ = [
    "ChannelUnion",
    "directed_diagrams",
    "edge_diagrams",
    "make_graph_classifier",
    "make_paper_classifier",
    "node_filtrations",
    "output_of",
    "persistence_of",
]
