"""The labels, attributes and weights of nodes and edges, as the steps read them."""

from collections.abc import Sequence

import numpy as np

from .._core.arrays import Array
from .._core.checks import check_flag, check_option
from .._core.hashing import coded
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


def frequent_labels(labels: Array, limit: int) -> list[tuple[int, str]]:
    """Return the most frequent pairs (column, label), without those that tell no rows apart."""
    found = []
    for column, values in enumerate(labels.T):
        texts, codes = coded(values)
        found += [(-n, column, text) for text, n in zip(texts, np.bincount(codes)) if n < len(values)]
    return [(column, label) for _, column, label in sorted(found)[:limit]]


def occurrences(labels: Array, wanted: Sequence[tuple[int, str]]) -> tuple[Array, Array]:
    """Return the rows that have one of the pairs (column, label), and its position in ``wanted``."""
    places = {pair: place for place, pair in enumerate(wanted)}
    rows, positions = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for column in sorted({column for column, _ in wanted}):
        texts, codes = coded(labels[:, column])
        position = np.array([places.get((column, text), -1) for text in texts], np.int64)[codes]
        rows.append(np.flatnonzero(position >= 0))
        positions.append(position[rows[-1]])
    return np.concatenate(rows), np.concatenate(positions)


def label_names(wanted: Sequence[tuple[int, str]], seen: SeenColumns) -> list[str]:
    return [f"label[{column}]={text}" if seen["width"] > 1 else f"label={text}" for column, text in wanted]
