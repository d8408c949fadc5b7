"""Convert whatever a user passes as graphs."""

from itertools import groupby
from typing import Any

import numpy as np

from ._forms import form, graph_items, without_loader
from ._graphs import Graph, Graphs
from ._ragged import Ragged, Sample
from ._reading import Reading, conformed
from .readers._matrices import read_matrices
from .readers._molecules import read_molecules
from .readers._networkx import read_networkx
from .readers._pyg import read_pyg


def as_graphs(
    X: Any, *, weighted: bool = False, like: Reading | None = None, n_jobs: int | None = None
) -> Graphs:
    """Convert any supported collection, with all its data. If ``weighted``, it must have weights.

    ``like`` is `reading_of` the graphs of a fit. Raw input is then read as those were, and `Graphs`
    that were read otherwise are refused.
    """
    graphs = X if isinstance(X, Graphs) else _convert(without_loader(X), weighted, like or {})
    if like is not None:
        graphs = conformed(graphs, like)
    if weighted and graphs.edge_weights is None and len(graphs.edges):
        raise ValueError(f"This step uses edge weights, and the graphs have none. {_weight_advice(graphs)}")
    return graphs


def _weight_advice(graphs: Graphs) -> str:
    names = (graphs.edge_attribute_names or ()) + (graphs.edge_label_names or ())
    if any(name.startswith("edge_attr[") for name in names):
        return (
            "PyG's edge_attr is read as attributes or labels. If it holds the weights, set "
            "data.edge_weight = data.edge_attr.view(-1)."
        )
    unread = (
        f"The edges have data under {list(graphs._unread_edge_keys)}. " if graphs._unread_edge_keys else ""
    )
    return f"{unread}Name the weights when reading, as in Graphs.from_networkx(graphs, weight='weight')."


def _from_items(items: list[Graph]) -> Graphs:
    runs = groupby(items, key=lambda item: item._source)
    parts = [source._take(np.array([item._index for item in run])) for source, run in runs]
    return parts[0] if len(parts) == 1 else Graphs._concatenate(parts)


def _convert(X: Any, weighted: bool, like: Reading) -> Graphs:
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
    if forms[0] == "item of Graphs":
        return _from_items(items)
    if forms[0] == "networkx graph":
        fields = read_networkx(items, need_weights=weighted)
    else:
        fields = read_pyg(items, X, refuse_cells=like.get("recorded", True))
    return Graphs._checked(fields | {"fixed_frame": like.get("fixed_frame") and "positions" in fields})
