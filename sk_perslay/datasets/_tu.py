"""Put the files of a TU data set together into graphs and targets."""

import os
import re
import warnings
from collections.abc import Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils import Bunch

from .._core.arrays import Array, to_offsets
from .._core.checks import check_flag, check_int, check_option
from ..containers import Graphs, assemble, two_way
from ._files import SKIPPABLE, read_files
from ._table import Table

MAX_BYTES = 4 * 2**30
# Before a semicolon or a tab, a comma is a decimal one.
_FIRST_CELL = re.compile(r'"?(\d+)"?([;\s]|,[^;\t]*$)')
_ONE_OR_TWO = re.compile(r"[+-]?\d+(,\d+)?([eE][+-]?\d+)?")
_HEADERS = {"label", "labels", "class", "classes", "target", "y", "graph_label", "graph_labels", "category"}


def _check_no_index(table: Table) -> None:
    """Refuse a first column that only numbers the rows, as a data frame's saved index does."""
    for start in (0, 1):
        firsts = (_FIRST_CELL.match(line) for _, line in table.lines())
        counts = all(first and first[1] == str(row) for row, first in enumerate(firsts, start))
        if counts and len(list(islice(table.lines(), 3))) == 3:
            raise table.error(0, "the first column numbers the rows, like a saved index. Drop it.")


def _check_commas(table: Table) -> None:
    """Refuse a file that may be one column of numbers with a decimal comma."""
    if all(_ONE_OR_TWO.fullmatch(line) for _, line in table.lines()):
        table.refuse(
            np.array(["," in line for _, line in table.lines()]),
            "this may be one number with a decimal comma, or two numbers. Write a decimal point, or a space "
            "after the comma between two.",
        )


def _values(table: Table, kind: str) -> Array:
    _check_no_index(table)
    if kind in ("node_labels", "edge_labels"):
        return table.labels(na_is_sodium=True)
    _check_commas(table)
    return table.labels(na_is_sodium=False) if kind == "graph_labels" else table.numbers()


def _ids(table: Table, n_columns: int, largest: int | None, reason: str) -> Array:
    """Return rows of ids between 1 and ``largest``, or else the number of rows, counted from 0."""
    values = table.numbers()
    if len(values) and values.shape[1] != n_columns:
        _check_no_index(table)
        raise table.error(0, f"{values.shape[1]} value(s), where each line needs {n_columns}.")
    table.refuse(values != np.rint(values), "an id must be a whole number.")
    table.refuse(values < 1, "ids count from 1. Add 1 to every id if yours count from 0.")
    table.refuse(values > (len(values) if largest is None else largest), f"the id is out of range: {reason}.")
    return values.astype(np.int64).reshape(-1, n_columns) - 1


def _may_have_header(values: Array) -> bool:
    return values.dtype.kind in "UO" and len(values) > 1 and not (values[1:] == values[0]).all(1).any()


def _column(table: Table, kind: str, n_rows: int, reason: str) -> Array:
    """Read the labels or attributes of all nodes or edges."""
    values = _values(table, kind)
    if len(values) == n_rows + 1 and _may_have_header(values):
        values = values[1:]
    if len(values) != n_rows:
        found = table.counted(len(values), "rows")
        raise table.error(n_rows, f"the file has {found}, but {reason}. Is one of them cut short?")
    return values.astype(str) if values.dtype.kind == "f" and kind.endswith("labels") else values


def _targets(table: Table, kind: str, indicator: Table) -> Array:
    values = _values(table, kind)
    if _may_have_header(values):
        if {word.lower() for word in values[0]} & _HEADERS:
            table.n_headers, values = 1, values[1:]
        elif len(values) > indicator.numbers().max(initial=0):
            raise table.error(
                0, "this may be a header, or a label if the last graph is empty. Call a header 'label'."
            )
    if not len(values):
        raise table.error(0, "the file is empty. It needs one line per graph.")
    return values[:, 0] if values.shape[1] == 1 else values


def _check_numbering(table: Table, ends: Array, graph_of: Array, n_nodes: Array) -> None:
    """Refuse edges between graphs, and nodes that are numbered within each graph and not throughout."""
    crossing = np.flatnonzero(graph_of[ends[:, 0]] != graph_of[ends[:, 1]])
    advice = "Number the nodes of all graphs in one run, by their lines in the graph indicator."
    if (
        len(ends)
        and ends.max() < n_nodes.max()
        and (n_nodes[graph_of[: ends.max() + 1].max() + 1 :] > 1).any()
    ):
        repeats = np.setdiff1d(np.arange(len(ends)), np.unique(ends, axis=0, return_index=True)[1])
        if len(wrong := np.union1d(crossing, repeats)):
            raise table.error(int(wrong[0]), f"the node ids seem to start again in each graph. {advice}")
        warnings.warn(
            f"{table.name} names no node beyond {ends.max() + 1}, so later graphs have no edges. Do the ids "
            f"start again in each graph? {advice}",
            stacklevel=3,
        )
    if len(crossing):
        first, second = graph_of[ends[crossing[0]]] + 1
        raise table.error(
            int(crossing[0]), f"the edge joins graph {first} to graph {second}. Correct or remove it."
        )


def _check_complete(
    table: Table, ends: Array, graph_of: Array, n_nodes: Array, directed: bool | None
) -> None:
    """Notice an edge file that was cut short, as far as its content can show that."""
    if not len(ends):
        if n_nodes.max() > 1:
            warnings.warn(f"{table.name} lists no edges at all. Did its export fail?", stacklevel=3)
        return
    edge_graph = graph_of[ends[:, 0]]
    # Listed in both directions, a graph's edges cancel in this sum.
    sign = np.sign(ends[:, 1] - ends[:, 0]).astype(np.float64)
    one_way = np.bincount(edge_graph, sign * (ends.sum(1) % 1021 + 1), len(n_nodes)) != 0
    last = edge_graph[-1]
    if directed is None and one_way[last] and one_way.sum() == 1 and (edge_graph != last).any():
        cause = f"graph {last + 1} has an edge in one direction, and the graphs before it list both."
        raise table.error(len(ends) - 1, f"{cause} The file looks cut short.")
    if directed is None and one_way.any() and (both := two_way(*ends.T)).any():
        cause = "this edge comes both ways, and others do not. Pass directed=True, or directed=False."
        warnings.warn(str(table.error(int(both.argmax()), cause)), stacklevel=3)
    bare = (np.bincount(edge_graph, minlength=len(n_nodes)) == 0) & (n_nodes > 1)
    if bare[last:].sum() > 1 and not bare[:last].any():
        warnings.warn(f"{table.name} has no edges after graph {last + 1}. Is it cut short?", stacklevel=3)


def load_tudataset(
    path: str | os.PathLike[str],
    *,
    return_X_y: bool = False,
    target: str | None = "auto",
    max_bytes: int = MAX_BYTES,
    skip: str | Sequence[str] = (),
    directed: bool | None = None,
) -> Any:
    """Read a data set in the TU Dortmund text format.

    There is one sample for every line of the target file, graphs without nodes too. A fault
    raises `ValueError` with the file, the line and the cause.

    Parameters
    ----------
    path : path
        A zip, which is read in place, or a folder.
    return_X_y : bool
        Return the pair of graphs and targets in place of a Bunch.
    target : {"auto", "labels", "attributes"} or None
        Take the target from ``NAME_graph_labels.txt``, or a regression target from
        ``NAME_graph_attributes.txt``. "auto" prefers the labels. None reads no target, as for new
        graphs; the last sample is then the last that has a node.
    max_bytes : int
        Refuse, before reading, files that are larger than this together when unpacked.
    skip : str or list of str
        Files to leave unread: "node_labels", "node_attributes", "edge_labels" or
        "edge_attributes". The node labels of a temporal data set need this.
    directed : bool, optional
        True reads each line of ``NAME_A.txt`` as an arc, and False as an edge. By default the graphs
        are undirected, but a file in which only some edges come both ways gives a warning.

    Returns
    -------
    Bunch or tuple
        ``data`` (`Graphs`), ``target`` (as given in the file) and ``name``; or the first two.
    """
    directed = None if directed is None else check_flag("directed", directed)
    if target is not None:
        check_option("target", target, ("auto", "labels", "attributes"))
    name, files = read_files(Path(path).expanduser(), check_int("max_bytes", max_bytes))
    for key in [skip] if isinstance(skip, str) else skip:
        files.pop(check_option("skip", key, SKIPPABLE), None)
    kinds = ["graph_labels", "graph_attributes"] if target == "auto" else [f"graph_{target}"]
    kind = next((kind for kind in kinds if kind in files), None)
    if kind is None and target is not None:
        raise ValueError(f"{path} has no file {name}_{kinds[0]}.txt, which gives the targets.")
    indicator, edges = Table(*files["graph_indicator"]), Table(*files["A"])

    if kind is None:
        y = None
        graph_of = _ids(indicator, 1, None, "there are no more nodes than that")[:, 0]
    else:
        labels = Table(*files[kind])
        y = _targets(labels, kind, indicator)
        graph_of = _ids(indicator, 1, len(y), f"{labels.name} has {labels.counted(len(y), 'graphs')}")[:, 0]
    node_count = f"{indicator.name} has {indicator.counted(len(graph_of), 'nodes')}"
    ends = _ids(edges, 2, len(graph_of), node_count)
    n_nodes = np.bincount(graph_of, minlength=1 if y is None else len(y))
    _check_numbering(edges, ends, graph_of, n_nodes)
    _check_complete(edges, ends, graph_of, n_nodes, directed)
    if y is not None and not n_nodes[-1]:
        warnings.warn(
            f"The last graph of {labels.name} has no nodes. If the first line of that file is a header, "
            f"or {indicator.name} is cut short, the labels are misread.",
            stacklevel=2,
        )

    order = np.argsort(graph_of, kind="stable")
    number = np.empty_like(order)
    number[order] = np.arange(len(order)) - to_offsets(n_nodes)[graph_of[order]]
    fields: dict[str, Any] = {}
    for key in files.keys() & {"node_labels", "node_attributes"}:
        fields[key] = _column(Table(*files[key]), key, len(order), node_count)[order]
    for key in files.keys() & {"edge_labels", "edge_attributes"}:
        fields[key] = _column(Table(*files[key]), key, len(ends), f"{edges.name} has {len(ends)}")
    fields = {key: values for key, values in fields.items() if len(values)}
    owner = graph_of[ends[:, 0]]
    graphs = Graphs._checked(assemble(n_nodes, owner, number[ends], directed=bool(directed), **fields))
    return (graphs, y) if return_X_y else Bunch(data=graphs, target=y, name=name)
