"""Filtrations by the distance from a root."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._core.checks import as_list, check_option
from .._core.state import public
from .._graph_tools.chunks import chunks
from .._graph_tools.geometry import positions_of, root_distances
from ..containers import Filtrations, GraphStep

_MEASURES = ("straight", "path")


@public
class RootFiltration(GraphStep):
    """Put on each node its distance from the root, in the unit of the positions.

    After `GraphPersistence`, a branch of a tree is a point of the channel Rel1: the distances of
    its fork and of its tip. Each component is measured from its own root, or from its centre if it
    has none.

    Parameters
    ----------
    measure : {"straight", "path"} or a list of these
        The distance in a straight line, or along the edges. "path" needs graphs with ``roots``.
    superlevel : bool or "both"
        Sweep from the tips inwards, which ordinary persistence needs in order to see the branches.
        "both" gives one filtration for each direction.

    Examples
    --------
    >>> import networkx as nx
    >>> bend = nx.path_graph(3)
    >>> nx.set_node_attributes(bend, {0: (0, 0), 1: (3, 0), 2: (3, 4)}, "positions")
    >>> nx.set_node_attributes(bend, {0: True, 1: False, 2: False}, "root")
    >>> RootFiltration().transform([bend]).values.tolist()
    [[0.0, 0.0], [3.0, 3.0], [5.0, 7.0]]
    """

    def __init__(self, measure: str | Sequence[str] = _MEASURES, *, superlevel: bool | str = False) -> None:
        self.measure = measure
        self.superlevel = superlevel

    def _check_params(self) -> list[str]:
        return [check_option("measure", name, _MEASURES) for name in as_list("measure", self.measure)]

    def describe(self) -> str:
        """Name the output in plain words."""
        return "how the branches spread from the " + ("centre" if self.measure == "straight" else "root")

    def transform(self, X: Any) -> Filtrations:
        """Return the graphs with the distances on their nodes."""
        names, graphs = self._check_params(), self._graphs(X)
        positions = positions_of(graphs)
        if graphs.roots is None and "path" in names and len(positions):
            raise ValueError(
                "The distance along the edges needs roots, and the graphs have none. Read them with "
                "Graphs.from_swc, or use measure='straight', which then starts at the centre."
            )
        roots = np.zeros(len(positions), bool) if graphs.roots is None else graphs.roots
        values = np.empty((len(positions), len(names)))
        for chunk in chunks(graphs):
            both = root_distances(positions[chunk.nodes], chunk.ends(), roots[chunk.nodes])
            values[chunk.nodes] = np.column_stack([both[_MEASURES.index(name)] for name in names])
        return Filtrations._of(graphs, values, names, False, self.superlevel, measured=True)
