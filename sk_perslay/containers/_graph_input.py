"""Convert whatever a user passes as graphs."""

from itertools import groupby
from typing import Any

import numpy as np

from ._fields import Fields
from ._forms import form, graph_items, without_loader
from ._graph import Graph
from ._graphs import Graphs
from ._ragged import Ragged, Sample
from ._reading import Reading, conformed
from .readers._matrices import read_matrices
from .readers._networkx import read_networkx
from .readers._points import read_points
from .readers._pyg import read_pyg
from .readers.molecules import MoleculeOptions, read_all_molecules, read_molecules


def as_graphs(
    X: Any, *, weighted: bool = False, like: Reading | None = None, n_jobs: int | None = None
) -> Graphs:
    """Convert any supported collection, with all its data. If ``weighted``, it must have weights.

    ``like`` is `reading_of` the graphs of a fit. Raw input is then read as those were, and `Graphs`
    that were read otherwise are refused.
    """
    graphs = X if isinstance(X, Graphs) else _convert(without_loader(X), weighted, like or {}, n_jobs)
    if like is not None:
        graphs = conformed(graphs, like)
    if weighted and graphs.edge_weights is None and len(graphs.edges):
        raise ValueError(f"This step uses edge weights, and the graphs have none. {_weight_advice(graphs)}")
    return graphs


def usable_molecules(
    items: list[Any], like: Reading | None = None, n_jobs: int | None = None
) -> tuple[Graphs, dict[int, str]]:
    """Read SMILES or molecules as `as_graphs` does, but leave out the bad rows, and say why for each."""
    fields, faults = read_molecules(items, _molecule_options(like or {}), n_jobs)
    return Graphs._checked(_framed(fields, like or {})), faults


def _molecule_options(like: Reading) -> MoleculeOptions:
    return MoleculeOptions(**like.get("molecules") or {})


def _framed(fields: Fields, like: Reading) -> Fields:
    return fields | {"fixed_frame": like.get("fixed_frame") and fields.get("positions") is not None}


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


def _convert(X: Any, weighted: bool, like: Reading, n_jobs: int | None) -> Graphs:
    items: list[Any] = [X] if isinstance(X, Ragged) else graph_items(X)
    forms = [form(item) for item in items]
    if "RDKit molecule" in forms or (
        any(isinstance(item, str) for item in items) and set(forms) == {"matrix"}
    ):
        return Graphs._checked(_framed(read_all_molecules(items, _molecule_options(like), n_jobs), like))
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
        # An adjacency matrix would never suit a model that needs positions.
        fields = read_points(items) if like.get("dimensions") else read_matrices(items)
    elif forms[0] == "item of Graphs":
        return _from_items(items)
    elif forms[0] == "networkx graph":
        fields = read_networkx(items, need_weights=weighted)
    else:
        fields = read_pyg(items, X, refuse_cells=like.get("recorded", True))
    return Graphs._checked(_framed(fields, like))
