"""Recognise whatever a user passes as graphs."""

import sys
from typing import Any

import scipy.sparse as sp

from ._graphs import Graph, Graphs
from ._ragged import Ragged, Sample, as_samples


def _form(item: Any) -> str:
    if isinstance(item, Graph):
        return "item of Graphs"
    # Whoever holds a networkx graph has imported networkx; the others need not wait for it.
    if (networkx := sys.modules.get("networkx")) and isinstance(item, networkx.Graph):
        return "networkx graph"
    # A data set of PyTorch Geometric forwards edge_index too, but only it has indices().
    if hasattr(item, "num_nodes") and hasattr(type(item), "edge_index") and not hasattr(item, "indices"):
        return "PyTorch Geometric graph"
    return "matrix"


def is_graph(X: Any) -> bool:
    """Whether ``X`` is one graph, as opposed to a collection."""
    return _form(X) != "matrix" or sp.issparse(X) or getattr(X, "ndim", None) == 2


def graph_items(X: Any) -> list[Any]:
    if hasattr(X, "columns"):
        raise TypeError("X is a table. Pass its column of graphs, or read edges with Graphs.from_edge_table.")
    if is_graph(X):
        raise TypeError(
            f"X is a single {_form(X)}, not a collection of graphs. Wrap one graph in a list: [X]."
        )
    return as_samples(X, "graph")


def as_graphs(X: Any, *, weighted: bool = False) -> Graphs:
    """Convert any supported collection. Weights of networkx graphs are read only if ``weighted``."""
    graphs = X if isinstance(X, Graphs) else _convert(X, weighted)
    if weighted and graphs.edge_weights is None and len(graphs.edges):
        raise ValueError(
            "This step uses edge weights, and the graphs have none. Name them when reading, "
            "as in Graphs.from_networkx(graphs, weight='weight')."
        )
    return graphs


def _convert(X: Any, weighted: bool) -> Graphs:
    from ._matrices import read_matrices, read_pyg

    items: list[Any] = [X] if isinstance(X, Ragged) else graph_items(X)
    forms = [_form(item) for item in items]
    for index, (item, form) in enumerate(zip(items, forms)):
        if isinstance(item, Ragged | Sample) and not isinstance(item, Graph):
            raise TypeError(
                f"This step takes graphs, and got {type(item).__name__}. "
                "To apply several steps to the same graphs, put them in a ChannelUnion."
            )
        if form != forms[0]:
            raise TypeError(
                f"X[{index}] is a {type(item).__name__}, and X[0] a {type(items[0]).__name__}. "
                "Give all graphs in one form."
            )
    if not items or forms[0] == "matrix":
        return read_matrices(items)
    if forms[0] == "networkx graph":
        return Graphs.from_networkx(items, weight="weight" if weighted else None)
    if forms[0] == "item of Graphs":
        return Graphs._concatenate([item._whole for item in items])
    return read_pyg(items)
