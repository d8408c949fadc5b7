"""The labels, attributes and weights of nodes and edges, as the steps read them."""

import numpy as np

from .._core.arrays import Array
from .._core.checks import check_flag, check_option
from ..containers import Graphs, SeenColumns, arcs_as_edges, as_graphs, columns_seen


def as_seen(stored: SeenColumns | int) -> SeenColumns:
    """Convert the bare number of columns that formats 1 and 2 may hold to a record of them."""
    if isinstance(stored, dict):
        return stored
    return {"width": int(stored), "names": None, "kinds": None, "blocks": []}


NO_COLUMNS = as_seen(0)


def along_arcs(graphs: Graphs) -> Graphs:
    """Return graphs whose edges are the arcs, with their own data, if there are any. See `arcs_as_edges`."""
    return arcs_as_edges(graphs) if graphs.directed else graphs


def is_required(missing: str) -> bool:
    return check_option("missing", missing, ("raise", "skip")) == "raise"


def columns_wanted(graphs: Graphs, field: str, name: str, wanted: str | bool) -> SeenColumns:
    """Describe a field of the training graphs, under an argument that is "auto", True or False."""
    if isinstance(wanted, str):
        check_option(name, wanted, ("auto",))
        return columns_seen(graphs, field)
    return columns_seen(graphs, field, required=True) if check_flag(name, wanted) else NO_COLUMNS


def has_weights(graphs: Graphs) -> bool:
    """Whether the weights say anything. Those of a matrix of zeros and ones do not."""
    weights = graphs.arc_weights if graphs.directed else graphs.edge_weights
    return weights is not None and len(weights) > 0 and bool(weights.min() < weights.max())


def read_weights(graphs: Graphs) -> Array:
    weights = as_graphs(graphs, weighted=True).edge_weights
    return np.empty(0) if weights is None else weights
