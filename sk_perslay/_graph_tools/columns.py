"""The labels and attributes of nodes and edges, as the steps read them."""

import warnings
from collections.abc import Sequence

import numpy as np

from .._core.arrays import Array
from .._core.checks import check_flag, check_option
from ..containers import Graphs


def find_width(graphs: Graphs, field: str, missing: str) -> int:
    """Return how many columns of a field, such as "node_labels", the training graphs have."""
    check_option("missing", missing, ("raise", "skip"))
    if (data := getattr(graphs, field)) is not None:
        return int(data.shape[1])
    argument = field.replace("labels", "label")
    advice = f"Name them when reading, as in Graphs.from_networkx(graphs, {argument}=key)."
    unread = field.startswith("node") and graphs._unread_keys
    if unread:
        advice = f"They have data under {list(graphs._unread_keys)}, which was not read. {advice}"
    message = f"The graphs have no {field.replace('_', ' ')}. {advice}"
    if missing == "raise":
        raise ValueError(message)
    if unread and graphs.node_labels is None and graphs.node_attributes is None:
        warnings.warn(message, stacklevel=3)
    return 0


def wanted_width(graphs: Graphs, field: str, name: str, wanted: str | bool) -> int:
    """Return the width of a field under an argument that is "auto", True or False."""
    if isinstance(wanted, str):
        check_option(name, wanted, ("auto",))
        return find_width(graphs, field, "skip")
    return find_width(graphs, field, "raise") if check_flag(name, wanted) else 0


def read_columns(graphs: Graphs, field: str, width: int) -> Array:
    """Return a field, which must have the columns that were seen in fit."""
    data = getattr(graphs, field)
    n_rows = graphs.node_offsets[-1] if field.startswith("node") else len(graphs.edges)
    if not width or not n_rows:
        return np.zeros((n_rows, width), dtype=np.int64)
    if data is None or data.shape[1] != width:
        found = 0 if data is None else data.shape[1]
        raise ValueError(
            f"The graphs have {found} column(s) of {field.replace('_', ' ')}, and those in fit had {width}."
        )
    return data


def frequent_labels(labels: Array, limit: int) -> list[tuple[int, str]]:
    """Return the most frequent pairs (column, label), without those that tell no nodes apart."""
    found = []
    for column, values in enumerate(labels.T):
        distinct, counts = np.unique(values, return_counts=True)
        found += [(-n, column, str(label)) for label, n in zip(distinct, counts) if n < len(values)]
    return [(column, label) for _, column, label in sorted(found)[:limit]]


def indicators(labels: Array, wanted: Sequence[tuple[int, str]]) -> tuple[Array, list[str]]:
    """Return a column of zeros and ones for each pair (column, label), and its name."""
    out = np.zeros((len(labels), len(wanted)))
    for column in {column for column, _ in wanted}:
        distinct, codes = np.unique(labels[:, column], return_inverse=True)
        for position, pair in enumerate(wanted):
            if pair[0] == column:
                out[:, position] = (distinct.astype(str) == pair[1])[codes]
    return out, [f"label{f'[{c}]' if labels.shape[1] > 1 else ''}={label}" for c, label in wanted]
