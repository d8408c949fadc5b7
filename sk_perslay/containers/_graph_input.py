"""Convert whatever a user passes as graphs."""

from itertools import groupby
from typing import Any

import numpy as np

from ._forms import form, graph_items, is_graph, without_loader  # noqa: F401
from ._graphs import Graph, Graphs
from ._matrices import read_matrices
from ._molecules import read_molecules
from ._networkx import read_networkx
from ._pyg import read_pyg
from ._ragged import Ragged, Sample


def as_graphs(X: Any, *, weighted: bool = False) -> Graphs:
    """Convert any supported collection, with all its data. If ``weighted``, it must have weights."""
    graphs = X if isinstance(X, Graphs) else _convert(without_loader(X), weighted)
    if weighted and graphs.edge_weights is None and len(graphs.edges):
        raise ValueError(
            "This step uses edge weights, and the graphs have none. Name them when reading, "
            "as in Graphs.from_networkx(graphs, weight='weight')."
        )
    return graphs


def _from_items(items: list[Graph]) -> Graphs:
    runs = groupby(items, key=lambda item: item._source)
    parts = [source._take(np.array([item._index for item in run])) for source, run in runs]
    return parts[0] if len(parts) == 1 else Graphs._concatenate(parts)


def _convert(X: Any, weighted: bool) -> Graphs:
    items: list[Any] = [X] if isinstance(X, Ragged) else graph_items(X)
    forms = [form(item) for item in items]
    if "RDKit molecule" in forms:  # Its reader lists the rows at which RDKit gave None.
        return Graphs._checked(read_molecules(items))
    for index, item in enumerate(items):
        if isinstance(item, Ragged | Sample) and not isinstance(item, Graph):
            raise TypeError(
                f"This step takes graphs, and got {type(item).__name__}. "
                "To apply several steps to the same graphs, put them in a ChannelUnion."
            )
        if forms[index] != forms[0]:
            raise TypeError(
                f"X[{index}] is a {type(item).__name__}, and X[0] a {type(items[0]).__name__}. "
                "Give all graphs in one form."
            )
    if not items or forms[0] == "matrix":
        return Graphs._checked(read_matrices(items))
    if forms[0] == "networkx graph":
        return Graphs._checked(read_networkx(items, need_weights=weighted))
    if forms[0] == "item of Graphs":
        return _from_items(items)
    return Graphs._checked(read_pyg(items, X))
