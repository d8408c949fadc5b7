"""Graphs, filtrations and diagrams as flat arrays, and the conversion of all input to them."""

from ._diagrams import Diagram, Diagrams, as_diagrams
from ._filtrations import Filtration, Filtrations, as_filtrations
from ._forms import is_graph
from ._graph_input import as_graphs
from ._graphs import Graph, Graphs

__all__ = [
    "Diagram",
    "Diagrams",
    "Filtration",
    "Filtrations",
    "Graph",
    "Graphs",
    "as_diagrams",
    "as_filtrations",
    "as_graphs",
    "is_graph",
]
